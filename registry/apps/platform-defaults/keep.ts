import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, isObject, jsonEqual, withPath, type JsonObject } from '../../../apis/meta/json.js';
import type { Filled } from './fill.js';
import { isSet } from './record.js';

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
  edit: SpecEdit,
  paths: readonly string[],
): Filled & { spec: JsonObject; errors: FieldError[] } {
  let spec = edit.proposed;
  const kept: string[] = [];
  const errors: FieldError[] = [];
  for (const name of paths) {
    const path = name.split('.');
    const stored = getPath(edit.stored, path);
    // An apply's own value counts. Merged with the platform's value, an empty one could never opt out.
    const wanted = getPath(edit.applied, path) ?? getPath(spec, path);
    if (!isSet(stored) || (wanted === undefined && edit.removed.some((one) => jsonEqual(one, path)))) continue;
    const value = edit.ignored.includes(name) ? stored : (wanted ?? stored);
    const next = withPath(spec, path, value);
    if (isObject(next)) spec = next;
    else errors.push(field.forbidden(`spec.${name}`, 'is a platform default, so its parent must stay an object'));
    if (jsonEqual(value, stored)) kept.push(name);
  }
  return { spec, paths: kept, errors };
}
