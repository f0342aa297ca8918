import type { HelmRelease } from '../../../apis/helm/types.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, isObject, jsonEqual, type Json } from '../../../apis/meta/json.js';
import { withAnnotations } from '../../../apis/meta/types.js';
import { readRecord, RECORD_PREFIX } from '../../backing/records.js';
import { isSet, sortedSet, valueAt } from './fields.js';
import type { DefaultRule } from './rules.js';

/** A JSON list of the dotted paths that hold platform defaults. */
const PLATFORM_DEFAULTS_RECORD = `${RECORD_PREFIX}platform-defaults`;
/** The same of those among them that were counted in only because the release had no record. */
const GUESSED_RECORD = `${RECORD_PREFIX}guessed-defaults`;
/** JSON: the `generation` that last moved a platform default, and the release's `uid`, since a restore copies annotations. */
const REFRESH_RECORD = `${RECORD_PREFIX}last-refresh`;

/** The most paths that application-defaults.yaml gives a kind, and that a create may list. Each write visits them all. */
export const MAX_PATHS = 256;
const MAX_PATH_KEYS = 20;

export function recordedPaths(release: HelmRelease, key = PLATFORM_DEFAULTS_RECORD): string[] | undefined {
  const record = readRecord(release, key);
  return Array.isArray(record) && record.every((path) => typeof path === 'string') ? record : undefined;
}

/** Cozystack's Go server keeps no record. Without one, any stored value that a rule can fill may be the platform's. */
export function platformPathsOf(release: HelmRelease, rules: readonly DefaultRule[]): string[] {
  const candidates = recordedPaths(release) ?? rules.map(({ name }) => name);
  return sortedSet(candidates).filter((path) => isSet(valueAt(release.spec?.values, path)));
}

/** Those of the release's platform defaults that may just as well be the owner's own values. */
export function guessedAmong(release: HelmRelease, paths: readonly string[]): string[] {
  const guessed = recordedPaths(release) && (recordedPaths(release, GUESSED_RECORD) ?? []);
  return paths.filter((path) => guessed?.includes(path) ?? true);
}

export function lastRefreshGeneration(release: HelmRelease): number | undefined {
  const record = readRecord(release, REFRESH_RECORD);
  if (!isObject(record) || record['uid'] !== release.metadata.uid) return undefined;
  return typeof record['generation'] === 'number' ? record['generation'] : undefined;
}

/**
 * Records the paths, even if there are none, so that a rule added later does not claim the caller's values. A guess stays
 * a guess until its value changes, or any edit would let the next refresh overwrite what an owner chose. A restore
 * brings back the guesses of its revision.
 */
export function withPlatformRecords(
  next: HelmRelease,
  paths: string[],
  before: { release: HelmRelease; paths: string[] } | undefined,
  restoredGuesses?: readonly string[],
): HelmRelease {
  const { [GUESSED_RECORD]: outdated, ...annotations } = next.metadata.annotations ?? {};
  annotations[PLATFORM_DEFAULTS_RECORD] = JSON.stringify(paths);
  if (!before) return withAnnotations(next, annotations);

  const { metadata, spec } = before.release;
  const valueOf = (path: string): Json | undefined => valueAt(next.spec?.values, path);
  const isUnchanged = (path: string): boolean => jsonEqual(valueOf(path), valueAt(spec?.values, path));
  const candidates = restoredGuesses ?? guessedAmong(before.release, before.paths).filter(isUnchanged);
  const guessed = candidates.filter((path) => paths.includes(path));
  if (guessed.length) annotations[GUESSED_RECORD] = JSON.stringify(guessed);
  if (!paths.every(isUnchanged) || !before.paths.every((path) => isSet(valueOf(path)))) {
    annotations[REFRESH_RECORD] = JSON.stringify({ uid: metadata.uid, generation: (metadata.generation ?? 1) + 1 });
  }
  return withAnnotations(next, annotations);
}

/** The paths that an application's status lists as platform defaults. It may be a caller's, and hold anything. */
export function listedPaths(status: Json | undefined): string[] {
  const listed = getPath(status, ['platformDefaults']);
  return Array.isArray(listed) ? listed.filter((path) => typeof path === 'string') : [];
}

export function validateListedPaths(status: Json | undefined): FieldError[] {
  const [where, paths] = ['status.platformDefaults', listedPaths(status)];
  if (paths.length > MAX_PATHS) return [field.tooMany(where, paths.length, `must have at most ${MAX_PATHS} items`)];
  const isTooDeep = paths.some((path) => path.split('.', MAX_PATH_KEYS + 1).length > MAX_PATH_KEYS);
  return isTooDeep ? [field.tooLong(where, `a path may have at most ${MAX_PATH_KEYS} keys`)] : [];
}
