/** A null deletes the chart's default in Helm, but asks for the default in a CRD. These functions bridge the two. */
import { memberPath } from '../../apis/meta/field-errors.js';
import { getOwn, isObject, mapItems, mapMembers, type Json, type JsonObject } from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { pairItems } from '../list-items.js';
import { containerOf } from '../structure.js';
import { applyDefaults, defaultValue, hasDefault } from './defaults.js';

const MAX_NAMED = 8;

interface WithoutNulls {
  spec: JsonObject;
  /** The field paths of the nulls that were dropped, sorted. */
  dropped: string[];
}

/** Drops each null that would delete a default, at any depth, unless `stored` already has a null there. */
export function dropNulls(schema: Schema, sent: JsonObject, stored?: JsonObject): WithoutNulls {
  const all = dropNewNulls(schema, sent, undefined);
  // Few specs have such a null, so the comparison with `stored` is made only for those.
  return all.dropped.length > 0 && stored ? dropNewNulls(schema, sent, applyDefaults(schema, stored)) : all;
}

/** The value as a CRD would hold it: a null becomes the field's default, if there is one. */
export function nullsAsDefaults(schema: Schema, value: Json): Json {
  return defaultValue(schema, new NullDropper().value(schema, value, undefined, '')) ?? null;
}

/**
 * A member's schema, with the default that it inherits from its parent's default. Helm merges an object's default key
 * by key, so a null deletes an inherited default as well.
 */
export function memberWithDefault(parent: Schema, key: string): Schema | undefined {
  const member = memberSchema(parent, key);
  const inherited = isObject(parent.default) ? getOwn(parent.default, key) : undefined;
  if (inherited === undefined) return member;
  const own = member?.default;
  return { ...member, default: isObject(inherited) && isObject(own) ? { ...own, ...inherited } : (inherited ?? own) };
}

export function nullWarning(dropped: readonly string[]): string {
  const named = dropped.toSorted().slice(0, MAX_NAMED).join(', ');
  const more = dropped.length > MAX_NAMED ? ` (and ${dropped.length - MAX_NAMED} more)` : '';
  return `spec: ${named} left empty${more}; treated as unset, the chart default applies`;
}

function dropNewNulls(schema: Schema, sent: JsonObject, previous: JsonObject | undefined): WithoutNulls {
  const dropper = new NullDropper();
  return { spec: dropper.members(schema, sent, previous, ''), dropped: dropper.dropped.sort() };
}

class NullDropper {
  readonly dropped: string[] = [];

  /** `undefined` if the value itself is dropped. */
  value(schema: Schema, value: Json, previous: Json | undefined, path: string): Json | undefined {
    if (value === null) {
      if (previous === null || schema.nullable || !hasDefault(schema)) return null;
      this.dropped.push(path);
      return undefined;
    }
    // A free-form value has no type, but its default may have keys.
    const container = containerOf(schema) ?? 'object';
    if (container === 'array' && Array.isArray(value)) return this.#items(schema, value, previous, path);
    return container === 'object' && isObject(value) ? this.members(schema, value, previous, path) : value;
  }

  members(schema: Schema, object: JsonObject, previous: Json | undefined, path: string): JsonObject {
    const before = isObject(previous) ? previous : undefined;
    return mapMembers(object, (member, key) => {
      const node = typeof member === 'object' ? memberWithDefault(schema, key) : undefined;
      if (!node) return member;
      const kept = this.value(node, member, getOwn(before, key), memberPath(path, key));
      // Defaulting restores a dropped property only from its own default. Any other default has to be stored.
      return kept !== undefined || hasDefault(getOwn(schema.properties, key)) ? kept : node.default;
    });
  }

  #items(schema: Schema, list: Json[], previous: Json | undefined, path: string): Json[] {
    const { items } = schema;
    if (!items) return list;
    const before = Array.isArray(previous) ? previous : [];
    const pairs = pairItems(schema, list, before);
    return mapItems(list, (item, index) => {
      const kept = this.value(items, item, before[pairs[index] ?? -1], `${path}[${index}]`);
      return kept === undefined ? (items.default ?? null) : kept;
    });
  }
}
