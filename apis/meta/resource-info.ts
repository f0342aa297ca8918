import type { Schema } from './schema.js';
import type { KubeObject, ResourceType } from './types.js';

export type Verb = 'create' | 'delete' | 'deletecollection' | 'get' | 'list' | 'patch' | 'update' | 'watch';

export interface Column {
  name: string;
  type: 'string' | 'integer';
  format?: 'name';
  description: string;
  /** `'age'` is the time since creation, which is worked out for each answer. */
  cell: 'age' | ((object: KubeObject) => string | number);
}

/** What discovery, OpenAPI and Tables say of a served resource. */
export interface ResourceInfo extends ResourceType {
  singular: string;
  verbs: readonly Verb[];
  shortNames?: readonly string[];
  categories?: readonly string[];
  columns: readonly Column[];
  /** Of the whole object, without `apiVersion`, `kind` and `metadata`. */
  schema: Schema;
  /** The schema to publish in OpenAPI, if it differs from `schema`. */
  publishedSchema?: Schema;
}
