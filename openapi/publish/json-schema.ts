/**
 * Turns a schema into JSON Schema (draft 7), for tools that check a value as it was written. The server checks it after
 * defaulting, and passes over nulls. So whatever could refuse a value that the server accepts is loosened or left
 * out: `not`, `if`, the "only one" of `oneOf`, and formats, which Kubernetes reads more loosely than JSON Schema.
 */
import { canonicalJson, entriesOf, isObject, nonEmpty, type Json, type JsonObject } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { hasDefault } from '../defaulting/defaults.js';
import { toDouble } from '../keywords.js';
import { isResourceField, typeChoices, typesOf } from '../structure.js';
import { unknownKeys } from '../validation/unknown-keys.js';
import { TYPE_META } from './meta-models.js';
import { portablePattern } from './portable-pattern.js';

type Path = readonly string[];

export interface JsonSchemaOptions {
  /** Refuses the unknown keys that the server warns of. */
  strict?: boolean;
  /** Paths that the server may fill, though the schema has no default for them. */
  filled?: readonly Path[];
  /** Further paths that are in use although the schema does not declare them. */
  known?: readonly Path[];
}

/** What holds at one place in a value. The paths are relative to that place. */
interface Place extends Required<JsonSchemaOptions> {
  /** The schemas whose defaults may apply here. In a branch such as an `anyOf`, they are not the branch's own. */
  defaulting: readonly Schema[];
}

const RESOURCE_FIELDS = [...Object.keys(TYPE_META), 'metadata'];

export function toJsonSchema(schema: Schema, options: JsonSchemaOptions = {}): JsonObject {
  const { strict = false, filled = [], known = [] } = options;
  return convert(schema, { strict, filled, known: [...filled, ...known], defaulting: [schema] });
}

function convert(schema: Schema, place: Place): JsonObject {
  const keywords: JsonObject = {
    title: schema.title as string | undefined,
    description: schema.description,
    default: schema.default,
    ...valueKeywords(schema, place),
    ...objectKeywords(schema, place),
    ...arrayKeywords(schema, place),
    ...branchKeywords(schema, { ...place, strict: false }),
  };
  return Object.fromEntries(entriesOf(keywords));
}

function valueKeywords(schema: Schema, { defaulting, filled }: Place): JsonObject {
  // The server warns of a null that would hide a default. It is nearly always a slip, so an editor should mark it.
  const takesNull = schema.nullable || !hasDefault(schema) || !defaulting.includes(schema) || filled.length > 0;
  const types = typesOf(schema);
  const factor = toDouble(schema.multipleOf);
  // Defaults may complete an object or a list to one of the choices.
  const choices = schema.enum?.some((one) => isObject(one) || Array.isArray(one)) ? undefined : schema.enum;
  return {
    type: types && oneOrList(distinct(takesNull ? [...types, 'null'] : [...types])),
    enum: choices && distinct(takesNull ? [...choices, null] : [...choices]),
    [schema.exclusiveMinimum ? 'exclusiveMinimum' : 'minimum']: schema.minimum as Json | undefined,
    [schema.exclusiveMaximum ? 'exclusiveMaximum' : 'maximum']: schema.maximum as Json | undefined,
    // Validators disagree on whether 0.3 is a multiple of 0.1.
    multipleOf: Number.isSafeInteger(factor) ? factor : undefined,
    minLength: count(schema.minLength),
    maxLength: count(schema.maxLength),
    pattern: typeof schema.pattern === 'string' ? portablePattern(schema.pattern) : undefined,
  };
}

function objectKeywords(schema: Schema, place: Place): JsonObject {
  const filled = filledKeys(place);
  const allowed = place.strict ? keysWithoutWarning(schema, place) : undefined;
  const undeclared = [...(allowed ?? []), ...RESOURCE_FIELDS.filter((key) => isResourceField(schema, key))];
  const members: [string, JsonObject][] = [
    ...Object.entries(schema.properties ?? {}).map(([key, member]): [string, JsonObject] => {
      return [key, convert(member, memberPlace(place, key))];
    }),
    ...undeclared.filter((key) => !declares(schema, key)).map((key): [string, JsonObject] => [key, {}]),
  ];
  return {
    required: nonEmpty(distinct((schema.required ?? []).filter((key) => !filled.includes(key)))),
    minProperties: filled.length > 0 ? undefined : count(schema.minProperties),
    maxProperties: count(schema.maxProperties),
    properties: members.length > 0 ? Object.fromEntries(members) : undefined,
    ...otherMemberKeywords(schema, place, allowed !== undefined),
  };
}

/** The keywords for the members that `properties` does not name. */
function otherMemberKeywords(schema: Schema, place: Place, isClosed: boolean): JsonObject {
  const patterns: [string, JsonObject][] = [];
  for (const [source, member] of Object.entries((schema.patternProperties ?? {}) as Record<string, Schema>)) {
    const pattern = portablePattern(source);
    // Without this pattern, there is no telling which members are additional.
    if (pattern === undefined) return {};
    patterns.push([pattern, convert(member, { ...entryPlace(place, {}), strict: false })]);
  }
  const patternProperties = patterns.length > 0 ? Object.fromEntries(patterns) : undefined;
  const others = schema.additionalProperties;
  if (typeof others === 'object') {
    return { patternProperties, additionalProperties: convert(others, entryPlace(place, schema)) };
  }
  if (others === false) return { patternProperties, additionalProperties: { type: 'null' } };
  return { patternProperties, additionalProperties: isClosed ? false : undefined };
}

function arrayKeywords(schema: Schema, place: Place): JsonObject {
  const defaulting = place.defaulting.map(({ items }) => items).filter((items) => items !== undefined);
  const itemPlace = { ...place, defaulting, filled: [], known: [] };
  const items = schema.items && convert(schema.items, itemPlace);
  const tuple = (schema.prefixItems as Schema[] | undefined)?.map((one) => {
    return convert(one, { ...itemPlace, strict: false });
  });
  const isSet = schema.uniqueItems === true || schema['x-kubernetes-list-type'] === 'set';
  return {
    minItems: count(schema.minItems),
    maxItems: count(schema.maxItems),
    ...(tuple ? { items: tuple, additionalItems: items } : { items }),
    // To the server, two nulls are no duplicates.
    ...(isSet && { if: { contains: { type: 'null' } }, else: { uniqueItems: true } }),
  };
}

function branchKeywords(schema: Schema, place: Place): JsonObject {
  const all = (branches: Schema[] | undefined): JsonObject[] | undefined => branches?.map((one) => convert(one, place));
  const choiceIsTheType = schema.type === undefined && typeChoices(schema) !== undefined;
  const oneOf = schema.oneOf ? [{ anyOf: all(schema.oneOf) }] : [];
  return {
    anyOf: choiceIsTheType ? undefined : all(schema.anyOf),
    allOf: nonEmpty([...(all(schema.allOf) ?? []), ...oneOf]),
  };
}

/** The keys that the server may add to an object before it checks it. */
function filledKeys({ defaulting, filled }: Place): string[] {
  const members = defaulting.flatMap(({ properties = {} }) => Object.entries(properties));
  const defaulted = members.filter(([, member]) => hasDefault(member)).map(([key]) => key);
  return [...defaulted, ...filled.flatMap((path) => path.slice(0, 1))];
}

/** The keys that the server would suggest for an unknown one, or `undefined` if it does not warn of that here. */
function keysWithoutWarning(schema: Schema, { known }: Place): string[] | undefined {
  const [unknown] = unknownKeys(schema, { '\0': null }, '', { known });
  return unknown?.siblings;
}

function memberPlace(place: Place, key: string): Place {
  const defaulting = place.defaulting.map((schema) => memberSchema(schema, key)).filter((one) => one !== undefined);
  return placeBelow(place, defaulting, (one) => one === key);
}

/** The place that stands for every member that `parent` does not declare. */
function entryPlace(place: Place, parent: Schema): Place {
  const isEntry = (key: string): boolean => !declares(parent, key);
  const defaulting = place.defaulting.flatMap(({ properties = {}, additionalProperties: others }) => [
    ...Object.entries(properties).flatMap(([key, member]) => (isEntry(key) ? [member] : [])),
    ...(typeof others === 'object' ? [others] : []),
  ]);
  return placeBelow(place, defaulting, isEntry);
}

function placeBelow(place: Place, defaulting: Schema[], leadsThere: (key: string) => boolean): Place {
  const below = (paths: readonly Path[]): Path[] =>
    paths.flatMap(([key, ...rest]) => (key !== undefined && leadsThere(key) ? [rest] : []));
  return { strict: place.strict, defaulting, filled: below(place.filled), known: below(place.known) };
}

function declares({ properties = {} }: Schema, key: string): boolean {
  return Object.hasOwn(properties, key);
}

function oneOrList(types: Json[]): Json | undefined {
  return types.length === 1 ? types[0] : types;
}

function count(value: unknown): number | undefined {
  return value === undefined ? undefined : toDouble(value);
}

/** JSON Schema refuses a repeated entry in `type`, `enum` and `required`. */
function distinct(values: Json[]): Json[] {
  return [...new Map(values.map((value) => [canonicalJson(value), value])).values()];
}
