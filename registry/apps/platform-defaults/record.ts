import type { HelmRelease } from '../../../apis/helm/types.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, type Json } from '../../../apis/meta/json.js';
import { readRecord, RECORD_PREFIX } from '../../backing/records.js';
import { isSet, sortedSet, valueAt } from './fields.js';
import type { DefaultRule } from './rules.js';

/** A JSON list of the dotted paths that hold platform defaults. */
export const PLATFORM_DEFAULTS_RECORD = `${RECORD_PREFIX}platform-defaults`;

/** The most paths that application-defaults.yaml gives a kind, and that a create may list. Each write visits them all. */
export const MAX_PATHS = 256;

export function recordedPaths(release: HelmRelease): string[] | undefined {
  const record = readRecord(release, PLATFORM_DEFAULTS_RECORD);
  return Array.isArray(record) && record.every((path) => typeof path === 'string') ? record : undefined;
}

/** Cozystack's Go server keeps no record. Without one, any stored value that a rule can fill may be the platform's. */
export function platformPathsOf(release: HelmRelease, rules: readonly DefaultRule[]): string[] {
  const candidates = recordedPaths(release) ?? rules.map(({ name }) => name);
  return sortedSet(candidates).filter((path) => isSet(valueAt(release.spec?.values, path)));
}

/** The paths that an application's status lists as platform defaults. It may be a caller's, and hold anything. */
export function listedPaths(status: Json | undefined): string[] {
  const listed = getPath(status, ['platformDefaults']);
  return Array.isArray(listed) ? listed.filter((path) => typeof path === 'string') : [];
}

export function validateListedPaths(status: Json | undefined): FieldError[] {
  const { length } = listedPaths(status);
  const detail = `must have at most ${MAX_PATHS} items`;
  return length > MAX_PATHS ? [field.tooMany('status.platformDefaults', length, detail)] : [];
}
