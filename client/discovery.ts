import { parseApiVersion, type ResourceType } from '../apis/meta/types.js';
import type { HostClient } from './client.js';
import { hostAnswered } from './errors.js';

export interface DiscoveredType extends ResourceType {
  verbs: readonly string[];
  singular: string;
  shortNames: readonly string[];
  subresources: readonly string[];
}

type GroupDocument = { versions?: { version: string }[] };
type ApiResource = {
  name: string;
  kind: string;
  namespaced: boolean;
  verbs?: string[];
  singularName?: string;
  shortNames?: string[];
};
type VersionDocument = { resources?: ApiResource[] };

/** The versions in which the host serves a group. Empty if it does not serve it. */
export async function discoverVersions(host: HostClient, group: string, signal: AbortSignal): Promise<string[]> {
  if (!group) return ['v1'];
  const { versions } = await readDocument<GroupDocument>(host, ['apis', group], signal);
  return (versions ?? []).map(({ version }) => version);
}

/** The types that the host serves under an `apiVersion`. Empty if it does not serve it. */
export async function discoverTypes(
  host: HostClient,
  apiVersion: string,
  signal: AbortSignal,
): Promise<DiscoveredType[]> {
  const { group, version } = parseApiVersion(apiVersion);
  const path = [group ? 'apis' : 'api', ...apiVersion.split('/').filter(Boolean)];
  const resources = (await readDocument<VersionDocument>(host, path, signal)).resources ?? [];
  const subresourcesOf = (plural: string): string[] =>
    resources.flatMap(({ name }) => (name.startsWith(`${plural}/`) ? name.slice(plural.length + 1) : []));
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name: plural, kind, namespaced, verbs = [], singularName, shortNames = [] }) => ({
      group,
      version,
      kind,
      plural,
      namespaced,
      verbs,
      singular: singularName || kind.toLowerCase(),
      shortNames,
      subresources: subresourcesOf(plural),
    }));
}

async function readDocument<T>(host: HostClient, segments: string[], signal: AbortSignal): Promise<Partial<T>> {
  try {
    return await host.request<T>({ path: `/${segments.map(encodeURIComponent).join('/')}`, signal });
  } catch (error) {
    if (hostAnswered(error, 404)) return {};
    throw error;
  }
}
