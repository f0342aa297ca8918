import { Meter, PRICE } from '../apis/cel/cost.js';
import { CelError, quoted } from '../apis/cel/errors.js';
import { jsonList, JsonMap, toCel } from '../apis/cel/json-values.js';
import { parseTimestamp, toDuration } from '../apis/cel/library/time.js';
import { CelList, CelMap, CelObject, numberOf, textLength } from '../apis/cel/values.js';
import type { CelValue, Identity } from '../apis/cel/values.js';
import { isNumber, isObject, numericValue, type Json, type JsonObject } from '../apis/json.js';
import { memberSchema, type Schema } from '../apis/schema.js';

const RESERVED_WORD =
  /^__(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)__$/;
const ESCAPES: Record<string, string> = { underscores: '__', dot: '.', dash: '-', slash: '/' };

const FORMATS = new Map<string | undefined, (text: string) => CelValue | undefined>([
  ['date-time', (text) => parseTimestamp(text.toUpperCase())],
  ['date', (text) => parseTimestamp(`${text}T00:00:00Z`)],
  ['duration', (text) => toDuration(text, new Meter())],
  ['byte', (text) => Buffer.from(text, 'base64')],
]);

/** A value as a rule sees it, with the types that its schema gives. Members are converted when they are read. */
export function typedValue(schema: Schema | undefined, value: Json): CelValue {
  if (!schema) return toCel(value);
  if (typeof value === 'string') return formatted(schema.format, value);
  if (Array.isArray(value)) return jsonList(value, (item) => typedValue(schema.items, item), identityOf(schema));
  if (isObject(value)) {
    const convert = (member: Json, key: string): CelValue => typedValue(memberSchema(schema, key), member);
    return schema.properties ? new Struct(value, convert) : new JsonMap(value, convert);
  }
  if (!isNumber(value)) return value;
  const number = numericValue(value);
  if (schema.type === 'number') return Number(number);
  return Number.isSafeInteger(number) ? BigInt(number) : number;
}

function formatted(format: string | undefined, text: string): CelValue {
  const parse = FORMATS.get(format);
  const value = parse ? parse(text) : text;
  if (value === undefined) throw new CelError(`Invalid ${format} formatted string ${quoted(text)}`);
  return value;
}

/** An object with declared properties. Rules spell their names with escapes, and a null one counts as absent. */
class Struct extends JsonMap {
  readonly #object: JsonObject;
  #present: string[] | undefined;

  constructor(object: JsonObject, convert: (member: Json, key: string) => CelValue) {
    super(object, convert);
    this.#object = object;
  }

  override keys(): readonly string[] {
    return (this.#present ??= super.keys().filter((key) => this.#object[key] !== null));
  }

  override get(key: CelValue): CelValue | undefined {
    if (typeof key !== 'string') return undefined;
    return super.get(key) ?? (key.includes('__') ? super.get(unescapeName(key)) : undefined) ?? undefined;
  }
}

function unescapeName(name: string): string {
  const word = RESERVED_WORD.exec(name)?.[1];
  return word ?? name.replace(/__(underscores|dot|dash|slash)__/g, (_, escape: string) => ESCAPES[escape] ?? '');
}

function identityOf(schema: Schema): Identity | undefined {
  const type = schema['x-kubernetes-list-type'];
  if (type === 'set') return spell;
  if (type !== 'map') return undefined;
  const keys = schema['x-kubernetes-list-map-keys'] ?? [];
  return (item, meter) =>
    spell(item instanceof CelMap ? CelList.of(keys.map((key) => item.get(key) ?? null)) : item, meter);
}

/** A text that equal values share. */
function spell(value: CelValue, meter: Meter): string {
  meter.charge(1 + textLength(value) * PRICE.character);
  if (typeof value === 'string') return JSON.stringify(value);
  if (value instanceof Buffer) return `b${value.toString('base64')}`;
  if (value instanceof CelObject) return `${value.type}(${value.fingerprint})`;
  if (value instanceof CelList) {
    const items = value.toArray().map((item) => spell(item, meter));
    return `[${(value.identity ? items.sort() : items).join()}]`;
  }
  if (value instanceof CelMap) {
    const entries = value.keys().map((key) => `${spell(key, meter)}:${spell(value.at(key), meter)}`);
    return `{${entries.sort().join()}}`;
  }
  return String(value === null || typeof value === 'boolean' ? value : numberOf(value));
}
