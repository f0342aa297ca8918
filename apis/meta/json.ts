/**
 * JSON values as this server holds them. They are never mutated once shared: a change makes a copy.
 * Keys come from users and may be named like JavaScript's built-ins, so dynamic access goes through `getOwn` and
 * `setOwn`.
 */
export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;

/** An `undefined` member is the same as an absent one. */
export interface JsonObject {
  [key: string]: Json | undefined;
}

const INTEGER = /^-?\d+$/;
let exactNumbersSeen = 0;

/** A number that JavaScript would round or spell differently, such as `9007199254740993` or `1.0`. */
export class ExactNumber {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  get text(): string {
    return this.#text;
  }

  /** Counts the call, by which `stringify` learns that `JSON.stringify` has rounded a number. */
  toJSON(): number {
    exactNumbersSeen++;
    return Number(this.#text);
  }
}

/** The value of a JSON number literal. */
export function numberFrom(text: string): number | ExactNumber {
  const value = Number(text);
  const unsafe = INTEGER.test(text) && !Number.isSafeInteger(value);
  return String(value) === text && !unsafe ? value : new ExactNumber(text);
}

export function isNumber(value: unknown): value is number | ExactNumber {
  return typeof value === 'number' || value instanceof ExactNumber;
}

/** The number as Kubernetes holds it: a `bigint` for an int64 that a double would round, otherwise a double. */
export function numericValue(value: number | ExactNumber): number | bigint {
  if (typeof value === 'number') return value;
  const rounded = Number(value.text);
  if (Number.isSafeInteger(rounded) || !Number.isFinite(rounded) || !INTEGER.test(value.text)) return rounded;
  const exact = BigInt(value.text);
  return BigInt.asIntN(64, exact) === exact ? exact : rounded;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

export function getOwn<T>(object: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return object !== undefined && Object.hasOwn(object, key) ? object[key] : undefined;
}

const HIGHEST_INDEX = 2 ** 32 - 2;

/**
 * V8 keeps a key such as "1000" in an array of more slots than that, so `{"1000":0}` would take 12 KB, and a body full
 * of them gigabytes. Once an object has held the highest index, V8 keeps its numeric keys in a hash table for good.
 */
export function setOwn<T>(object: Record<string, T>, key: string, value: T): void {
  if (mayBeLargeIndex(key) && !Object.hasOwn(object, HIGHEST_INDEX)) {
    object[HIGHEST_INDEX] = value;
    delete object[HIGHEST_INDEX];
  }
  if (key === '__proto__') {
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

function mayBeLargeIndex(key: string): boolean {
  const first = key.charAt(0);
  return first <= '9' && first >= '1' && key.length > 1;
}

/** `{ ...object }` for keys that a user chose. See `setOwn` for what a spread would cost. */
export function copyObject(object: JsonObject): JsonObject {
  const keys = Object.keys(object);
  // Numeric keys come first, in ascending order, and only ten of them have one digit.
  if (!keys.slice(0, 11).some(mayBeLargeIndex)) return { ...object };
  const copy: JsonObject = {};
  for (const key of keys) setOwn(copy, key, object[key]);
  return copy;
}

/** A list that has grown by `push` has room for 17 items at least. Its copy has none to spare. */
export function trimmed(list: Json[]): Json[] {
  return list.length < 16 ? list.slice() : list;
}

/** The members that are not `undefined`. */
export function entriesOf(object: JsonObject): [string, Json][] {
  return Object.entries(object).filter((entry): entry is [string, Json] => entry[1] !== undefined);
}

/** Gives the same array if no item changes. */
export function mapItems(list: Json[], change: (item: Json, index: number) => Json): Json[] {
  const changed = list.map(change);
  return changed.every((item, index) => item === list[index]) ? list : changed;
}

/** Gives the same object if no member changes. A member that changes to `undefined` is removed. */
export function mapMembers(object: JsonObject, change: (member: Json, key: string) => Json | undefined): JsonObject {
  let copy: JsonObject | undefined;
  for (const key of Object.keys(object)) {
    const member = object[key];
    const changed = member === undefined ? member : change(member, key);
    if (changed === member) continue;
    copy ??= copyObject(object);
    if (changed === undefined) delete copy[key];
    else setOwn(copy, key, changed);
  }
  return copy ?? object;
}

/** Deep equality that ignores the order of keys and the spelling of numbers. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  // Loose equality compares a bigint with a double by value.
  if (isNumber(a)) return isNumber(b) && numericValue(a) == numericValue(b);
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => jsonEqual(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  for (const key of Object.keys(a)) if (!jsonEqual(a[key], getOwn(b, key))) return false;
  for (const key of Object.keys(b)) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** The value at a path of object keys. */
export function getPath(value: Json | undefined, path: readonly string[]): Json | undefined {
  let found = value;
  for (const key of path) found = isObject(found) ? getOwn(found, key) : undefined;
  return found;
}

/**
 * A copy with each leaf at its path. Absent or null parents become objects, and a leaf below any other parent is left
 * out. Each object is copied once, however many leaves it gets.
 */
export function withPaths(object: JsonObject, leaves: readonly [path: readonly string[], leaf: Json][]): JsonObject {
  const root = copyObject(object);
  const copies = new Set<Json>([root]);
  const copyAt = (parent: JsonObject | undefined, key: string): JsonObject | undefined => {
    const member = getOwn(parent, key) ?? {};
    if (!parent || !isObject(member)) return undefined;
    const copy = copies.has(member) ? member : copyObject(member);
    copies.add(copy);
    setOwn(parent, key, copy);
    return copy;
  };
  for (const [path, leaf] of leaves) {
    const parent = path.slice(0, -1).reduce(copyAt, root);
    if (parent) setOwn(parent, path.at(-1) ?? '', leaf);
  }
  return root;
}

/** A copy without the values at these paths, and without the parents that held nothing else. */
export function withoutPaths(object: JsonObject, paths: readonly (readonly string[])[]): JsonObject {
  if (paths.length === 0) return object;
  return mapMembers(object, (member, name) => {
    const below = paths.filter((path) => path[0] === name).map((path) => path.slice(1));
    if (below.some(({ length }) => length === 0)) return undefined;
    const inner = isObject(member) ? withoutPaths(member, below) : member;
    return inner !== member && jsonEqual(inner, {}) ? undefined : inner;
  });
}

/** Compact JSON in which every number keeps its spelling. */
export function stringify(value: unknown): string {
  const before = exactNumbersSeen;
  const text = JSON.stringify(value);
  return exactNumbersSeen === before ? text : stringifyExactly(value);
}

function stringifyExactly(value: unknown): string {
  if (value instanceof ExactNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map((item) => stringifyExactly(item ?? null)).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = entriesOf(value).map(([key, member]) => `${JSON.stringify(key)}:${stringifyExactly(member)}`);
  return `{${members.join(',')}}`;
}

/** JSON with sorted keys and one spelling for each number, so that equal values give equal text. */
export function canonicalJson(value: Json): string {
  if (value instanceof ExactNumber && !Number.isFinite(Number(value.text))) return value.text;
  if (isNumber(value)) return String(numericValue(value));
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = entriesOf(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${canonicalJson(member)}`).join()}}`;
}

/** A string as it is, and any other value as JSON: how Kubernetes shows a value in a column or to a field selector. */
export function plainText(value: Json): string {
  return typeof value === 'string' ? value : canonicalJson(value);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** The object at a path. It is empty if anything else is there. */
export function objectAt(value: Json | undefined, ...path: string[]): JsonObject {
  const found = getPath(value, path);
  return isObject(found) ? found : {};
}

/** `undefined` for an empty list, so that the field is left out, as Go's `omitempty` does. */
export function nonEmpty<List extends readonly unknown[]>(list: List | undefined): List | undefined {
  return list?.length ? list : undefined;
}
