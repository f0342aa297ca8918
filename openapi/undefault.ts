import { entriesOf, getOwn, isObject, jsonEqual, setOwn, type Json, type JsonObject } from '../apis/meta/json.js';
import { memberSchema, type Schema } from '../apis/meta/schema.js';
import { applyDefaults, defaultValue } from './defaults.js';
import { fingerprint, keyFields, mapKeysOf, pairItems } from './list-items.js';
import { containerOf } from './structure.js';

export interface Edit {
  /** An edit of what `stored` reads as. */
  proposed: JsonObject;
  stored: JsonObject;
  /** The fields that a patch named, as a tree. A null names nothing. For a list, an object names items by index. */
  named?: Json;
}

/** What is known of one place in the spec. `read` may come from a parent's default, not only from `stored`. */
interface Place {
  stored?: Json;
  read?: Json;
  named?: Json;
}

/**
 * What to store for an edit. It reads the same as `proposed`, but leaves out the defaults that were only read and
 * written back, so that they go on following the chart and start no Helm upgrade.
 */
export function withoutReadDefaults(schema: Schema, { proposed, stored, named }: Edit): JsonObject {
  const read = applyDefaults(schema, stored);
  const place = { stored, read, named: named ?? undefined };
  if (place.named === undefined && jsonEqual(proposed, read)) return stored;
  return reduceMembers(schema, proposed, place);
}

function reduce(schema: Schema | undefined, proposed: Json, place: Place): Json | undefined {
  const { stored, read, named } = place;
  if (named === undefined && jsonEqual(proposed, read) && readsAlike(schema, stored, proposed)) return stored;
  if (!schema || jsonEqual(proposed, stored)) return proposed;
  // An apply merges a keyed list item by item, so the rest of that list was only read.
  const namesParts = isObject(named) || (Array.isArray(named) && mapKeysOf(schema));
  if (named !== undefined && !namesParts) return proposed;

  const container = containerOf(schema);
  if (container === 'object' && isObject(proposed) && isObject(read)) return reduceObject(schema, proposed, place);
  if (container === 'array' && Array.isArray(proposed) && Array.isArray(read)) {
    return reduceItems(schema, proposed, read, stored ?? schema.default, named);
  }
  return proposed;
}

function readsAlike(schema: Schema | undefined, a: Json | undefined, b: Json): boolean {
  return jsonEqual(defaultValue(schema, a), defaultValue(schema, b));
}

function reduceObject(schema: Schema, proposed: JsonObject, place: Place): Json | undefined {
  const result = reduceMembers(schema, proposed, place);
  if (isObject(place.stored) || !isEmpty(result)) return result;
  // Nothing is left of an object that was not stored. It stays that way, unless the caller wrote `{}`.
  const wroteEmpty = isEmpty(isObject(place.named) ? place.named : proposed);
  return !wroteEmpty && readsAlike(schema, place.stored, result) ? place.stored : result;
}

function reduceMembers(schema: Schema, proposed: JsonObject, { stored, read, named }: Place): JsonObject {
  const result: JsonObject = {};
  for (const [key, member] of entriesOf(proposed)) {
    const place = { stored: at(stored, key), read: at(read, key), named: at(named, key) ?? undefined };
    const kept = reduce(memberSchema(schema, key), member, place);
    if (kept !== undefined) setOwn(result, key, kept);
    // Only a declared property comes back from its default; a map entry that is left out is gone.
    else if (!getOwn(schema.properties, key)) setOwn(result, key, member);
  }
  return result;
}

function reduceItems(
  schema: Schema,
  proposed: Json[],
  read: Json[],
  source: Json | undefined,
  named: Json | undefined,
): Json[] {
  if (!Array.isArray(source)) return proposed;
  const keyOf = (item: Json): string =>
    fingerprint(keyFields(defaultValue(schema.items, item) ?? item, mapKeysOf(schema) ?? []) ?? null);
  const namedByKey = new Map((Array.isArray(named) ? named : []).map((item) => [keyOf(item), item]));
  const pairs = pairItems(schema, proposed, read);
  return proposed.map((item, index) => {
    const partner = pairs[index];
    if (partner === undefined) return item;
    const namedItem = (namedByKey.size > 0 ? namedByKey.get(keyOf(item)) : at(named, String(index))) ?? undefined;
    const kept = reduce(schema.items, item, { stored: source[partner], read: read[partner], named: namedItem });
    return kept === undefined ? item : kept;
  });
}

function at(value: Json | undefined, key: string): Json | undefined {
  return isObject(value) ? getOwn(value, key) : undefined;
}

function isEmpty(object: JsonObject): boolean {
  return entriesOf(object).length === 0;
}
