import { applicationKindOf, APPS_GROUP, kindSelector, releaseNames } from '../../../apis/apps/release.js';
import { HELM_RELEASES, type HelmRelease } from '../../../apis/helm/types.js';
import { apiVersionOf, type ObjectMeta } from '../../../apis/meta/types.js';
import type { TypeRef } from '../../../apis/protection/types.js';
import type { HostClient } from '../../../client/client.js';
import { discoverTypes, discoverVersions } from '../../../client/discovery.js';
import { listObjects } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import type { DefinitionCatalog } from '../../apps/definitions/catalog.js';
import type { Definition } from '../../apps/definitions/definition.js';
import { toApplication } from '../../apps/mapping.js';
import { definitionOf } from './applications.js';

/** Live reads of the metadata of one type of object. */
export interface ServedType {
  namespaced: boolean;
  verbs: readonly string[];
  get(namespace: string, name: string): Promise<ObjectMeta | undefined>;
  /** In all namespaces. */
  list(): AsyncIterable<{ metadata: ObjectMeta }>;
}

export interface LookupParts {
  host: HostClient;
  catalog: DefinitionCatalog;
}

/** `undefined` only if the type is certainly not served. Applications are read from their HelmReleases. */
export async function findType(
  { host, catalog }: LookupParts,
  type: TypeRef,
  signal: AbortSignal,
): Promise<ServedType | undefined> {
  if (type.group !== APPS_GROUP) return discover(host, type, signal);
  if (!catalog.current) await catalog.whenCurrent(signal);
  if (!definitionOf(catalog, type)) await catalog.catchUp(signal);
  const definition = definitionOf(catalog, type);
  return definition && applicationType(new HostResource(host, HELM_RELEASES), definition, signal);
}

async function discover(host: HostClient, type: TypeRef, signal: AbortSignal): Promise<ServedType | undefined> {
  const { group = '', resource: plural } = type;
  for (const version of await discoverVersions(host, group, signal)) {
    const types = await discoverTypes(host, apiVersionOf({ group, version }), signal);
    const found = types.find((one) => one.plural === plural);
    if (!found) continue;
    const { namespaced, verbs } = found;
    const objects = new HostResource(host, found);
    return {
      namespaced,
      verbs,
      get: async (namespace, name) => (await objects.get(namespace, name, { signal, metadataOnly: true }))?.metadata,
      list: () => listObjects(objects, { metadataOnly: true }, signal),
    };
  }
  return undefined;
}

function applicationType(releases: HostResource<HelmRelease>, definition: Definition, signal: AbortSignal): ServedType {
  const present = (metadata: ObjectMeta): ObjectMeta => toApplication(definition, { metadata }).metadata;
  return {
    namespaced: true,
    verbs: ['delete', 'get', 'list'],
    async get(namespace, name) {
      for (const releaseName of releaseNames(name, definition.prefix)) {
        const release = await releases.get(namespace, releaseName, { signal, metadataOnly: true });
        if (release && applicationKindOf(release) === definition.kind) return present(release.metadata);
      }
      return undefined;
    },
    async *list() {
      const selection = { labelSelector: kindSelector(definition.kind), metadataOnly: true };
      for await (const { metadata } of listObjects(releases, selection, signal)) yield { metadata: present(metadata) };
    },
  };
}
