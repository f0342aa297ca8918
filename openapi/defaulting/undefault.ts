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
} from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { keyFields, mapKeysOf, pairItems } from '../list-items.js';
import { containerOf } from '../structure.js';
import { applyDefaults, defaultValue } from './defaults.js';

interface SpecChange {
  /** The new spec, which the caller made from a read of `stored` with its defaults. */
  proposed: JsonObject;
  stored: JsonObject;
  /** The fields that a patch set explicitly, as a tree. A null sets nothing. List items may be keyed by index. */
  named?: Json;
}

/** One field: as stored, as a read showed it (perhaps from a parent's default), and as a patch named it. */
interface PriorState {
  stored?: Json;
  read?: Json;
  named?: Json;
}

/**
 * The spec to store. With defaults applied it equals `proposed`, but it omits the defaults that the caller only read
 * and sent back. Those fields go on following the chart's defaults, and the write starts no Helm upgrade.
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
  // An apply names only some items of a list of type map. The other items may still hold unwanted defaults.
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
  // The object held only defaults and was not stored before. It stays unstored, unless the caller wrote `{}`.
  const wroteEmpty = hasNoMembers(isObject(prior.named) ? prior.named : proposed);
  return !wroteEmpty && defaultsToSame(schema, prior.stored, result) ? prior.stored : result;
}

function reduceMembers(schema: Schema, proposed: JsonObject, parent: PriorState): JsonObject {
  const result: JsonObject = {};
  for (const [key, member] of entriesOf(proposed)) {
    const [stored, read, named] = [parent.stored, parent.read, parent.named].map((value) => getPath(value, [key]));
    const kept = reduce(memberSchema(schema, key), member, { stored, read, named: named ?? undefined });
    if (kept !== undefined) setOwn(result, key, kept);
    // Defaulting restores only declared properties, so a map entry has to be stored.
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
