import { entriesOf, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import { hasDefault } from '../defaulting/defaults.js';
import { containerOf } from '../structure.js';

/** Nothing deeper is published, in either version. */
export const MAX_PUBLISHED_DEPTH = 64;

const PRESERVE = 'x-kubernetes-preserve-unknown-fields';
const INT_OR_STRING = 'x-kubernetes-int-or-string';
/** Keywords that may hold several lines in v2 too: prose, and schemas, which are checked by themselves. */
const KEPT_IN_V2 = new Set(['description', 'title', 'properties', 'additionalProperties', 'items']);

/**
 * Edits `result` to fit OpenAPI v2, which has no `anyOf` and no nulls. Unlike for a CRD, a node keeps its properties
 * even if it is nullable or preserves unknown fields. Terraform has no other schema for an aggregated API, and expects
 * an untyped field to come back as sent: a default there fails the create, and the next apply replaces the object.
 */
export function reduceForV2(result: JsonObject, node: JsonObject): void {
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
  if (type === 'object' && result[PRESERVE] && childSchemas(result).length === 0) return undefined;
  // Terraform plans a list that holds something free-form as a tuple of one item, and fails if a manifest leaves the
  // list out and it comes back empty. If its items have defaults, though, it needs its type for those.
  if (type === 'array' && someNode(result.items, isFreeForm) && !someNode(node.items, hasDefault)) return undefined;
  return type;
}

/** The schemas of a node's members and items. */
function childSchemas({ properties, additionalProperties, items }: JsonObject): JsonObject[] {
  return [...Object.values(isObject(properties) ? properties : {}), additionalProperties, items].filter(isObject);
}

/** Whether a node, or any below it, passes the test. */
function someNode(node: unknown, test: (node: JsonObject) => boolean, depth = 0): boolean {
  if (!isObject(node) || depth > MAX_PUBLISHED_DEPTH) return false;
  return test(node) || childSchemas(node).some((child) => someNode(child, test, depth + 1));
}

function isFreeForm(node: JsonObject): boolean {
  return (node.type ?? 'object') === 'object' && childSchemas(node).length === 0;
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
