import { canonicalJson, getOwn, isObject, jsonEqual, type Json } from '../apis/meta/json.js';
import type { Schema } from '../apis/meta/schema.js';

/** The fields that identify an item in a list of type map. */
export function mapKeysOf(list: Schema): string[] | undefined {
  return list['x-kubernetes-list-type'] === 'map' ? list['x-kubernetes-list-map-keys'] : undefined;
}

/** An item's values for the list's map keys. */
export function keyFields(item: Json, keys: readonly string[]): Json | undefined {
  return isObject(item) ? Object.fromEntries(keys.map((key) => [key, getOwn(item, key)])) : undefined;
}

/**
 * Correlates items with their old versions, for ratcheting and `oldSelf`. Gives each item's index in `before`: that of
 * an equal item, else of one with the same map keys or `name`, else its own. Only equal items can share an index.
 */
export function pairItems(list: Schema, items: readonly Json[], before: readonly Json[]): (number | undefined)[] {
  const pairs = new Array<number | undefined>(items.length).fill(undefined);
  if (before.length === 0) return pairs;
  const free = new Set(before.keys());

  function pair(index: number, partner: number | undefined): void {
    if (partner !== undefined && free.delete(partner)) pairs[index] = partner;
  }

  function pairByKey(keys: (string | undefined)[], keysBefore: (string | undefined)[]): void {
    const waiting = new Map<string | undefined, number[]>();
    for (const index of [...free].reverse()) {
      const queue = waiting.get(keysBefore[index]);
      if (queue) queue.push(index);
      else waiting.set(keysBefore[index], [index]);
    }
    keys.forEach((key, index) => {
      if (key !== undefined && pairs[index] === undefined) pair(index, waiting.get(key)?.pop());
    });
  }

  items.forEach((item, index) => jsonEqual(item, before[index]) && pair(index, index));
  if (!pairs.includes(undefined)) return pairs;

  const [texts, textsBefore] = [items.map(canonicalJson), before.map(canonicalJson)];
  pairByKey(texts, textsBefore);
  if (!pairs.includes(undefined)) return pairs;

  const originals = new Map(textsBefore.map((text, index) => [text, index]));
  texts.forEach((text, index) => (pairs[index] ??= originals.get(text)));

  const mapKeys = mapKeysOf(list);
  const identify = (item: Json): string | undefined => {
    const identity = mapKeys ? keyFields(item, mapKeys) : isObject(item) ? getOwn(item, 'name') : undefined;
    return identity === undefined ? undefined : canonicalJson(identity);
  };
  pairByKey(items.map(identify), before.map(identify));
  if (!mapKeys) pairs.forEach((partner, index) => partner === undefined && pair(index, index));
  return pairs;
}
