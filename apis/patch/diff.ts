import { entriesOf, getOwn, isObject, jsonEqual, type Json } from '../meta/json.js';

/** A place at which two values differ. One side is `undefined` if it lacks that key. */
export interface Difference {
  path: string[];
  before?: Json;
  after?: Json;
}

/** Looks into objects, and takes each list as one value. It is lazy, so a caller can stop after as many as it needs. */
export function* differences(
  before: Json | undefined,
  after: Json | undefined,
  path: string[] = [],
): Generator<Difference> {
  if (before === after) return;
  if (!isObject(before) || !isObject(after)) {
    if (!jsonEqual(before, after)) yield { path, before, after };
    return;
  }
  const keys = new Set([...entriesOf(before), ...entriesOf(after)].map(([key]) => key));
  for (const key of [...keys].sort()) {
    const [old, next] = [getOwn(before, key), getOwn(after, key)];
    if (old !== next) yield* differences(old, next, [...path, key]);
  }
}
