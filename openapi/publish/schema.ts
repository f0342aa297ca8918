import type { SchemaObject } from 'openapi3-ts/oas30';
import { VENDOR_KEYWORD } from '../../apis/cozystack/schema-extensions.js';
import { entriesOf, isNumber, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import { KEYWORDS, toDouble } from '../keywords.js';
import { TYPE_META, type Dialect } from './meta-models.js';
import { MAX_PUBLISHED_DEPTH, reduceForV2 } from './schema-v2.js';

// The cluster merges what we publish into documents that every client parses whole, so one odd node could break
// kubectl for all kinds. Nothing here trusts its input: only known, well-typed keywords get through.

const LIST_TYPE = 'x-kubernetes-list-type';
const LIST_MAP_KEYS = 'x-kubernetes-list-map-keys';
const MAP_TYPE = 'x-kubernetes-map-type';
const FREE_FORM = { 'x-kubernetes-preserve-unknown-fields': true };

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
  if (!isObject(node) || depth > MAX_PUBLISHED_DEPTH) return { ...FREE_FORM };
  const child = (value: unknown): JsonObject => publish(value, dialect, depth + 1);
  const result = plainKeywords(node);

  if (node.additionalProperties === true) Object.assign(result, { type: result.type ?? 'object' }, FREE_FORM);
  if ((result.type ?? 'object') === 'object') {
    if (isObject(node.properties)) result.properties = mapSafeMembers(withResourceFields(node, node.properties), child);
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

/** Clients refuse a key that `properties` lacks, and an embedded resource need not declare these three. */
function withResourceFields(node: JsonObject, properties: JsonObject): JsonObject {
  if (node['x-kubernetes-embedded-resource'] !== true || entriesOf(properties).length === 0) return properties;
  const metadata = { type: 'object', description: 'The name, labels and other metadata of the object.', ...FREE_FORM };
  return { ...TYPE_META, metadata, ...properties };
}

function plainKeywords(node: JsonObject): JsonObject {
  const result: JsonObject = {};
  for (const [keyword, value] of entriesOf(node)) {
    const isData = keyword === 'default' || keyword === 'example' || VENDOR_KEYWORD.test(keyword);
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

/** Drops a list or map type that does not fit the node: a client's type converter would refuse the whole document. */
function dropMisplacedTopology(result: JsonObject): void {
  const keyed = result[LIST_MAP_KEYS] !== undefined && isObject(result.items) && result.items.type === 'object';
  if (result.type !== 'array' || (result[LIST_TYPE] === 'map' && !keyed)) result[LIST_TYPE] = undefined;
  if (result[LIST_TYPE] !== 'map') result[LIST_MAP_KEYS] = undefined;
  if (result.type !== 'object') result[MAP_TYPE] = undefined;
}

function safeData(value: Json, depth: number): Json {
  if (typeof value === 'string') return safeText(value);
  if (isNumber(value)) return Number.isFinite(toDouble(value)) ? plainNumber(value) : null;
  if (depth > MAX_PUBLISHED_DEPTH) return null;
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
