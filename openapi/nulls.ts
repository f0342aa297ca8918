import { getOwn, isObject, setOwn, type JsonObject } from '../apis/json.js';
import type { Schema } from '../apis/schema.js';
import { hasDefault } from './defaults.js';

const MAX_NAMED = 8;

/**
 * Helm reads a null as "delete the chart's default", which fails the render of a required field. So the nulls of
 * required fields that have a default are removed. `removed` has their dotted paths, sorted.
 */
export function normalizeNulls(schema: Schema, spec: JsonObject): { spec: JsonObject; removed: string[] } {
  const removed: string[] = [];
  return { spec: withoutNulls(schema, spec, '', removed), removed: removed.sort() };
}

function withoutNulls(schema: Schema, object: JsonObject, prefix: string, removed: string[]): JsonObject {
  let copy: JsonObject | undefined;
  for (const [key, property] of Object.entries(schema.properties ?? {})) {
    const member = getOwn(object, key);
    if (member === null && schema.required?.includes(key) && hasDefault(property) && !property.nullable) {
      delete (copy ??= { ...object })[key];
      removed.push(prefix + key);
    } else if (isObject(member)) {
      const cleaned = withoutNulls(property, member, `${prefix}${key}.`, removed);
      if (cleaned !== member) setOwn((copy ??= { ...object }), key, cleaned);
    }
  }
  return copy ?? object;
}

export function nullWarning(removed: readonly string[]): string {
  const named = removed.toSorted().slice(0, MAX_NAMED).join(', ');
  const more = removed.length > MAX_NAMED ? ` (and ${removed.length - MAX_NAMED} more)` : '';
  return `spec: ${named} left empty${more}; treated as unset, the chart default applies`;
}
