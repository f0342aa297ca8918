import { applicationKindOf, applicationNameOf } from '../apis/apps/release.js';
import type { HelmRelease } from '../apis/helm/types.js';
import { stringify } from '../apis/meta/json.js';
import type { HostClient } from '../client/client.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import type { ReleaseFlags } from '../registry/apps/definitions/release-settings.js';
import { applicationMapping } from '../registry/apps/mapping.js';
import { KindDefaults, RuleFailure } from '../registry/apps/platform-defaults/kind-defaults.js';
import { fieldStates, type FieldState } from '../registry/apps/platform-defaults/state.js';
import { readPlatformValues, type PlatformValues } from '../registry/apps/platform-defaults/values.js';
import { formsOf } from '../registry/generic/store/forms.js';
import { applicationReleases, readDefinitions, readTimeout } from './cluster-reads.js';
import { examineRelease } from './examine-release.js';

/** The report keeps each stored value that differs, and a table makes every row as wide as the longest. */
const MAX_VALUE_LENGTH = 16 * 1024;

export type Drift = Omit<FieldState, 'state'> & { reason: Exclude<FieldState['state'], 'current' | 'chosen'> };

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
  const values = await readPlatformValues(host, readTimeout());
  const byKind = new Map(served.map((definition) => [definition.kind, definition]));
  const report: DriftReport = { checked: 0, applications: [], skipped: [] };
  for await (const release of applicationReleases(host, namespace)) {
    const definition = byKind.get(applicationKindOf(release) ?? '');
    // A broken definition may have rules that could not be read, so its applications are reported as skipped.
    if (!definition?.defaultRules.length && !definition?.errors.length) continue;
    const { kind, prefix } = definition;
    const ref = { namespace: release.metadata.namespace ?? '', kind, name: applicationNameOf(release, prefix) };
    const why = await examineRelease(release, () => addToReport(report, ref, definition, release, values));
    if (why) report.skipped.push({ ...ref, why });
  }
  return report;
}

function addToReport(
  report: DriftReport,
  ref: ApplicationRef,
  definition: Definition,
  release: HelmRelease,
  values: PlatformValues,
): void {
  const skip = (why: string): void => void report.skipped.push({ ...ref, why });
  if (definition.errors.length) return skip('its definition is broken');
  try {
    const fields = driftOf(definition, release, values);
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
export function driftOf(definition: Definition, release: HelmRelease, values: PlatformValues): Drift[] {
  const today = new KindDefaults(definition, values, {});
  return fieldStates(definition, today, formsOf(applicationMapping(definition), release)).flatMap(
    ({ path, state, stored, current }) =>
      state === 'current' || state === 'chosen' ? [] : [{ path, reason: state, stored, current }],
  );
}
