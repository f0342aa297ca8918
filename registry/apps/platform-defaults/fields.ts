/** Questions about one field of a spec, which is named by its dotted path, as in `status.platformDefaults`. */
import type { FieldError } from '../../../apis/meta/field-errors.js';
import {
  getPath,
  isObject,
  jsonEqual,
  withoutPaths,
  withPaths,
  type Json,
  type JsonObject,
} from '../../../apis/meta/json.js';
import { schemaAt, type Schema } from '../../../apis/meta/schema.js';
import { applyDefaults, defaultValue } from '../../../openapi/defaulting/defaults.js';

/** The field's path from the root of the application. */
export function objectPath(path: string): string[] {
  return ['spec', ...path.split('.')];
}

export function valueAt(spec: Json | undefined, path: string): Json | undefined {
  return getPath(spec, path.split('.'));
}

/** Sets each field, except one with a parent that is no object. */
export function withValues(spec: JsonObject | undefined, values: Iterable<[path: string, value: Json]>): JsonObject {
  return withPaths(
    spec ?? {},
    Array.from(values, ([path, value]) => [path.split('.'), value]),
  );
}

export function withoutValues(spec: JsonObject | undefined, paths: readonly string[]): JsonObject {
  return withoutPaths(
    spec ?? {},
    paths.map((path) => path.split('.')),
  );
}

export function isSet(value: Json | undefined): value is NonNullable<Json> {
  return value !== undefined && value !== null;
}

export function isEmptyValue(value: Json | undefined): boolean {
  return value === '' || ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0);
}

/** Whether both values are set, and a read shows them alike. A read adds schema defaults inside a list or a map. */
export function readsTheSame(schema: Schema, path: string, a: Json | undefined, b: Json | undefined): boolean {
  const own = schemaAt(schema, path.split('.'));
  return isSet(a) && isSet(b) && jsonEqual(defaultValue(own, a), defaultValue(own, b));
}

/** Whether the field holds its own default, or the one that its parent's default gives it. */
export function isSchemaDefault(schema: Schema, spec: JsonObject | undefined, path: string): boolean {
  const defaults = [valueAt(applyDefaults(schema, undefined), path), schemaAt(schema, path.split('.'))?.default];
  return defaults.some((fallback) => readsTheSame(schema, path, valueAt(spec, path), fallback));
}

/** Those of the paths that have an error at or below them. */
export function invalidPaths(paths: readonly string[], errors: readonly FieldError[]): string[] {
  const isWithin = (field: string, path: string): boolean =>
    field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`);
  return paths.filter((path) => errors.some(({ field }) => isWithin(field, `spec.${path}`)));
}

export function sortedSet(paths: readonly string[]): string[] {
  return [...new Set(paths)].sort();
}
