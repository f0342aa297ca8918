import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { jsonEqual, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { isSet, readsTheSame, valueAt, withValues } from './fields.js';
import { isUnset, type DefaultedKind } from './kind-defaults.js';
import { listedPaths } from './record.js';

export interface SpecEdit {
  proposed: JsonObject;
  stored: JsonObject;
  /** The paths, within the spec, that a JSON patch removed by name. */
  removed: readonly (readonly string[])[];
  /** The spec of a server-side apply. */
  applied?: JsonObject;
  /** The paths at which the edit repeats the schema default that the platform default replaced at create. */
  ignored: readonly string[];
  /** The paths to which a refresh has given today's value, or from which it has removed a withdrawn one. */
  refreshed: readonly string[];
}

/**
 * Platform defaults choose machine images, so one that an edit leaves out, or sets to null, is put back. Only another
 * value, or a JSON patch's `remove` of that very field, makes the field the caller's.
 */
export function keepPlatformDefaults(
  schema: Schema,
  edit: SpecEdit,
  paths: readonly string[],
): { spec: JsonObject; paths: string[]; errors: FieldError[] } {
  const values = new Map<string, Json>();
  const kept = edit.refreshed.filter((path) => isSet(valueAt(edit.proposed, path)));
  for (const path of paths.filter((one) => !edit.refreshed.includes(one))) {
    const stored = valueAt(edit.stored, path);
    // An apply's own value counts. Merged with the platform's value, an empty one could never opt out.
    const wanted = valueAt(edit.applied, path) ?? valueAt(edit.proposed, path);
    const isRemoved = wanted === undefined && edit.removed.some((one) => jsonEqual(one, path.split('.')));
    if (!isSet(stored) || isRemoved) continue;
    const value = edit.ignored.includes(path) ? stored : (wanted ?? stored);
    values.set(path, value);
    if (readsTheSame(schema, path, value, stored)) kept.push(path);
  }
  const spec = values.size ? withValues(edit.proposed, values) : edit.proposed;
  const errors = [...values.keys()]
    .filter((path) => !isSet(valueAt(spec, path)))
    .map((path) => field.forbidden(`spec.${path}`, 'is a platform default, so its parent must stay an object'));
  return { spec, paths: kept.sort(), errors };
}

/**
 * A rule with `overSchemaDefault` replaces, at create, a value that equals the schema's default. When the same manifest
 * or form is sent again, that value must not replace the platform's. Returns the paths at which that would happen.
 */
export function repeatedSchemaDefaults(
  { schema, defaultRules }: DefaultedKind,
  sent: JsonObject | undefined,
  stored: KubeObject,
): string[] {
  const repeated = defaultRules.filter((rule) => {
    const value = valueAt(sent, rule.name);
    const replaces = isSet(value) && !jsonEqual(value, valueAt(stored['spec'], rule.name));
    return replaces && listedPaths(stored['status']).includes(rule.name) && isUnset(rule, schema, sent);
  });
  return repeated.map(({ name }) => name);
}
