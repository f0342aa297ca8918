import type { HelmRelease } from '../../../apis/helm/types.js';
import { getPath, type Json } from '../../../apis/meta/json.js';
import { readRecord, RECORD_PREFIX } from '../../backing/records.js';
import type { DefaultRule } from './rules.js';

/** A JSON list of the dotted paths that the platform filled and no caller has changed since. */
export const PLATFORM_DEFAULTS_RECORD = `${RECORD_PREFIX}platform-defaults`;

export function recordedPaths(release: HelmRelease): string[] | undefined {
  const record = readRecord(release, PLATFORM_DEFAULTS_RECORD);
  return Array.isArray(record) && record.every((path) => typeof path === 'string') ? record : undefined;
}

/** Cozystack's Go server keeps no record. Without one, any stored value that a rule can fill may be the platform's. */
export function platformPathsOf(release: HelmRelease, rules: readonly DefaultRule[]): string[] {
  const candidates = recordedPaths(release) ?? rules.map(({ name }) => name);
  return [...new Set(candidates)].filter((path) => isSet(getPath(release.spec?.values, path.split('.')))).sort();
}

export function isSet(value: Json | undefined): value is Json {
  return value !== undefined && value !== null;
}
