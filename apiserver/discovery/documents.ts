import { nonEmpty } from '../../apis/meta/json.js';
import { apiVersionOf, type ResourceInfo } from '../../apis/meta/types.js';
import type { PublishedGroup } from '../../openapi/publish/documents.js';

type GroupVersion = Pick<PublishedGroup, 'name' | 'version'>;

function aliasesOf({ shortNames, categories }: ResourceInfo): object {
  return { shortNames: nonEmpty(shortNames), categories: nonEmpty(categories) };
}

function groupEntry({ name, version }: GroupVersion): object {
  const preferredVersion = { groupVersion: apiVersionOf({ group: name, version }), version };
  return { name, versions: [preferredVersion], preferredVersion };
}

export function apiGroupList(groups: readonly GroupVersion[]): object {
  return { kind: 'APIGroupList', apiVersion: 'v1', groups: groups.map(groupEntry) };
}

export function apiGroup(group: GroupVersion): object {
  return { kind: 'APIGroup', apiVersion: 'v1', ...groupEntry(group) };
}

export function apiResourceList({ name, version, resources }: PublishedGroup): object {
  return {
    kind: 'APIResourceList',
    apiVersion: 'v1',
    groupVersion: apiVersionOf({ group: name, version }),
    resources: resources.flatMap((info) => [
      {
        name: info.plural,
        singularName: info.singular,
        namespaced: info.namespaced,
        kind: info.kind,
        verbs: info.verbs,
        ...aliasesOf(info),
      },
      ...(info.subresources ?? []).map(({ name, group, version, kind, verbs }) => {
        const { plural, namespaced } = info;
        const foreign = group !== info.group && { group, version };
        return { name: `${plural}/${name}`, singularName: '', namespaced, ...foreign, kind, verbs };
      }),
    ]),
  };
}

function resourceDiscovery(info: ResourceInfo): object {
  return {
    resource: info.plural,
    responseKind: { group: info.group, version: info.version, kind: info.kind },
    scope: info.namespaced ? 'Namespaced' : 'Cluster',
    singularResource: info.singular,
    verbs: info.verbs,
    ...aliasesOf(info),
    subresources: info.subresources?.map(({ name, group, version, kind, verbs }) => {
      return { subresource: name, responseKind: { group, version, kind }, verbs };
    }),
  };
}

/** Aggregated discovery: every group and resource in one document. */
export function apiGroupDiscoveryList(apiVersion: string, groups: readonly PublishedGroup[]): object {
  return {
    kind: 'APIGroupDiscoveryList',
    apiVersion,
    metadata: {},
    items: groups.map(({ name, version, resources }) => ({
      metadata: { name },
      versions: [{ version, resources: resources.map(resourceDiscovery), freshness: 'Current' }],
    })),
  };
}
