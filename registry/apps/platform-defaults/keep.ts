import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { jsonEqual, type JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import { isSet, readsTheSame, valueAt, withValue } from './fields.js';

export interface SpecEdit {
  proposed: JsonObject;
  stored: JsonObject;
  /** The paths, within the spec, that a JSON patch removed by name. */
  removed: readonly (readonly string[])[];
  /** The spec of a server-side apply. */
  applied?: JsonObject;
  /** The paths at which the edit repeats the schema default that the platform default replaced at create. */
  ignored: readonly string[];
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
  let spec = edit.proposed;
  const kept: string[] = [];
  const errors: FieldError[] = [];
  for (const path of paths) {
    const stored = valueAt(edit.stored, path);
    // An apply's own value counts. Merged with the platform's value, an empty one could never opt out.
    const wanted = valueAt(edit.applied, path) ?? valueAt(spec, path);
    const isRemoved = wanted === undefined && edit.removed.some((one) => jsonEqual(one, path.split('.')));
    if (!isSet(stored) || isRemoved) continue;
    const value = edit.ignored.includes(path) ? stored : (wanted ?? stored);
    const next = value === valueAt(spec, path) ? spec : withValue(spec, path, value);
    if (next) spec = next;
    else errors.push(field.forbidden(`spec.${path}`, 'is a platform default, so its parent must stay an object'));
    if (readsTheSame(schema, path, value, stored)) kept.push(path);
  }
  return { spec, paths: kept, errors };
}
