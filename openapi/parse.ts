import { decodeJson } from '../apis/codec/json-codec.js';
import { NAME_RULE_KEYWORD } from '../apis/cozystack/schema-extensions.js';
import { entriesOf, getOwn, isNumber, isObject, setOwn, type Json, type JsonObject } from '../apis/meta/json.js';
import type { Schema } from '../apis/meta/schema.js';
import { messageOf } from '../apis/meta/status.js';
import { KEYWORDS, toDouble } from './keywords.js';
import { compilePattern } from './pattern.js';

// References are expanded, so a short text can stand for a huge schema.
const MAX_NODES = 50_000;
const MAX_NESTING = 64;

const ONE_SCHEMA = new Set(['items', 'not', 'if', 'then', 'else', 'contains', 'propertyNames']);
const SCHEMA_LISTS = new Set(['allOf', 'anyOf', 'oneOf', 'prefixItems']);
const SCHEMA_MAPS = new Set(['properties', 'patternProperties']);
const ONLY_FOR_REFERENCES = new Set(['definitions', '$defs']);

/**
 * Reads a definition's schema into the form that the other modules rely on: known keywords are well typed, references
 * are expanded, and JSON Schema's spellings have become OpenAPI's. Throws an Error that says why it cannot be used.
 */
export function parseSchema(text: string): Schema {
  if (text.trim() === '') return { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const document = parseDocument(text);
  const schema = new SchemaReader(document).read(document, '', 0);
  if ((schema.type ?? 'object') !== 'object') throw unusable('type', 'must be object, since a spec is one');
  return schema;
}

function parseDocument(text: string): JsonObject {
  let document: Json;
  try {
    document = decodeJson(text).value;
  } catch (cause) {
    throw new Error(`the schema is not valid JSON: ${messageOf(cause)}`, { cause });
  }
  if (!isObject(document)) throw new Error('the schema is not a JSON object');
  return document;
}

function unusable(path: string, problem: string): Error {
  return new Error(`the schema cannot be used: ${path || 'its root'} ${problem}`);
}

class SchemaReader {
  readonly #document: JsonObject;
  /** The references that are being expanded. */
  readonly #open = new Set<string>();
  #nodes = 0;

  constructor(document: JsonObject) {
    this.#document = document;
  }

  read(node: Json, path: string, depth: number): Schema {
    if (++this.#nodes > MAX_NODES) throw unusable('', `has more than ${MAX_NODES} nodes`);
    if (depth > MAX_NESTING) throw unusable(path, `is nested more than ${MAX_NESTING} levels deep`);
    if (typeof node === 'boolean') return node ? {} : { not: {} };
    if (!isObject(node)) throw unusable(path, 'must be a schema');

    const { $ref, ...keywords } = inOpenApiSpelling(node);
    const at = (keyword: string): string => (path ? `${path}.${keyword}` : keyword);
    const schema = $ref === undefined || $ref === null ? {} : this.#expand($ref, at('$ref'), depth);
    for (const [keyword, value] of entriesOf(keywords)) {
      // As in a CRD, a null keyword counts as unset. A null name rule is kept, so that its own parser can refuse it.
      if ((value === null && keyword !== NAME_RULE_KEYWORD) || ONLY_FOR_REFERENCES.has(keyword)) continue;
      setOwn<unknown>(schema, keyword, this.#readKeyword(keyword, value, at(keyword), depth + 1));
    }
    if (schema['x-kubernetes-list-type'] === 'map' && !schema['x-kubernetes-list-map-keys']?.length) {
      throw unusable(at('x-kubernetes-list-map-keys'), 'must name the keys of a list of type map');
    }
    return schema;
  }

  #readKeyword(keyword: string, value: Json, path: string, depth: number): unknown {
    if (keyword === 'additionalProperties') return typeof value === 'boolean' ? value : this.read(value, path, depth);
    if (ONE_SCHEMA.has(keyword)) return this.read(value, path, depth);
    if (SCHEMA_LISTS.has(keyword)) {
      if (!Array.isArray(value)) throw unusable(path, 'must be a list of schemas');
      return value.map((item, index) => this.read(item, `${path}[${index}]`, depth));
    }
    if (SCHEMA_MAPS.has(keyword)) {
      if (!isObject(value)) throw unusable(path, 'must be a map of schemas');
      if (keyword === 'patternProperties') for (const source of Object.keys(value)) checkPattern(source, path);
      const members = entriesOf(value).map(([key, member]) => [key, this.read(member ?? {}, `${path}.${key}`, depth)]);
      return Object.fromEntries(members);
    }
    const expected = KEYWORDS.get(keyword);
    if (expected && !expected.test(value)) throw unusable(path, `must be ${expected.description}`);
    if (keyword === 'pattern') checkPattern(value as string, path);
    return value;
  }

  #expand(reference: Json, path: string, depth: number): Schema {
    if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) {
      throw unusable(path, 'must point into this schema, as "#/definitions/name" does');
    }
    if (this.#open.has(reference)) throw unusable(path, `makes a cycle through ${reference}`);
    const target = resolvePointer(this.#document, reference);
    if (target === undefined) throw unusable(path, `points at ${reference}, which does not exist`);
    this.#open.add(reference);
    const schema = this.read(target, reference, depth + 1);
    this.#open.delete(reference);
    return schema;
  }
}

function checkPattern(source: string, path: string): void {
  try {
    compilePattern(source);
  } catch (error) {
    throw unusable(path, `is rejected by RE2: ${messageOf(error)}`);
  }
}

function resolvePointer(document: Json, reference: string): Json | undefined {
  let found: Json | undefined = document;
  for (const segment of reference.split('/').slice(1)) {
    const key = decodePointerSegment(segment);
    if (Array.isArray(found)) found = found[Number(key)];
    else found = isObject(found) ? getOwn(found, key) : undefined;
  }
  return found;
}

function decodePointerSegment(segment: string): string {
  const text = segment.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  return text.replaceAll('~1', '/').replaceAll('~0', '~');
}

/** Charts describe their values in JSON Schema, which says some things in other ways than a CRD. */
function inOpenApiSpelling(node: JsonObject): JsonObject {
  const result = {
    ...node,
    ...fromTypeList(node),
    ...fromExclusive(node, 'Minimum'),
    ...fromExclusive(node, 'Maximum'),
  };
  if (node.const !== undefined) Object.assign(result, { const: undefined, enum: [node.const] });
  if (Array.isArray(node.items)) Object.assign(result, { items: undefined, prefixItems: node.items });
  for (const keyword of ['enum', ...SCHEMA_LISTS]) {
    const list = result[keyword];
    if (Array.isArray(list) && list.length === 0) result[keyword] = undefined;
  }
  return result;
}

function fromTypeList({ type, anyOf, allOf, nullable }: JsonObject): JsonObject {
  if (type === '') return { type: undefined };
  if (type === 'null') return { type: undefined, nullable: true, enum: [null] };
  if (!Array.isArray(type)) return {};
  const types = type.filter((one) => one !== 'null');
  const common = { type: undefined, nullable: types.length < type.length || nullable };
  if (types.length <= 1) return { ...common, type: types[0] };
  const choices = types.map((one) => ({ type: one }));
  if (!anyOf) return { ...common, anyOf: choices };
  return { ...common, allOf: [{ anyOf: choices }, ...[allOf ?? []].flat()] };
}

function fromExclusive(node: JsonObject, side: 'Minimum' | 'Maximum'): JsonObject {
  const [flag, bound] = [`exclusive${side}`, side.toLowerCase()];
  if (!isNumber(node[flag])) return {};
  const margin = toDouble(node[bound]) - toDouble(node[flag]);
  const inclusiveIsTighter = side === 'Minimum' ? margin > 0 : margin < 0;
  return inclusiveIsTighter ? { [flag]: undefined } : { [flag]: true, [bound]: node[flag] };
}
