import { APPS_VERSION } from '../../apis/apps/release.js';
import { HELM_RELEASES } from '../../apis/helm/types.js';
import type { JsonObject } from '../../apis/meta/json.js';
import type { SampleApplication } from './catalog.js';

/** One application, which exists under the same name in the served group and in the CRD's. */
export interface Application extends SampleApplication {
  namespace: string;
  name: string;
}

export function collectionPath(
  group: string,
  { plural, version = APPS_VERSION }: { plural: string; version?: string },
  namespace?: string,
): string {
  return `/apis/${group}/${version}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
}

export function objectPath(group: string, { kind, namespace, name }: Application): string {
  return `${collectionPath(group, kind, namespace)}/${name}`;
}

export function releasePath({ kind, namespace, name }: Application): string {
  return `${collectionPath(HELM_RELEASES.group, HELM_RELEASES, namespace)}/${kind.prefix}${name}`;
}

export function manifestOf(group: string, { kind, name, spec }: Application, labels: JsonObject = {}): JsonObject {
  const metadata = { name, labels: { team: 'web', environment: 'production', ...labels } };
  return { apiVersion: `${group}/${APPS_VERSION}`, kind: kind.kind, metadata, spec };
}

/** The item at a position that wraps around. */
export function cycle<T>(items: readonly T[], position: number): T {
  const item = items[position % items.length];
  if (item === undefined) throw new Error('there is nothing to choose from');
  return item;
}
