import type { SchemaObject } from 'openapi3-ts/oas30';
import { entriesOf, isNumber, isObject, type Json, type JsonObject } from '../apis/json.js';
import { hasDefault } from './defaults.js';
import { KEYWORDS, toDouble } from './keywords.js';
import { containerOf } from './structure.js';

// The cluster merges what we publish into documents that every client parses whole, so one odd node could break
// kubectl for all kinds. Nothing here trusts its input: only known, well-typed keywords get through.

export type Dialect = 'v2' | 'v3';

const PRESERVE = 'x-kubernetes-preserve-unknown-fields';
const INT_OR_STRING = 'x-kubernetes-int-or-string';
const LIST_TYPE = 'x-kubernetes-list-type';
const LIST_MAP_KEYS = 'x-kubernetes-list-map-keys';
const MAP_TYPE = 'x-kubernetes-map-type';
const FREE_FORM = { [PRESERVE]: true };
const MAX_NESTING = 64;
/** Keywords that may hold several lines in v2 too: prose, and schemas, which are checked by themselves. */
const KEPT_IN_V2 = new Set(['description', 'title', 'properties', 'additionalProperties', 'items']);

// On its way to kubectl, v2 passes through YAML parsers. They refuse these characters and keys that take more than
// 1,024 once escaped, and they read the merge key as an instruction.
const NOT_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]|\p{Cs}/gu;
const MAX_KEY_LENGTH = 160;
const MERGE_KEY = '<<';

/** A schema in the form that is safe to publish. */
export function publishSchema(schema: unknown, dialect: Dialect): SchemaObject {
  return publish(schema, dialect, 0);
}

function publish(node: unknown, dialect: Dialect, depth: number): JsonObject {
  if (!isObject(node) || depth > MAX_NESTING) return { ...FREE_FORM };
  const child = (value: unknown): JsonObject => publish(value, dialect, depth + 1);
  const result = plainKeywords(node);

  if (node.additionalProperties === true) Object.assign(result, { type: result.type ?? 'object' }, FREE_FORM);
  if ((result.type ?? 'object') === 'object') {
    if (isObject(node.properties)) result.properties = mapSafeMembers(node.properties, child);
    if (isObject(node.additionalProperties)) result.additionalProperties = child(node.additionalProperties);
  }
  if (result.type === 'array' || (result.type === undefined && isObject(node.items))) result.items = child(node.items);

  if (dialect === 'v2') reduceForV2(result, node);
  else Object.assign(result, branches(node, child));
  dropMisplacedTopology(result);
  const keywords = entriesOf(result);
  // `kubectl explain` fails on a node that says nothing at all.
  return keywords.length > 0 ? Object.fromEntries(keywords) : { ...FREE_FORM };
}

function plainKeywords(node: JsonObject): JsonObject {
  const result: JsonObject = {};
  for (const [keyword, value] of entriesOf(node)) {
    const isData = keyword === 'default' || keyword === 'example' || /^x-cozystack-[a-z-]{1,63}$/.test(keyword);
    if (isData ? value === null : !KEYWORDS.get(keyword)?.test(value)) continue;
    const isEmptyList = !isData && Array.isArray(value) && value.length === 0;
    if (!isEmptyList) result[keyword] = safeData(value, 0);
  }
  if (Array.isArray(result.required)) result.required = [...new Set(result.required)];
  return result;
}

function branches(node: JsonObject, child: (value: unknown) => JsonObject): JsonObject {
  const list = (value: unknown): Json | undefined =>
    Array.isArray(value) && value.length > 0 ? value.map(child) : undefined;
  const not = isObject(node.not) ? child(node.not) : undefined;
  return { allOf: list(node.allOf), anyOf: list(node.anyOf), oneOf: list(node.oneOf), not };
}

/**
 * v2 has no branches and no nulls. Unlike a CRD's, its nodes keep their properties even if they are nullable or take
 * unknown keys: Terraform has no other schema for an aggregated API, and expects a node without a type to come back
 * as it was sent. A default that appears there fails the create, and the next apply replaces the object.
 */
function reduceForV2(result: JsonObject, node: JsonObject): void {
  for (const [keyword, value] of entriesOf(result)) {
    // Data reaches kubectl as YAML, and Go writes some texts of several lines in a form that it cannot read back.
    if (!KEPT_IN_V2.has(keyword) && hasLineBreak(value)) result[keyword] = undefined;
  }
  if (result[INT_OR_STRING] || isIntOrString(node.anyOf)) {
    // Without this format, Terraform cannot read an integer into a string.
    Object.assign(result, { type: 'string', format: 'int-or-string', [INT_OR_STRING]: true });
  } else {
    result.type = typeInV2(result, node);
  }
  if (result.type !== 'array') result.items = undefined;
  if (result.type !== 'object' || !isObject(result.properties) || entriesOf(result.properties).length === 0) {
    result.properties = undefined;
  }
  // To Terraform, an object that has both is an error.
  if (result.type !== 'object' || result.properties) result.additionalProperties = undefined;
  result.nullable = undefined;
  relaxRequired(result, node);
}

function typeInV2(result: JsonObject, node: JsonObject): Json | undefined {
  const type = result.type ?? (node.anyOf || node.oneOf ? undefined : containerOf(result));
  // kubectl reads an object without properties as a map, in which it refuses a null. With no type, it takes anything.
  if (type === 'object' && result[PRESERVE] && childrenOf(result).length === 0) return undefined;
  // Terraform plans a list that holds something free-form as a tuple of one item, and fails if a manifest leaves the
  // list out and it comes back empty. If its items have defaults, though, it needs its type for those.
  if (type === 'array' && someNode(result.items, isFreeForm) && !someNode(node.items, hasDefault)) return undefined;
  return type;
}

/** The schemas of a node's members and items. */
function childrenOf({ properties, additionalProperties, items }: JsonObject): JsonObject[] {
  return [...Object.values(isObject(properties) ? properties : {}), additionalProperties, items].filter(isObject);
}

/** Whether a node, or any below it, passes the test. */
function someNode(node: unknown, test: (node: JsonObject) => boolean, depth = 0): boolean {
  if (!isObject(node) || depth > MAX_NESTING) return false;
  return test(node) || childrenOf(node).some((child) => someNode(child, test, depth + 1));
}

function isFreeForm(node: JsonObject): boolean {
  return (node.type ?? 'object') === 'object' && childrenOf(node).length === 0;
}

function relaxRequired(result: JsonObject, { properties, additionalProperties }: JsonObject): void {
  if (!Array.isArray(result.required)) return;
  const required = (result.required as string[]).filter((key) => {
    const member = isObject(properties) && Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
    // kubectl takes a null for missing, and does not know that we would fill a default.
    return !isObject(member) || (member.nullable !== true && !hasDefault(member));
  });
  result.required = required.length > 0 ? required : undefined;
}

function hasLineBreak(value: Json): boolean {
  if (typeof value === 'string') return /[\r\n]/.test(value);
  if (Array.isArray(value)) return value.some(hasLineBreak);
  return isObject(value) && entriesOf(value).some(hasLineBreak);
}

function isIntOrString(anyOf: Json | undefined): boolean {
  if (!Array.isArray(anyOf) || anyOf.length !== 2) return false;
  return ['integer', 'string'].every((type) => anyOf.some((branch) => isObject(branch) && branch.type === type));
}

/** Clients that work out field ownership from the document refuse all of it over a merge rule that makes no sense. */
function dropMisplacedTopology(result: JsonObject): void {
  const keyed = result[LIST_MAP_KEYS] !== undefined && isObject(result.items) && result.items.type === 'object';
  if (result.type !== 'array' || (result[LIST_TYPE] === 'map' && !keyed)) result[LIST_TYPE] = undefined;
  if (result[LIST_TYPE] !== 'map') result[LIST_MAP_KEYS] = undefined;
  if (result.type !== 'object') result[MAP_TYPE] = undefined;
}

function safeData(value: Json, depth: number): Json {
  if (typeof value === 'string') return safeText(value);
  if (isNumber(value)) return Number.isFinite(toDouble(value)) ? plainNumber(value) : null;
  if (depth > MAX_NESTING) return null;
  if (Array.isArray(value)) return value.map((item) => safeData(item, depth + 1));
  return isObject(value) ? mapSafeMembers(value, (member) => safeData(member, depth + 1)) : value;
}

/** Go reads a count into an integer, and refuses a spelling such as `1.0`. */
function plainNumber(value: Json): Json {
  return Math.abs(toDouble(value)) <= Number.MAX_SAFE_INTEGER ? toDouble(value) : value;
}

function safeText(text: string): string {
  return text.replace(NOT_IN_YAML, '\ufffd');
}

function isSafeKey(key: string): boolean {
  return key.length <= MAX_KEY_LENGTH && key !== MERGE_KEY && safeText(key) === key;
}

function mapSafeMembers(object: JsonObject, change: (member: Json) => Json): JsonObject {
  const safe = entriesOf(object).filter(([key]) => isSafeKey(key));
  return Object.fromEntries(safe.map(([key, member]) => [key, change(member)]));
}
