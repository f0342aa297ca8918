import { canonicalJson, getOwn, isObject, jsonEqual, type Json } from '../apis/meta/json.js';
import type { Schema } from '../apis/meta/schema.js';

/** The fields that identify an item in a list of type map. */
export function mapKeysOf(list: Schema): string[] | undefined {
  return list['x-kubernetes-list-type'] === 'map' ? list['x-kubernetes-list-map-keys'] : undefined;
}

/** Those fields of an item. */
export function keyFields(item: Json, keys: readonly string[]): Json | undefined {
  return isObject(item) ? Object.fromEntries(keys.map((key) => [key, getOwn(item, key)])) : undefined;
}

/**
 * For each item, the index of the one in `before` that it continues: an equal item wherever it stood, else the one
 * with its keys or its name, else the one in its place. Only copies of an equal item share an index.
 */
export function pairItems(list: Schema, items: readonly Json[], before: readonly Json[]): (number | undefined)[] {
  const pairs = new Array<number | undefined>(items.length).fill(undefined);
  if (before.length === 0) return pairs;
  const free = new Set(before.keys());

  function pair(index: number, partner: number | undefined): void {
    if (partner !== undefined && free.delete(partner)) pairs[index] = partner;
  }

  function pairByLabel(labels: (string | undefined)[], labelsBefore: (string | undefined)[]): void {
    const waiting = new Map<string | undefined, number[]>();
    for (const index of [...free].reverse()) {
      const queue = waiting.get(labelsBefore[index]);
      if (queue) queue.push(index);
      else waiting.set(labelsBefore[index], [index]);
    }
    labels.forEach((label, index) => {
      if (label !== undefined && pairs[index] === undefined) pair(index, waiting.get(label)?.pop());
    });
  }

  items.forEach((item, index) => jsonEqual(item, before[index]) && pair(index, index));
  if (!pairs.includes(undefined)) return pairs;

  const [prints, printsBefore] = [items.map(canonicalJson), before.map(canonicalJson)];
  pairByLabel(prints, printsBefore);
  if (!pairs.includes(undefined)) return pairs;

  const originals = new Map(printsBefore.map((print, index) => [print, index]));
  prints.forEach((print, index) => (pairs[index] ??= originals.get(print)));

  const mapKeys = mapKeysOf(list);
  const identify = (item: Json): string | undefined => {
    const identity = mapKeys ? keyFields(item, mapKeys) : isObject(item) ? getOwn(item, 'name') : undefined;
    return identity === undefined ? undefined : canonicalJson(identity);
  };
  pairByLabel(items.map(identify), before.map(identify));
  if (!mapKeys) pairs.forEach((partner, index) => partner === undefined && pair(index, index));
  return pairs;
}
