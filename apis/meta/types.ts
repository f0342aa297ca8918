import type { Json, JsonObject } from './json.js';
import type { Schema } from './schema.js';

// These are type aliases, not interfaces, so that they are assignable to `Json`.

export type StringMap = Record<string, string>;

export type OwnerReference = {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
};

export type ManagedFieldsEntry = {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: JsonObject;
  subresource?: string;
};

export type ObjectMeta = {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: StringMap;
  annotations?: StringMap;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  managedFields?: ManagedFieldsEntry[];
};

export type KubeObject = {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
  [field: string]: Json | undefined;
};

export type ListMeta = { resourceVersion: string; continue?: string; remainingItemCount?: number };

export type Condition = {
  type: string;
  status: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
  reason?: string;
  message?: string;
};

export type UserInfo = { username: string; uid?: string; groups: string[]; extra?: Record<string, string[]> };

/** A type of object in the API. The core group is the empty string. */
export interface ResourceType {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Set if it is known that a write of the object leaves its `status` alone. */
  statusSubresource?: boolean;
}

export type Verb = 'create' | 'delete' | 'deletecollection' | 'get' | 'list' | 'patch' | 'update' | 'watch';

/** `null` is an empty cell. In a `date` column a number is a time in milliseconds, which a Table shows as an age. */
export type Cell = string | number | bigint | boolean | null;

export interface Column {
  name: string;
  type: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  format?: string;
  description: string;
  /** kubectl shows a column whose priority is not 0 only with `-o wide`. */
  priority?: number;
  /** `'age'` is the time since creation, which is worked out for each answer. */
  cell: 'age' | ((object: KubeObject) => Cell);
}

/** What discovery, OpenAPI and Tables say of a served resource. */
export interface ResourceInfo extends ResourceType {
  singular: string;
  verbs: readonly Verb[];
  shortNames?: readonly string[];
  categories?: readonly string[];
  columns: readonly Column[];
  /** The dotted paths that a field selector may name, beside the name and the namespace. */
  selectableFields?: readonly string[];
  /** Metadata that PartialObjectMetadata shows, and the whole object does not. */
  partialOnlyMetadata?: readonly (keyof ObjectMeta)[];
  /** Of the whole object, without `apiVersion`, `kind` and `metadata`. */
  schema: Schema;
  /** The schema to publish in OpenAPI, if it differs from `schema`. */
  publishedSchema?: Schema;
  subresources?: readonly SubresourceInfo[];
}

/** The same of a subresource. Its group, version and kind are those of the object that it takes and gives. */
export interface SubresourceInfo extends Pick<ResourceInfo, 'group' | 'version' | 'kind' | 'columns' | 'schema'> {
  name: string;
  verbs: readonly Extract<Verb, 'create' | 'get' | 'patch' | 'update'>[];
}

export const STATUS_SUBRESOURCE = 'status';

/** It shows the whole object, and takes no write. */
export function statusSubresource({ group, version, kind, columns, schema }: ResourceInfo): SubresourceInfo {
  return { name: STATUS_SUBRESOURCE, group, version, kind, columns, schema, verbs: ['get'] };
}

export function resourceType(
  apiVersion: string,
  kind: string,
  plural: string,
  scope: 'namespaced' | 'cluster',
): ResourceType {
  return { ...parseApiVersion(apiVersion), kind, plural, namespaced: scope === 'namespaced' };
}

export function parseApiVersion(apiVersion: string): Pick<ResourceType, 'group' | 'version'> {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version };
}

export function apiVersionOf({ group, version }: Pick<ResourceType, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}

/** `namespace/name`, by which caches and work queues know an object. */
export function objectKey({ namespace = '', name = '' }: { namespace?: string; name?: string }): string {
  return `${namespace}/${name}`;
}

export function withAnnotations<T extends KubeObject>(object: T, annotations: StringMap | undefined): T {
  return annotations === object.metadata.annotations
    ? object
    : { ...object, metadata: { ...object.metadata, annotations } };
}

export function findCondition<C extends { type?: string }>(
  object: { status?: { conditions?: readonly C[] } },
  type: string,
): C | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

/** RFC 3339 in whole seconds, as Kubernetes writes times. */
export function timestamp(date: Date = new Date()): string {
  return date.toISOString().replace(/\.\d+Z$/, 'Z');
}
