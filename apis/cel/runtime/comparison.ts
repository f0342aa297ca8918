import { PRICE, type Meter } from './cost.js';
import { noSuchOverload } from './errors.js';
import {
  CelList,
  CelMap,
  CelObject,
  Duration,
  numberOf,
  Optional,
  textLength,
  Timestamp,
  type CelValue,
  type ItemKey,
} from './values.js';

/** CEL's `==`: values of different types are unequal, except that numbers compare by value. */
export function equals(a: CelValue, b: CelValue, meter: Meter): boolean {
  meter.charge(PRICE.item + Math.min(textLength(a), textLength(b)) * PRICE.scannedCharacter);
  if (typeof a === 'string' || typeof a === 'boolean' || a === null) return a === b;
  if (typeof a === 'bigint' && typeof b === 'bigint') return a === b;
  if (a instanceof CelList) return b instanceof CelList && listsEqual(a, b, meter);
  if (a instanceof CelMap) return b instanceof CelMap && mapsEqual(a, b, meter);
  if (a instanceof CelObject) return b instanceof CelObject && objectsEqual(a, b, meter);
  if (a instanceof Buffer) return b instanceof Buffer && a.equals(b);
  return compareNumbers(a, b) === 0;
}

function listsEqual(a: CelList, b: CelList, meter: Meter): boolean {
  if (a.size !== b.size) return false;
  if (a.itemKey) return sameItems(a, b, a.itemKey, meter);
  for (let index = 0; index < a.size; index++) if (!equals(a.at(index), b.at(index), meter)) return false;
  return true;
}

function sameItems(a: CelList, b: CelList, itemKey: ItemKey, meter: Meter): boolean {
  meter.charge(a.size * PRICE.item);
  const unmatched = new Map<string, CelValue[]>();
  for (const item of a.toArray().reverse()) {
    const key = itemKey(item, meter);
    const sameKey = unmatched.get(key);
    if (sameKey) sameKey.push(item);
    else unmatched.set(key, [item]);
  }
  return b.toArray().every((item) => {
    const partner = unmatched.get(itemKey(item, meter))?.pop();
    return partner !== undefined && equals(partner, item, meter);
  });
}

function mapsEqual(a: CelMap, b: CelMap, meter: Meter): boolean {
  if (a.keys().length !== b.keys().length) return false;
  return a.keys().every((key) => {
    meter.charge(PRICE.item + textLength(key) * PRICE.scannedCharacter);
    const other = b.get(key);
    return other !== undefined && equals(a.at(key), other, meter);
  });
}

function objectsEqual(a: CelObject, b: CelObject, meter: Meter): boolean {
  if (a instanceof Optional && b instanceof Optional) {
    return a.value === undefined || b.value === undefined ? a.value === b.value : equals(a.value, b.value, meter);
  }
  if (a.type !== b.type) return false;
  return a.fingerprint === undefined ? a.equals(b) : equals(a.fingerprint, b.fingerprint ?? null, meter);
}

export function includes(list: CelList, value: CelValue, meter: Meter): boolean {
  for (let index = 0; index < list.size; index++) if (equals(value, list.at(index), meter)) return true;
  return false;
}

/** -1, 0 or 1; NaN if either is NaN. Throws for values that have no order. */
export function compare(a: CelValue, b: CelValue, meter: Meter): number {
  meter.charge(PRICE.item + Math.min(textLength(a), textLength(b)) * PRICE.character);
  if (typeof a === 'string' && typeof b === 'string') return compareStrings(a, b);
  if (typeof a === 'boolean' && typeof b === 'boolean') return Number(a) - Number(b);
  if (a instanceof Buffer && b instanceof Buffer) return a.compare(b);
  if ((a instanceof Timestamp && b instanceof Timestamp) || (a instanceof Duration && b instanceof Duration)) {
    return order(a.nanoseconds, b.nanoseconds);
  }
  const result = compareNumbers(a, b);
  if (result === undefined) throw noSuchOverload();
  return result;
}

function compareNumbers(a: CelValue, b: CelValue): number | undefined {
  const x = numberOf(a);
  const y = numberOf(b);
  if (x === undefined || y === undefined) return undefined;
  // Kubernetes rounds an integer to compare it with a double.
  return typeof x === typeof y ? order(x, y) : order(Number(x), Number(y));
}

export function order<T extends bigint | number | string>(a: T, b: T): number {
  if (a === b) return 0;
  if (a < b) return -1;
  return a > b ? 1 : NaN;
}

/** By code point: JavaScript's own order puts U+10000 before U+FFFF. */
export function compareStrings(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return order(a.codePointAt(index) ?? -1, b.codePointAt(index) ?? -1);
}
