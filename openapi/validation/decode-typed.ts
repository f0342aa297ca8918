import { isBase64 } from '../../apis/codec/go-formats.js';
import { memberPath } from '../../apis/meta/field-errors.js';
import { entriesOf, isObject, setOwn, type Json, type JsonObject } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { badRequest } from '../../apis/meta/status.js';
import { toDouble } from '../keywords.js';
import { typesOf } from '../structure.js';
import { jsonTypeName } from './errors.js';

/**
 * Reads a value as Kubernetes reads a built-in type: unknown fields are dropped and reported, nulls are dropped, and a
 * value of the wrong type is a 400. Its message quotes no value, which may be a Secret's.
 */
export function decodeTyped(schema: Schema, value: JsonObject): { value: JsonObject; unknown: string[] } {
  const unknown: string[] = [];
  return { value: decode(schema, value, '', unknown) as JsonObject, unknown };
}

function decode(schema: Schema, value: Json, path: string, unknown: string[]): Json {
  if (schema['x-kubernetes-preserve-unknown-fields']) return value;
  checkType(schema, value, path);
  if (isObject(value)) return decodeMembers(schema, value, path, unknown);
  const { items } = schema;
  if (!Array.isArray(value) || !items) return value;
  return value.flatMap((item, index) => (item === null ? [] : [decode(items, item, `${path}[${index}]`, unknown)]));
}

function decodeMembers(schema: Schema, object: JsonObject, path: string, unknown: string[]): JsonObject {
  if (!schema.properties && typeof schema.additionalProperties !== 'object') return object;
  const result: JsonObject = {};
  for (const [key, member] of entriesOf(object)) {
    const child = memberSchema(schema, key);
    if (!child && schema.additionalProperties !== true) unknown.push(memberPath(path, key));
    else if (member !== null) setOwn(result, key, decode(child ?? {}, member, memberPath(path, key), unknown));
  }
  return result;
}

/** Throws a 400 if the value itself is not of the schema's type. It does not look inside the value. */
export function checkType(schema: Schema, value: Json, path: string): void {
  const [expected, actual] = [typesOf(schema), jsonTypeName(value)];
  const refuse = (what: string): Error => badRequest(`${path || 'the object'} must be ${what}`);
  if (expected && !expected.includes(actual) && !(actual === 'integer' && expected.includes('number'))) {
    throw refuse(`of type ${expected.join(' or ')}, not ${actual}`);
  }
  if (schema.format === 'int32' && actual === 'integer' && toDouble(value) !== (toDouble(value) | 0)) {
    throw refuse('an integer that fits in 32 bits');
  }
  if (schema.format === 'byte' && typeof value === 'string' && !isBase64(value.replace(/[\r\n]/g, ''))) {
    throw refuse('base64: illegal base64 data');
  }
}
