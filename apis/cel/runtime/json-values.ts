import { ExactNumber, getOwn, isNumber, numericValue, type Json, type JsonObject } from '../../meta/json.js';
import { CelList, CelMap, type CelValue, type ItemKey } from './values.js';

/**
 * A JSON value as CEL sees it, in constant time: members are converted when they are read, and once.
 * A number that is written as an integer and fits 64 bits is an `int`. `undefined` is `null`.
 */
export function toCel(json: Json | undefined): CelValue {
  if (json === undefined || json === null) return null;
  if (typeof json === 'string' || typeof json === 'boolean') return json;
  if (isNumber(json)) return numberToCel(json);
  return Array.isArray(json) ? jsonList(json, toCel) : new JsonMap(json, toCel);
}

function numberToCel(json: number | ExactNumber): bigint | number {
  const value = numericValue(json);
  const writtenAsDouble = json instanceof ExactNumber && /[.eE]/.test(json.text);
  return Number.isSafeInteger(value) && !writtenAsDouble ? BigInt(value) : value;
}

export function jsonList(items: readonly Json[], convert: (item: Json) => CelValue, itemKey?: ItemKey): CelList {
  let converted: (CelValue | undefined)[] | undefined;
  const at = (index: number): CelValue =>
    ((converted ??= new Array<CelValue | undefined>(items.length))[index] ??= convert(items[index] ?? null));
  return new CelList(items.length, at, itemKey);
}

export class JsonMap extends CelMap {
  protected readonly object: JsonObject;
  readonly #convert: (member: Json, key: string) => CelValue;
  #converted: Map<string, CelValue> | undefined;
  #keys: string[] | undefined;

  constructor(object: JsonObject, convert: (member: Json, key: string) => CelValue) {
    super();
    this.object = object;
    this.#convert = convert;
  }

  keys(): readonly string[] {
    return (this.#keys ??= Object.keys(this.object).filter((key) => this.object[key] !== undefined));
  }

  get(key: CelValue): CelValue | undefined {
    if (typeof key !== 'string') return undefined;
    const known = this.#converted?.get(key);
    if (known !== undefined) return known;
    const member = getOwn(this.object, key);
    if (member === undefined) return undefined;
    const value = this.#convert(member, key);
    if (typeof member === 'object' || typeof value === 'object') (this.#converted ??= new Map()).set(key, value);
    return value;
  }
}
