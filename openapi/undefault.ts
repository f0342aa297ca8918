import {
  canonicalJson,
  entriesOf,
  getOwn,
  getPath,
  isObject,
  jsonEqual,
  setOwn,
  type Json,
  type JsonObject,
} from '../apis/meta/json.js';
import { memberSchema, type Schema } from '../apis/meta/schema.js';
import { applyDefaults, defaultValue } from './defaults.js';
import { keyFields, mapKeysOf, pairItems } from './list-items.js';
import { containerOf } from './structure.js';

interface SpecChange {
  /** An edit of what `stored` reads as. */
  proposed: JsonObject;
  stored: JsonObject;
  /** The fields that a patch named, as a tree. A null names nothing. For a list, an object names items by index. */
  named?: Json;
}

/** What is known of one prior in the spec. `read` may come from a parent's default, not only from `stored`. */
interface PriorState {
  stored?: Json;
  read?: Json;
  named?: Json;
}

/**
 * What to store for an edit. It reads the same as `proposed`, but leaves out the defaults that were only read and
 * written back, so that they go on following the chart and start no Helm upgrade.
 */
export function withoutReadDefaults(schema: Schema, { proposed, stored, named }: SpecChange): JsonObject {
  const read = applyDefaults(schema, stored);
  const prior = { stored, read, named: named ?? undefined };
  if (prior.named === undefined && jsonEqual(proposed, read)) return stored;
  return reduceMembers(schema, proposed, prior);
}

function reduce(schema: Schema | undefined, proposed: Json, prior: PriorState): Json | undefined {
  const { stored, read, named } = prior;
  if (named === undefined && jsonEqual(proposed, read) && defaultsToSame(schema, stored, proposed)) return stored;
  if (!schema || jsonEqual(proposed, stored)) return proposed;
  // An apply merges a keyed list item by item, so the rest of that list was only read.
  const namesParts = isObject(named) || (Array.isArray(named) && mapKeysOf(schema));
  if (named !== undefined && !namesParts) return proposed;

  const container = containerOf(schema);
  if (container === 'object' && isObject(proposed) && isObject(read)) return reduceObject(schema, proposed, prior);
  return container === 'array' && Array.isArray(proposed) ? reduceItems(schema, proposed, prior) : proposed;
}

function defaultsToSame(schema: Schema | undefined, a: Json | undefined, b: Json): boolean {
  return jsonEqual(defaultValue(schema, a), defaultValue(schema, b));
}

function reduceObject(schema: Schema, proposed: JsonObject, prior: PriorState): Json | undefined {
  const result = reduceMembers(schema, proposed, prior);
  if (isObject(prior.stored) || !hasNoMembers(result)) return result;
  // Nothing is left of an object that was not stored. It stays that way, unless the caller wrote `{}`.
  const wroteEmpty = hasNoMembers(isObject(prior.named) ? prior.named : proposed);
  return !wroteEmpty && defaultsToSame(schema, prior.stored, result) ? prior.stored : result;
}

function reduceMembers(schema: Schema, proposed: JsonObject, parent: PriorState): JsonObject {
  const result: JsonObject = {};
  for (const [key, member] of entriesOf(proposed)) {
    const [stored, read, named] = [parent.stored, parent.read, parent.named].map((value) => getPath(value, [key]));
    const kept = reduce(memberSchema(schema, key), member, { stored, read, named: named ?? undefined });
    if (kept !== undefined) setOwn(result, key, kept);
    // Only a declared property comes back from its default; a map entry that is left out is gone.
    else if (!getOwn(schema.properties, key)) setOwn(result, key, member);
  }
  return result;
}

function reduceItems(schema: Schema, proposed: Json[], { stored, read, named }: PriorState): Json[] {
  const source = stored ?? schema.default;
  if (!Array.isArray(source) || !Array.isArray(read)) return proposed;
  const listMapKey = (item: Json): string =>
    canonicalJson(keyFields(defaultValue(schema.items, item) ?? item, mapKeysOf(schema) ?? []) ?? null);
  const namedByKey = new Map((Array.isArray(named) ? named : []).map((item) => [listMapKey(item), item]));
  const pairs = pairItems(schema, proposed, read);
  return proposed.map((item, index) => {
    const partner = pairs[index];
    if (partner === undefined) return item;
    const namedItem =
      (namedByKey.size > 0 ? namedByKey.get(listMapKey(item)) : getPath(named, [String(index)])) ?? undefined;
    const kept = reduce(schema.items, item, { stored: source[partner], read: read[partner], named: namedItem });
    return kept === undefined ? item : kept;
  });
}

function hasNoMembers(object: JsonObject): boolean {
  return entriesOf(object).length === 0;
}
