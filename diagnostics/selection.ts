import { APPS_GROUP, APPS_VERSION } from '../apis/apps/release.js';
import { NAMESPACES } from '../apis/meta/builtin-types.js';
import type { LabelRequirement } from '../apis/meta/options.js';
import type { HostClient } from '../client/client.js';
import { hostAnswered } from '../client/errors.js';
import { HostResource } from '../client/resource.js';
import { readTimeout } from './cluster-reads.js';

/** Which applications a command works on, and which of their fields. */
export interface Selection {
  /** Empty for all. */
  namespace: string;
  labels: LabelRequirement[];
  /** Each kind as the user spelt it, perhaps with a name. Empty for every kind. */
  targets: { kind: string; name?: string }[];
  /** Dotted, within `spec`. Empty for every field. */
  paths: string[];
}

export interface KindNames {
  kind: string;
  plural: string;
  singular: string;
  shortNames: readonly string[];
}

export type ApplicationRef = { namespace: string; kind: string; name: string };

export function describeApplication({ namespace, kind, name }: ApplicationRef): string {
  return `${kind} ${namespace}/${name}`;
}

/** The selected kinds, each with its selected names. No names stand for all. Throws for an unknown kind. */
export function selectKinds<K extends KindNames>({ targets }: Selection, served: readonly K[]): Map<K, Set<string>> {
  if (!targets.length) return new Map(served.map((kind) => [kind, new Set()]));
  const selected = new Map<K, Set<string>>();
  for (const target of targets) {
    const kind = findKind(target.kind, served);
    const names = selected.get(kind) ?? new Set();
    selected.set(kind, target.name === undefined ? names : names.add(target.name));
  }
  return selected;
}

function findKind<K extends KindNames>(spelling: string, served: readonly K[]): K {
  const [word = '', ...suffix] = spelling.toLowerCase().split('.');
  // As in kubectl, a version may come before the group, and the group may be cut short: `postgres.apps`.
  const group = suffix[0] === APPS_VERSION ? suffix.slice(1) : suffix;
  const isOurGroup = group.every((part, i) => part === APPS_GROUP.split('.')[i]);
  const found =
    served.find(({ kind, plural, singular }) => [kind.toLowerCase(), plural, singular].includes(word)) ??
    served.find(({ shortNames }) => shortNames.includes(word));
  if (found && isOurGroup) return found;
  throw new Error(
    `${JSON.stringify(spelling)} is no kind of application: "kubectl api-resources --categories=cozy" lists them`,
  );
}

/** A path selects itself and what lies below it. */
export function selectsPath(paths: readonly string[], path: string): boolean {
  return !paths.length || paths.some((selected) => path === selected || path.startsWith(`${selected}.`));
}

/** A warning for each path that selects none of the fields, since a misspelt one would pass for "all is well". */
export function unusedPathWarnings(paths: readonly string[], fields: ReadonlySet<string>): string[] {
  const known = [...fields].sort();
  return paths
    .filter((path) => !known.some((field) => selectsPath([path], field)))
    .map(
      (path) => `--path ${path} selects no platform default${known.length ? `; there are ${known.join(', ')}` : ''}`,
    );
}

export function noSuchApplication(kind: string, name: string, namespace: string): Error {
  return new Error(
    `there is no ${kind} ${JSON.stringify(name)} in ${namespace ? `the namespace ${namespace}` : 'any namespace'}`,
  );
}

/** Throws if the namespace does not exist. A caller who may not read it, as a tenant may not, passes. */
export async function requireNamespace(host: HostClient, namespace: string): Promise<void> {
  if (!namespace) return;
  try {
    if (await new HostResource(host, NAMESPACES).get('', namespace, { signal: readTimeout() })) return;
  } catch (error) {
    if (hostAnswered(error, 403)) return;
    throw error;
  }
  throw new Error(`the namespace ${JSON.stringify(namespace)} does not exist`);
}
