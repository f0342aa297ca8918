import { applicationKindOf, applicationNameOf } from '../apis/apps/release.js';
import type { HelmRelease } from '../apis/helm/types.js';
import { stringify } from '../apis/meta/json.js';
import { matchesLabels } from '../apis/meta/label-selector.js';
import type { HostClient } from '../client/client.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import { applicationMapping } from '../registry/apps/mapping.js';
import { KindDefaults, RuleFailure, type DefaultsOptions } from '../registry/apps/platform-defaults/kind-defaults.js';
import { recordedPaths } from '../registry/apps/platform-defaults/record.js';
import { fieldStates, type FieldState } from '../registry/apps/platform-defaults/state.js';
import {
  APPLICATION_DEFAULTS_KEY,
  showKey,
  UnreadableValues,
  type PlatformValues,
} from '../registry/apps/platform-defaults/values.js';
import { callersEntries } from '../registry/backing/prefixed-keys.js';
import { formsOf } from '../registry/generic/store/forms.js';
import { applicationReleases } from './cluster-reads.js';
import { examineRelease } from './examine-release.js';
import {
  noSuchApplication,
  selectKinds,
  selectsPath,
  unusedPathWarnings,
  type ApplicationRef,
  type Selection,
} from './selection.js';

/** The report keeps each stored value that differs, and a table makes every row as wide as the longest. */
const MAX_VALUE_LENGTH = 16 * 1024;

export type Drift = Omit<FieldState, 'state'> & { reason: Exclude<FieldState['state'], 'current' | 'chosen'> };

export interface DriftReport {
  /** How many of the selected applications have platform defaults, or are of a kind that has. */
  checked: number;
  applications: (ApplicationRef & { fields: Drift[] })[];
  skipped: (ApplicationRef & { why: string })[];
}

export interface DriftQuery extends DefaultsOptions {
  selection: Selection;
  served: readonly Definition[];
  values: PlatformValues;
  warn: (text: string) => void;
}

/** Compares the selected applications with the platform's values. Throws `UnreadableValues`. */
export async function findDrift(host: HostClient, query: DriftQuery): Promise<DriftReport> {
  const { selection, served, values, warn } = query;
  const report: DriftReport = { checked: 0, applications: [], skipped: [] };
  const defaultsByKind = new Map<Definition, KindDefaults>();
  const knownPaths = new Set<string>();

  function compare(ref: ApplicationRef, definition: Definition, release: HelmRelease, today: KindDefaults): void {
    const skip = (why: string): void => void report.skipped.push({ ...ref, why });
    try {
      const fields = driftOf(definition, release, today).filter(({ path }) => selectsPath(selection.paths, path));
      const long = fields.find(({ stored }) => stringify(stored).length > MAX_VALUE_LENGTH);
      if (long) return skip(`its ${long.path} differs, and is too long to show`);
      report.checked++;
      if (fields.length) report.applications.push({ ...ref, fields });
    } catch (error) {
      if (!(error instanceof RuleFailure)) throw error;
      skip(error.message);
    }
  }

  for await (const { ref, definition, release } of selectedReleases(host, selection, served)) {
    if (definition.errors.length) {
      // It may have rules that could not be read.
      report.skipped.push({ ...ref, why: 'its definition is broken' });
      continue;
    }
    const today = defaultsByKind.get(definition) ?? defaultsOf(definition, values, query);
    defaultsByKind.set(definition, today);
    // The record may name a default that the platform has withdrawn, of which the kind knows nothing.
    const paths = [
      ...definition.defaultRules.map(({ name }) => name),
      ...today.paths,
      ...(recordedPaths(release) ?? []),
    ];
    if (!paths.length) continue;
    for (const path of paths) knownPaths.add(path);
    const why = await examineRelease(release, () => compare(ref, definition, release, today));
    if (why) report.skipped.push({ ...ref, why });
  }
  if (defaultsByKind.size) unusedPathWarnings(selection.paths, knownPaths).forEach(warn);
  return report;
}

/** Throws `UnreadableValues`, also for an entry of application-defaults.yaml that would fail every create. */
export function defaultsOf(definition: Definition, values: PlatformValues, options: DefaultsOptions): KindDefaults {
  const today = new KindDefaults(definition, values, options);
  const refused = today.refusedPaths(today.partialSpecPaths).map(showKey);
  if (!refused.length) return today;
  throw new UnreadableValues(
    `the schema of ${definition.kind} refuses its ${refused.join(', ')}`,
    APPLICATION_DEFAULTS_KEY,
  );
}

/** Throws at the end if a name was not found. */
async function* selectedReleases(
  host: HostClient,
  selection: Selection,
  served: readonly Definition[],
): AsyncGenerator<{ ref: ApplicationRef; definition: Definition; release: HelmRelease }> {
  const selected = selectKinds(selection, served);
  const byKind = new Map(
    [...selected].map(([definition, names]) => [definition.kind, { definition, names, unseen: new Set(names) }]),
  );
  for await (const release of applicationReleases(host, selection.namespace)) {
    const wanted = byKind.get(applicationKindOf(release) ?? '');
    if (!wanted || !matchesLabels(selection.labels, callersEntries(release.metadata.labels))) continue;
    const { definition, names, unseen } = wanted;
    const name = applicationNameOf(release, definition.prefix);
    if (names.size && !names.has(name)) continue;
    unseen.delete(name);
    yield { ref: { namespace: release.metadata.namespace ?? '', kind: definition.kind, name }, definition, release };
  }
  for (const [kind, { unseen }] of byKind) {
    const [name] = unseen;
    if (name) throw noSuchApplication(kind, name, selection.namespace);
  }
}

/**
 * Where an application differs from what a create would give it today, leaving out its owner's own choices.
 * Throws `RuleFailure`.
 */
export function driftOf(definition: Definition, release: HelmRelease, today: KindDefaults): Drift[] {
  return fieldStates(definition, today, formsOf(applicationMapping(definition), release)).flatMap(
    ({ path, state, stored, current }) =>
      state === 'current' || state === 'chosen' ? [] : [{ path, reason: state, stored, current }],
  );
}
