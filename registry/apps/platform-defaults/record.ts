import type { HelmRelease } from '../../../apis/helm/types.js';
import { readRecord, RECORD_PREFIX } from '../../backing/records.js';
import { isSet, valueAt } from './fields.js';
import type { DefaultRule } from './rules.js';

/** A JSON list of the dotted paths that the platform filled and no caller has changed since. */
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
  return [...new Set(candidates)].filter((path) => isSet(valueAt(release.spec?.values, path))).sort();
}
