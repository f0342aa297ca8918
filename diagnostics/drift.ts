import { applicationKindOf, applicationNameOf } from '../apis/apps/release.js';
import type { HelmRelease } from '../apis/helm/types.js';
import { entriesOf, getPath, isObject, jsonEqual, stringify, type Json, type JsonObject } from '../apis/meta/json.js';
import type { HostClient } from '../client/client.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import type { ReleaseFlags } from '../registry/apps/definitions/release-settings.js';
import { toApplication } from '../registry/apps/mapping.js';
import {
  fillPlatformDefaults,
  isEmptyValue,
  isSchemaDefault,
  RuleFailure,
} from '../registry/apps/platform-defaults/fill.js';
import { isSet, recordedPaths } from '../registry/apps/platform-defaults/record.js';
import { readClusterValues } from '../registry/apps/platform-defaults/values.js';
import { applicationReleases, readDefinitions, readTimeout } from './cluster-reads.js';
import { examineRelease } from './examine-release.js';

/** The report keeps each stored value that differs, and a table makes every row as wide as the longest. */
const MAX_VALUE_LENGTH = 16 * 1024;

export type Drift = {
  path: string;
  /**
   * - `changed`: the platform filled the field, and its default has changed since.
   * - `missing`: the field is unset.
   * - `schema-default`: it holds the schema's default, which a form sends even if the user chose nothing.
   * - `unrecorded`: the release does not record who chose the value, so it counts as a platform default.
   */
  reason: 'changed' | 'missing' | 'schema-default' | 'unrecorded';
  /** The stored value, and the one that a create would get today. Each is null where there is none. */
  stored: Json;
  current: Json;
};

type ApplicationRef = { namespace: string; kind: string; name: string };

export interface DriftReport {
  /** How many applications are of a kind that has platform defaults. */
  checked: number;
  applications: (ApplicationRef & { fields: Drift[] })[];
  skipped: (ApplicationRef & { why: string })[];
}

/** Compares the applications of one namespace, or of all if it is empty, with today's platform defaults. */
export async function findDrift(host: HostClient, flags: ReleaseFlags, namespace: string): Promise<DriftReport> {
  const { served } = await readDefinitions(host, flags);
  const cluster = await readClusterValues(host, readTimeout());
  const byKind = new Map(served.map((definition) => [definition.kind, definition]));
  const report: DriftReport = { checked: 0, applications: [], skipped: [] };
  for await (const release of applicationReleases(host, namespace)) {
    const definition = byKind.get(applicationKindOf(release) ?? '');
    // A broken definition may have rules that could not be read, so its applications are reported as skipped.
    if (!definition?.defaultRules.length && !definition?.errors.length) continue;
    const { kind, prefix } = definition;
    const ref = { namespace: release.metadata.namespace ?? '', kind, name: applicationNameOf(release, prefix) };
    const why = await examineRelease(release, () => addToReport(report, ref, definition, release, cluster));
    if (why) report.skipped.push({ ...ref, why });
  }
  return report;
}

function addToReport(
  report: DriftReport,
  ref: ApplicationRef,
  definition: Definition,
  release: HelmRelease,
  cluster: JsonObject,
): void {
  const skip = (why: string): void => void report.skipped.push({ ...ref, why });
  if (definition.errors.length) return skip('its definition is broken');
  try {
    const fields = driftOf(definition, release, cluster);
    const long = fields.find(({ stored }) => stringify(stored).length > MAX_VALUE_LENGTH);
    if (long) return skip(`its ${long.path} differs, and is too long to show`);
    report.checked++;
    if (fields.length) report.applications.push({ ...ref, fields });
  } catch (error) {
    if (!(error instanceof RuleFailure)) throw error;
    skip(error.message);
  }
}

/**
 * Where an application differs from what a create would give it today, leaving out its owner's own choices.
 * Throws `UnreadableValues` or `RuleFailure`.
 */
export function driftOf(definition: Definition, release: HelmRelease, cluster: JsonObject): Drift[] {
  const { spec = {}, status } = toApplication(definition, release);
  const storedAt = (path: string): Json => getPath(spec, path.split('.')) ?? null;
  const recorded = recordedPaths(release) !== undefined;
  const platformPaths = (status?.platformDefaults ?? []).filter((path) => recorded || !isEmptyValue(storedAt(path)));

  // An owner opts out by an empty value. Any other schema default may come from a form, so let rules replace it.
  const defaultRules = definition.defaultRules.map((rule) => ({
    ...rule,
    overSchemaDefault: rule.overSchemaDefault || !isEmptyValue(storedAt(rule.name)),
  }));
  const asSent = platformPaths.reduce((rest, path) => without(rest, path.split('.')), spec);
  const today = fillPlatformDefaults({ ...definition, defaultRules }, asSent, cluster);

  return [...new Set([...platformPaths, ...today.paths])].sort().flatMap((path): Drift[] => {
    const stored = storedAt(path);
    const current = today.paths.includes(path) ? (getPath(today.spec, path.split('.')) ?? null) : null;
    if (jsonEqual(stored, current)) return [];
    if (!platformPaths.includes(path))
      return [{ path, reason: isSet(stored) ? 'schema-default' : 'missing', stored, current }];
    if (recorded) return [{ path, reason: 'changed', stored, current }];
    if (!isSchemaDefault(definition.schema, spec, path.split('.')))
      return [{ path, reason: 'unrecorded', stored, current }];
    return isSet(current) ? [{ path, reason: 'schema-default', stored, current }] : [];
  });
}

function without(object: JsonObject, [key, ...rest]: readonly string[]): JsonObject {
  const entries = entriesOf(object).filter(([name]) => name !== key || rest.length > 0);
  return Object.fromEntries(
    entries.map(([name, value]) => [name, name === key && isObject(value) ? without(value, rest) : value]),
  );
}
