import type { KubeObject, StringMap } from '../../apis/meta/types.js';

/** Annotations under this prefix, on a backing object, are ours. */
export const RECORD_PREFIX = 'apps.cozystack.io/';

/** A record's JSON. A damaged one reads as a missing one, so that the object still reads whole. */
export function readRecord(backing: KubeObject, key: string): unknown {
  const text = backing.metadata.annotations?.[key];
  if (text === undefined) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function withAnnotations<T extends KubeObject>(object: T, annotations: StringMap | undefined): T {
  return annotations === object.metadata.annotations
    ? object
    : { ...object, metadata: { ...object.metadata, annotations } };
}
