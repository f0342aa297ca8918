import type { SchemaObject } from 'ajv';
import { entriesOf, isNumber, isObject, setOwn, type Json, type JsonObject } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { toDouble } from '../keywords.js';
import { typeChoices, typesOf } from '../structure.js';
import { knownFormat } from './formats.js';

// Translates Kubernetes' OpenAPI into ajv's JSON Schema, in three groups of keywords that are checked separately.

/** Replaces `uniqueItems`, which takes ajv quadratic time, with a keyword of ours that takes linear time. */
export const DISTINCT_ITEMS = 'distinctItems';

/** The type, and what a scalar must satisfy. */
export function valueKeywords(schema: Schema): SchemaObject {
  return withoutUndefined({
    type: typesOf(schema),
    enum: schema.enum?.map(toAjvData),
    [schema.exclusiveMinimum ? 'exclusiveMinimum' : 'minimum']: limit(schema.minimum),
    [schema.exclusiveMaximum ? 'exclusiveMaximum' : 'maximum']: limit(schema.maximum),
    multipleOf: limit(schema.multipleOf),
    minLength: limit(schema.minLength),
    maxLength: limit(schema.maxLength),
    pattern: schema.pattern,
    format: knownFormat(schema.format),
  });
}

/** The limits on the number of items or properties. */
export function sizeKeywords(schema: Schema): SchemaObject {
  const keywords = ['minItems', 'maxItems', 'minProperties', 'maxProperties'];
  return withoutUndefined(Object.fromEntries(keywords.map((keyword) => [keyword, limit(schema[keyword])])));
}

/** The keywords that apply subschemas to the whole value, such as `anyOf`. */
export function logicKeywords(schema: Schema): SchemaObject {
  const branch = (keyword: string): unknown => schema[keyword] && toJsonSchema(schema[keyword] as Schema);
  const choiceIsTheType = schema.type === undefined && typeChoices(schema) !== undefined;
  return withoutUndefined({
    anyOf: choiceIsTheType ? undefined : schema.anyOf?.map(toJsonSchema),
    oneOf: schema.oneOf?.map(toJsonSchema),
    not: branch('not'),
    if: branch('if'),
    then: branch('then'),
    else: branch('else'),
    contains: branch('contains'),
    propertyNames: branch('propertyNames'),
  });
}

function toJsonSchema(schema: Schema): SchemaObject {
  const { properties, additionalProperties: others, items } = schema;
  const patterns = schema.patternProperties as Record<string, Schema> | undefined;
  return withoutUndefined({
    ...valueKeywords(schema),
    ...sizeKeywords(schema),
    ...logicKeywords(schema),
    allOf: schema.allOf?.map(toJsonSchema),
    required: schema.required?.map(escapeKey),
    properties: properties && memberSchemas(properties, escapeKey),
    patternProperties: patterns && memberSchemas(patterns, (source) => source),
    additionalProperties: typeof others === 'object' ? orNull(others) : others,
    items: (schema.prefixItems as Schema[] | undefined)?.map(orNull) ?? (items && orNull(items)),
    [DISTINCT_ITEMS]: schema.uniqueItems ? true : undefined,
  });
}

function memberSchemas(schemas: Record<string, Schema>, rename: (key: string) => string): Record<string, SchemaObject> {
  return Object.fromEntries(Object.entries(schemas).map(([key, member]) => [rename(key), orNull(member)]));
}

function orNull(schema: Schema): SchemaObject {
  return { if: { type: 'null' }, else: toJsonSchema(schema) };
}

/** A copy that is safe for ajv, which knows only doubles and mishandles keys such as `constructor`. */
export function toAjvData(value: Json): Json {
  if (isNumber(value)) return toDouble(value);
  if (Array.isArray(value)) return value.map(toAjvData);
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const [key, member] of entriesOf(value)) setOwn(copy, escapeKey(key), toAjvData(member));
  return copy;
}

function escapeKey(key: string): string {
  return key in Object.prototype || key.startsWith('\0') ? `\0${key}` : key;
}

function limit(value: unknown): number | undefined {
  return value === undefined ? undefined : toDouble(value);
}

function withoutUndefined(keywords: Record<string, unknown>): SchemaObject {
  return Object.fromEntries(Object.entries(keywords).filter(([, value]) => value !== undefined));
}
