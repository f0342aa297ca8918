/**
 * V8 keeps a key such as "1000" in an array of more slots than that, so `{"1000":0}` takes 12 KB, and a body full of
 * them takes gigabytes. Once an object has held the highest index, V8 keeps its numeric keys in a hash table for good.
 * `JSON.parse` needs no such help, but assignment and spreading do.
 */
import { setOwn, type Json, type JsonObject } from '../meta/json.js';

const HIGHEST_INDEX = 2 ** 32 - 2;

/** `setOwn` for a key that a user chose. */
export function setCompactly(object: JsonObject, key: string, value: Json | undefined): void {
  if (mayBeLargeIndex(key) && !Object.hasOwn(object, HIGHEST_INDEX)) {
    object[HIGHEST_INDEX] = null;
    delete object[HIGHEST_INDEX];
  }
  setOwn(object, key, value);
}

/** `{ ...object }` for keys that a user chose. */
export function copyCompactly(object: JsonObject): JsonObject {
  const copy: JsonObject = {};
  for (const key of Object.keys(object)) setCompactly(copy, key, object[key]);
  return copy;
}

/** A list that has grown by `push` has room for 17 items at least. Its copy has none to spare. */
export function trimmed(list: Json[]): Json[] {
  return list.length < 16 ? list.slice() : list;
}

function mayBeLargeIndex(key: string): boolean {
  const first = key.charAt(0);
  return first <= '9' && first >= '1' && key.length > 1;
}
