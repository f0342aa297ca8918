import { decodeJson } from '../apis/codec/json-codec.js';
import { NAME_RULE_KEYWORD } from '../apis/cozystack/schema-extensions.js';
import { entriesOf, isNumber, isObject, setOwn, type Json, type JsonObject } from '../apis/meta/json.js';
import { throwIfAny, type Mistake } from '../apis/meta/mistakes.js';
import { existingPart, placeText, valueAtPlace, type Place } from '../apis/meta/place.js';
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

/** Every keyword that the reader gives a meaning. */
export const READ_KEYWORDS: readonly string[] = [
  ...KEYWORDS.keys(),
  ...ONE_SCHEMA,
  ...SCHEMA_LISTS,
  ...SCHEMA_MAPS,
  ...ONLY_FOR_REFERENCES,
  ...['additionalProperties', 'default', 'const', '$ref'],
];

export interface SchemaReading {
  /** Without the keywords that have a mistake. */
  schema: Schema;
  mistakes: Mistake[];
  /** Where the text has a node, or something within it. For a node that is a reference, that may be in its target. */
  placeOf(node: Schema, ...within: Place): Place;
}

/**
 * Reads a definition's schema into the form that the other modules rely on: known keywords are well typed, references
 * are expanded, and JSON Schema's spellings have become OpenAPI's. Throws an Error that says why it cannot be used.
 */
export function parseSchema(text: string): Schema {
  const { schema, mistakes } = readSchema(text);
  throwIfAny(mistakes);
  return schema;
}

/** As `parseSchema`, but goes on after a mistake. Throws only if the text is no JSON object, or is too large. */
export function readSchema(text: string): SchemaReading {
  const anySpec = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  return new SchemaReader(text.trim() === '' ? anySpec : parseDocument(text)).readRoot();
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

function unusable(place: Place, problem: string): string {
  return `the schema cannot be used: ${placeText(place) || 'its root'} ${problem}`;
}

class SchemaReader {
  readonly #document: JsonObject;
  /** The references that are being expanded. */
  readonly #open = new Set<string>();
  /** By message, since the target of a reference is read once for each use. */
  readonly #mistakes = new Map<string, Mistake>();
  /** Each node's own place, and then those of the references that it is made from. */
  readonly #places = new Map<Schema, Place[]>();
  #nodes = 0;

  constructor(document: JsonObject) {
    this.#document = document;
  }

  readRoot(): SchemaReading {
    const schema = this.#read(this.#document, [], 0);
    if ((schema.type ?? 'object') !== 'object') {
      this.#refuse(['type'], 'must be object, since a spec is one');
      schema.type = 'object';
    }
    return {
      schema,
      mistakes: [...this.#mistakes.values()],
      placeOf: (node, ...within) => this.#placeOf(node, within),
    };
  }

  #placeOf(node: Schema, within: Place): Place {
    const places = this.#places.get(node) ?? [];
    const holder = places.find((one) => valueAtPlace(this.#document, [...one, ...within.slice(0, 1)]) !== undefined);
    return existingPart(this.#document, [...(holder ?? places[0] ?? []), ...within]);
  }

  #refuse(place: Place, problem: string): undefined {
    const message = unusable(place, problem);
    this.#mistakes.set(message, { place: existingPart(this.#document, place), message });
  }

  #read(node: Json, place: Place, depth: number): Schema {
    if (++this.#nodes > MAX_NODES) throw new Error(unusable([], `has more than ${MAX_NODES} nodes`));
    const schema = this.#readNode(node, place, depth) ?? {};
    this.#places.set(schema, [place, ...(this.#places.get(schema) ?? [])]);
    return schema;
  }

  #readNode(node: Json, place: Place, depth: number): Schema | undefined {
    if (depth > MAX_NESTING) return this.#refuse(place, `is nested more than ${MAX_NESTING} levels deep`);
    if (typeof node === 'boolean') return node ? {} : { not: {} };
    if (!isObject(node)) return this.#refuse(place, 'must be a schema');

    const { $ref, ...keywords } = inOpenApiSpelling(node);
    const schema = $ref === undefined || $ref === null ? {} : (this.#expand($ref, [...place, '$ref'], depth) ?? {});
    for (const [keyword, value] of entriesOf(keywords)) {
      // As in a CRD, a null keyword counts as unset. A null name rule is kept, so that its own parser can refuse it.
      if ((value === null && keyword !== NAME_RULE_KEYWORD) || ONLY_FOR_REFERENCES.has(keyword)) continue;
      const read = this.#readKeyword(keyword, value, [...place, keyword], depth + 1);
      if (read !== undefined) setOwn<unknown>(schema, keyword, read);
    }
    if (schema['x-kubernetes-list-type'] === 'map' && !schema['x-kubernetes-list-map-keys']?.length) {
      this.#refuse([...place, 'x-kubernetes-list-map-keys'], 'must name the keys of a list of type map');
    }
    return schema;
  }

  /** `undefined` if the value is refused. */
  #readKeyword(keyword: string, value: Json, place: Place, depth: number): unknown {
    if (keyword === 'additionalProperties') return typeof value === 'boolean' ? value : this.#read(value, place, depth);
    if (ONE_SCHEMA.has(keyword)) return this.#read(value, place, depth);
    if (SCHEMA_LISTS.has(keyword)) {
      if (!Array.isArray(value)) return this.#refuse(place, 'must be a list of schemas');
      return value.map((item, index) => this.#read(item, [...place, index], depth));
    }
    if (SCHEMA_MAPS.has(keyword)) {
      if (!isObject(value)) return this.#refuse(place, 'must be a map of schemas');
      const members = entriesOf(value).filter(([key]) => keyword === 'properties' || this.#checkPattern(key, place));
      return Object.fromEntries(members.map(([key, one]) => [key, this.#read(one ?? {}, [...place, key], depth)]));
    }
    const expected = KEYWORDS.get(keyword);
    if (expected && !expected.test(value)) return this.#refuse(place, `must be ${expected.description}`);
    return keyword !== 'pattern' || this.#checkPattern(value as string, place) ? value : undefined;
  }

  #expand(reference: Json, place: Place, depth: number): Schema | undefined {
    if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) {
      return this.#refuse(place, 'must point into this schema, as "#/definitions/name" does');
    }
    if (this.#open.has(reference)) return this.#refuse(place, `makes a cycle through ${reference}`);
    const targetPlace = reference.split('/').slice(1).map(decodePointerSegment);
    const target = valueAtPlace(this.#document, targetPlace);
    if (target === undefined) return this.#refuse(place, `points at ${reference}, which does not exist`);
    this.#open.add(reference);
    const schema = this.#read(target, targetPlace, depth + 1);
    this.#open.delete(reference);
    return schema;
  }

  #checkPattern(source: string, place: Place): boolean {
    try {
      compilePattern(source);
      return true;
    } catch (error) {
      this.#refuse(place, `is rejected by RE2: ${messageOf(error)}`);
      return false;
    }
  }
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
