import { isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { KubeObject, ObjectMeta } from '../../../apis/meta/types.js';

/** The fields that managers can own. The rest of the metadata, the type and the status belong to the server. */
export function trackedFields(object: KubeObject = { metadata: {} }): KubeObject {
  const { apiVersion, kind, status, metadata, ...content } = object;
  const { generateName, labels, annotations, finalizers, ownerReferences } = metadata;
  return { ...content, metadata: { generateName, labels, annotations, finalizers, ownerReferences } };
}

/** The same, without the empty maps and lists in `metadata`, which storage drops. */
export function storedFields(object: KubeObject | undefined): KubeObject {
  const { metadata, ...content } = trackedFields(object);
  const filled = Object.entries(metadata).filter(([, value]) => !isBlank(value));
  return { ...content, metadata: Object.fromEntries(filled) };
}

export function isBlank(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isObject(value)) return value === undefined || value === null;
  for (const key in value) if (value[key] !== undefined) return false;
  return true;
}

/** Completes the merged fields of an apply with the untracked ones, such as the name and the resourceVersion. */
export function withUntrackedFields(merged: JsonObject, config: KubeObject, live: KubeObject | undefined): KubeObject {
  const { metadata, ...content } = merged;
  return {
    apiVersion: config.apiVersion ?? live?.apiVersion,
    kind: config.kind ?? live?.kind,
    metadata: { ...untracked(live?.metadata), ...untracked(config.metadata), ...withoutNulls(metadata) },
    ...content,
    ...(live?.status !== undefined && { status: live.status }),
  };
}

function untracked(metadata: ObjectMeta = {}): JsonObject {
  const { generateName, labels, annotations, finalizers, ownerReferences, managedFields, ...rest } = metadata;
  return withoutNulls(rest);
}

function withoutNulls(metadata: Json | undefined): JsonObject {
  const members = isObject(metadata) ? Object.entries(metadata) : [];
  return Object.fromEntries(members.filter(([, value]) => value !== undefined && value !== null));
}
