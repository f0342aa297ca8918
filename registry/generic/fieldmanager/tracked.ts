import { isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { KubeObject, ObjectMeta } from '../../../apis/meta/types.js';

/** The part of an object that can have owners. Its identity, its versions and its status belong to the server. */
export function trackedPart(object: KubeObject = { metadata: {} }): KubeObject {
  const { apiVersion, kind, status, metadata, ...content } = object;
  const { generateName, labels, annotations, finalizers, ownerReferences } = metadata;
  return { ...content, metadata: { generateName, labels, annotations, finalizers, ownerReferences } };
}

/** The same for an object as it is stored, where metadata has no empty maps or lists. */
export function storedPart(object: KubeObject | undefined): KubeObject {
  const { metadata, ...content } = trackedPart(object);
  const filled = Object.entries(metadata).filter(([, value]) => !isBlank(value));
  return { ...content, metadata: Object.fromEntries(filled) };
}

export function isBlank(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isObject(value)) return value === undefined || value === null;
  for (const key in value) if (value[key] !== undefined) return false;
  return true;
}

/** The result of an apply: the merged fields, inside the identity and preconditions of the config or the live object. */
export function assemble(merged: JsonObject, config: KubeObject, live: KubeObject | undefined): KubeObject {
  const { metadata, ...content } = merged;
  return {
    apiVersion: config.apiVersion ?? live?.apiVersion,
    kind: config.kind ?? live?.kind,
    metadata: { ...untracked(live?.metadata), ...untracked(config.metadata), ...present(metadata) },
    ...content,
    ...(live?.status !== undefined && { status: live.status }),
  };
}

function untracked(metadata: ObjectMeta = {}): JsonObject {
  const { generateName, labels, annotations, finalizers, ownerReferences, managedFields, ...rest } = metadata;
  return present(rest);
}

function present(metadata: Json | undefined): JsonObject {
  const members = isObject(metadata) ? Object.entries(metadata) : [];
  return Object.fromEntries(members.filter(([, value]) => value !== undefined && value !== null));
}
