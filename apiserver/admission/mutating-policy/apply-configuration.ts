import { memberPath } from '../../../apis/meta/field-errors.js';
import { entriesOf, isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { decodeObjectMeta } from '../../../apis/meta/object-meta.js';
import { memberSchema, type Schema } from '../../../apis/meta/schema.js';
import { badRequest } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { checkType } from '../../../openapi/validation/decode-typed.js';
import { objectFieldType, type FieldType } from '../../../registry/generic/fieldmanager/field-type.js';
import { checkListItems, merge } from '../../../registry/generic/fieldmanager/merge.js';

const fieldTypes = new WeakMap<Schema, FieldType>();

/** Merges as a server-side apply does, but removes nothing. Throws a 400 for a configuration that Kubernetes refuses. */
export function mergeApplyConfiguration(object: KubeObject, configuration: JsonObject, schema: Schema): Json {
  const type = fieldTypes.get(schema) ?? objectFieldType(schema);
  fieldTypes.set(schema, type);
  const { metadata, ...fields } = { ...configuration, apiVersion: undefined, kind: undefined } as JsonObject;
  const undeclared = entriesOf(fields).flatMap(([key]) => (memberSchema(schema, key) ? [] : key));
  const [unknown] = [...undeclared, ...decodeObjectMeta(metadata).unknown];
  if (unknown) throw badRequest(`${unknown}: field not declared in schema`);
  checkTypes(fields, schema, '');

  const value = { ...fields, metadata };
  checkListItems({ value, type });
  const atomic = atomicPaths(value, type, '');
  if (atomic.length) {
    throw badRequest(`invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: ${atomic.join(', ')}`);
  }
  return merge(object, value, type);
}

/** A mistake that is found here follows the policy's `failurePolicy`. Later, it would be a 422 that blames the caller. */
function checkTypes(value: Json, schema: Schema, path: string): void {
  if (value === null && schema.nullable) return;
  if (value === null) throw badRequest(`${path} may not be null; to remove a field, use a JSON patch`);
  checkType(schema, value, path);
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) checkTypes(item, schema.items ?? {}, `${path}[${index}]`);
  } else if (isObject(value)) {
    for (const [key, member] of entriesOf(value)) {
      const child = memberSchema(schema, key);
      if (child) checkTypes(member, child, memberPath(path, key));
    }
  }
}

/** The values that a merge would replace whole. As in Kubernetes, the entries of a map are not looked into. */
function atomicPaths(value: Json, { list, object }: FieldType, path: string): string[] {
  if (Array.isArray(value)) {
    return list ? value.flatMap((item, index) => atomicPaths(item, list.item, `${path}[${index}]`)) : [path];
  }
  if (!isObject(value)) return [];
  if (!object) return [path];
  return entriesOf(value).flatMap(([key, member]) => {
    const type = object.declared.get(key);
    return type ? atomicPaths(member, type, `${path}.${key}`) : [];
  });
}
