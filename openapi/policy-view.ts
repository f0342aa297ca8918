import { getOwn, isObject, mapItems, mapMembers, setOwn, type Json, type JsonObject } from '../apis/json.js';
import type { Schema } from '../apis/schema.js';
import { defaultValue, hasDefault } from './defaults.js';
import { memberWithDefault } from './nulls.js';
import { containerOf, typesOf } from './structure.js';

/**
 * A value as policies, validating webhooks and schema rules see it. They are written for a CRD, which never holds a
 * null that has no default and is not nullable. They would fail on one, and a policy that ignores failures would then
 * let the write pass. So a field with such a null is absent. A map entry or a list item is empty instead, because the
 * chart still finds it.
 */
export function policyView(schema: Schema | undefined, value: Json): Json {
  if (!schema) return value;
  if (value === null) return isUnexpectedNull(schema) ? emptyValue(schema) : null;
  if (Array.isArray(value)) return mapItems(value, (item) => policyView(schema.items, item));
  if (!isObject(value)) return value;
  return mapMembers(value, (member, key) => {
    const node = memberWithDefault(schema, key);
    const isAbsent = member === null && node && getOwn(schema.properties, key) && isUnexpectedNull(node);
    return isAbsent ? undefined : policyView(node, member);
  });
}

function isUnexpectedNull(schema: Schema): boolean {
  return !schema.nullable && !hasDefault(schema);
}

/** The zero value of a type. An object has its defaults and its required fields, which expressions count on. */
function emptyValue(schema: Schema): Json {
  switch (containerOf(schema) ?? typesOf(schema)?.[0]) {
    case 'object':
      return emptyObject(schema);
    case 'array':
      return [];
    case 'string':
      return '';
    case 'integer':
    case 'number':
      return 0;
    case 'boolean':
      return false;
    default:
      return null;
  }
}

function emptyObject(schema: Schema): Json {
  const required: JsonObject = {};
  for (const key of schema.required ?? []) {
    const property = getOwn(schema.properties, key);
    if (property && !hasDefault(property)) setOwn(required, key, emptyValue(property));
  }
  return defaultValue(schema, required) ?? required;
}
