import { parseTimestamp } from '../../apis/cel/library/time.js';
import { PRICE, type Meter } from '../../apis/cel/runtime/cost.js';
import { CelError, quoted } from '../../apis/cel/runtime/errors.js';
import { jsonList, JsonMap, toCel } from '../../apis/cel/runtime/json-values.js';
import {
  CelList,
  CelMap,
  CelObject,
  Duration,
  numberOf,
  textLength,
  type CelValue,
  type ItemKey,
} from '../../apis/cel/runtime/values.js';
import { parseDuration, SECOND } from '../../apis/meta/duration.js';
import { isNumber, isObject, numericValue, type Json } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { nullsAsDefaults } from '../defaulting/nulls.js';
import { policyView } from '../defaulting/policy-view.js';
import { mapKeysOf } from '../list-items.js';

const RESERVED_WORD =
  /^__(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)__$/;
const NAME_ESCAPES: Record<string, string> = { underscores: '__', dot: '.', dash: '-', slash: '/' };

const DURATION_TERM = /(?<!\d)(\d{1,19})\s*([a-zµ]+)/gi;
const UNIT_WORDS: [RegExp, bigint][] = [
  [/^(ns$|nano)/i, 1n],
  [/^([uµ]s$|micro)/i, 1000n],
  [/^(ms$|milli)/i, 1_000_000n],
  [/^(s$|sec)/i, SECOND],
  [/^(m$|min)/i, 60n * SECOND],
  [/^(hr?$|hour)/i, 3600n * SECOND],
  [/^(d$|day)/i, 86_400n * SECOND],
  [/^(wk?$|week)/i, 604_800n * SECOND],
];

const FORMAT_PARSERS = new Map<string | undefined, (text: string) => CelValue | undefined>([
  ['date-time', (text) => parseTimestamp(text.toUpperCase())],
  ['date', (text) => parseTimestamp(`${text}T00:00:00Z`)],
  ['duration', parseLooseDuration],
  ['byte', (text) => Buffer.from(text, 'base64')],
]);

/** One value as the rules of its schema node see it. Each view is built when a rule first needs it, and then shared. */
export class CelViews {
  readonly schema: Schema;
  readonly json: Json;
  #defaulted?: Json;
  #withNulls?: CelValue;
  #withDefaults?: CelValue;

  constructor(schema: Schema, json: Json) {
    this.schema = schema;
    this.json = json;
  }

  /** Whether the value holds a null where the schema has a default. */
  get hidesDefaults(): boolean {
    return this.#defaultedJson !== this.json;
  }

  get withNulls(): CelValue {
    return (this.#withNulls ??= typedValue(this.schema, policyView(this.schema, this.json)));
  }

  /** With the default in place of each such null. */
  get withDefaults(): CelValue {
    return (this.#withDefaults ??= typedValue(this.schema, policyView(this.schema, this.#defaultedJson)));
  }

  get #defaultedJson(): Json {
    return (this.#defaulted ??= nullsAsDefaults(this.schema, this.json));
  }
}

/** Converts JSON to CEL with the types that the schema gives. Members are converted when they are first read. */
function typedValue(schema: Schema | undefined, value: Json): CelValue {
  if (!schema) return toCel(value);
  if (typeof value === 'string') return formatted(schema.format, value);
  if (Array.isArray(value)) return jsonList(value, (item) => typedValue(schema.items, item), itemKeyOf(schema));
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
  const parse = FORMAT_PARSERS.get(format);
  const value = parse ? parse(text) : text;
  if (value === undefined) throw new CelError(`Invalid ${format} formatted string ${quoted(text)}`);
  return value;
}

/** The format `duration` takes Go's spelling, and also words and longer units, such as `1 week 3d`. */
function parseLooseDuration(text: string): Duration | undefined {
  try {
    return new Duration(parseDuration(text));
  } catch {
    const terms = [...text.matchAll(DURATION_TERM)].flatMap(([, count = '', word = '']) =>
      UNIT_WORDS.filter(([name]) => name.test(word)).map(([, unit]) => BigInt(count) * unit),
    );
    return terms.length > 0 ? new Duration(terms.reduce((sum, term) => sum + term)) : undefined;
  }
}

/** An object with declared properties. As in Kubernetes, rules write `a-b` as `a__dash__b`, and a null is absent. */
class Struct extends JsonMap {
  #present: string[] | undefined;

  override keys(): readonly string[] {
    return (this.#present ??= super.keys().filter((key) => this.object[key] !== null));
  }

  override get(key: CelValue): CelValue | undefined {
    if (typeof key !== 'string') return undefined;
    return super.get(key) ?? (key.includes('__') ? super.get(unescapeName(key)) : undefined) ?? undefined;
  }
}

/** The property that a name in a rule stands for. */
export function unescapeName(name: string): string {
  const word = RESERVED_WORD.exec(name)?.[1];
  return word ?? name.replace(/__(underscores|dot|dash|slash)__/g, (_, escape: string) => NAME_ESCAPES[escape] ?? '');
}

/** How a rule writes the name of a property. */
export function escapeName(key: string): string {
  if (RESERVED_WORD.test(`__${key}__`)) return `__${key}__`;
  return Object.entries(NAME_ESCAPES).reduce((name, [word, text]) => name.replaceAll(text, `__${word}__`), key);
}

/** Whether a rule sees a string of this format as something else, such as a timestamp. */
export function isParsedFormat(format: string | undefined): boolean {
  return FORMAT_PARSERS.has(format);
}

function itemKeyOf(schema: Schema): ItemKey | undefined {
  const keys = mapKeysOf(schema);
  if (!keys) return schema['x-kubernetes-list-type'] === 'set' ? canonicalText : undefined;
  return (item, meter) =>
    canonicalText(item instanceof CelMap ? CelList.of(keys.map((key) => item.get(key) ?? null)) : item, meter);
}

/** A text that equal values share. */
function canonicalText(value: CelValue, meter: Meter): string {
  meter.charge(1 + textLength(value) * PRICE.character);
  if (typeof value === 'string') return JSON.stringify(value);
  if (value instanceof Buffer) return `b${value.toString('base64')}`;
  if (value instanceof CelObject) return `${value.type}(${value.fingerprint})`;
  if (value instanceof CelList) {
    const items = value.toArray().map((item) => canonicalText(item, meter));
    return `[${(value.itemKey ? items.sort() : items).join()}]`;
  }
  if (value instanceof CelMap) {
    const entries = value.keys().map((key) => `${canonicalText(key, meter)}:${canonicalText(value.at(key), meter)}`);
    return `{${entries.sort().join()}}`;
  }
  return String(value === null || typeof value === 'boolean' ? value : numberOf(value));
}
