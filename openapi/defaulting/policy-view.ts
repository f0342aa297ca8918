import { getOwn, isObject, mapItems, mapMembers, setOwn, type Json, type JsonObject } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { containerOf, typesOf } from '../structure.js';
import { defaultValue, hasDefault } from './defaults.js';
import { memberWithDefault } from './nulls.js';

const ZERO_OF_TYPE: Record<string, Json> = { array: [], integer: 0, number: 0, boolean: false };
/** CEL parses strings of these formats, and would fail on an empty one. */
const ZERO_OF_FORMAT: Record<string, string> = {
  duration: '0s',
  date: '0001-01-01',
  'date-time': '0001-01-01T00:00:00Z',
};

const emptyValues = new WeakMap<Schema, Json>();

/**
 * A value as admission policies, validating webhooks and schema rules see it. Those are written for a CRD, which prunes
 * a null that is not nullable and has no default. They would fail on such a null, and `failurePolicy: Ignore` would
 * then let the write pass. So a property with such a null is shown as absent. A map entry or a list item is shown as
 * its zero value instead, because the chart still sees that entry.
 */
export function policyView(schema: Schema | undefined, value: Json): Json {
  if (!schema) return value;
  if (value === null) return isUnexpectedNull(schema) ? emptyValue(schema) : null;
  if (Array.isArray(value)) return mapItems(value, (item) => policyView(schema.items, item));
  return isObject(value) ? mapMembers(value, (member, key) => memberView(schema, key, member)) : value;
}

function memberView(parent: Schema, key: string, member: Json): Json | undefined {
  const withInherited = memberWithDefault(parent, key);
  if (member !== null) return policyView(withInherited, member);
  const schema = memberSchema(parent, key);
  if (!schema || !isUnexpectedNull(schema)) return null;
  // If the map's default has this key, the null makes Helm delete the entry, so it is shown as absent.
  return getOwn(parent.properties, key) || hasDefault(withInherited) ? undefined : emptyValue(schema);
}

function isUnexpectedNull(schema: Schema): boolean {
  return !schema.nullable && !hasDefault(schema);
}

function emptyValue(schema: Schema): Json {
  let value = emptyValues.get(schema);
  if (value === undefined) emptyValues.set(schema, (value = zeroOf(schema)));
  return value;
}

function zeroOf(schema: Schema): Json {
  const type = containerOf(schema) ?? typesOf(schema)?.[0] ?? 'object';
  if (type === 'string') return getOwn(ZERO_OF_FORMAT, schema.format ?? '') ?? '';
  return getOwn(ZERO_OF_TYPE, type) ?? emptyObject(schema);
}

/** An object with only its defaults and required fields, which expressions assume to be present. */
function emptyObject(schema: Schema): Json {
  const required: JsonObject = {};
  for (const key of schema.required ?? []) {
    const property = getOwn(schema.properties, key);
    if (property && !hasDefault(property)) setOwn(required, key, emptyValue(property));
  }
  return defaultValue(schema, required) ?? required;
}
