import type { JsonObject } from '../../apis/meta/json.js';
import { VERSION, type Kind, type SampleApplication } from './catalog.js';

export const RELEASES = { group: 'helm.toolkit.fluxcd.io', version: 'v2', plural: 'helmreleases' };

/** One application, which exists under the same name in the served group and in the CRD's. */
export interface Application extends SampleApplication {
  namespace: string;
  name: string;
}

export function collectionPath(group: string, { plural }: Pick<Kind, 'plural'>, namespace?: string): string {
  const version = group === RELEASES.group ? RELEASES.version : VERSION;
  return `/apis/${group}/${version}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
}

export function objectPath(group: string, { kind, namespace, name }: Application): string {
  return `${collectionPath(group, kind, namespace)}/${name}`;
}

export function releasePath({ kind, namespace, name }: Application): string {
  return `${collectionPath(RELEASES.group, RELEASES, namespace)}/${kind.prefix}${name}`;
}

export function manifestOf(group: string, { kind, name, spec }: Application, labels: JsonObject = {}): JsonObject {
  const metadata = { name, labels: { team: 'web', environment: 'production', ...labels } };
  return { apiVersion: `${group}/${VERSION}`, kind: kind.kind, metadata, spec };
}

/** The item at a position that wraps around. */
export function cycle<T>(items: readonly T[], position: number): T {
  const item = items[position % items.length];
  if (item === undefined) throw new Error('there is nothing to choose from');
  return item;
}
