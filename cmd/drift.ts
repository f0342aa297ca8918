import { applicationKindOf, applicationNameOf } from '../apis/apps/release.js';
import type { HelmRelease } from '../apis/helm/types.js';
import { stringify, type Json, type JsonObject } from '../apis/meta/json.js';
import { isDns1123Label } from '../apis/meta/names.js';
import type { HostClient } from '../client/client.js';
import { HostFailure } from '../client/errors.js';
import {
  applicationReleases,
  connect,
  findCredentials,
  readDefinitions,
  reasonOf,
  readTimeout,
} from '../diagnostics/cluster-reads.js';
import { counted } from '../diagnostics/doctor/checks/finding.js';
import { VALUES_SUBJECT } from '../diagnostics/doctor/checks/values.js';
import { driftOf, type Drift } from '../diagnostics/drift.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import { RuleFailure } from '../registry/apps/platform-defaults/fill.js';
import { readClusterValues } from '../registry/apps/platform-defaults/source.js';
import { UnreadableValues } from '../registry/apps/platform-defaults/values.js';
import type { InspectOptions } from './inspect.js';
import { readFlags } from './serve/parse-flags.js';
import { formatTable, oneLine } from './table.js';

export interface DriftOptions extends InspectOptions {
  namespace?: string;
}

type Identity = { namespace: string; kind: string; name: string };

interface DriftReport {
  /** How many applications are of a kind that has rules. */
  checked: number;
  applications: (Identity & { fields: Drift[] })[];
  skipped: (Identity & { why: string })[];
}

/** Resolves to the exit code, which drift does not change. */
export async function runDrift({ kubeconfig, namespace = '', output }: DriftOptions): Promise<number> {
  if (namespace && !isDns1123Label(namespace))
    throw new Error(`${JSON.stringify(namespace)} is no name of a namespace`);
  const host = await connect(await findCredentials(kubeconfig));
  const report = await survey(host, namespace).catch((cause: unknown) => {
    if (cause instanceof UnreadableValues) throw new Error(`the ${VALUES_SUBJECT} cannot be used: ${cause.message}`);
    throw cause instanceof HostFailure ? new Error(reasonOf(cause), { cause }) : cause;
  });
  process.stdout.write(`${output === 'json' ? stringify(report) : format(report)}\n`);
  return 0;
}

async function survey(host: HostClient, namespace: string): Promise<DriftReport> {
  const { served } = await readDefinitions(host, readFlags({}, {}));
  const cluster = await readClusterValues(host, readTimeout());
  const byKind = new Map(served.map((definition) => [definition.kind, definition]));
  const report: DriftReport = { checked: 0, applications: [], skipped: [] };
  for await (const release of applicationReleases(host, namespace)) {
    const definition = byKind.get(applicationKindOf(release) ?? '');
    // A broken definition may have rules that could not be read.
    if (definition?.defaultRules.length || definition?.faults.length) add(report, definition, release, cluster);
  }
  return report;
}

function add(report: DriftReport, definition: Definition, release: HelmRelease, cluster: JsonObject): void {
  const { kind, prefix, faults } = definition;
  const identity = { namespace: release.metadata.namespace ?? '', kind, name: applicationNameOf(release, prefix) };
  if (faults.length) return void report.skipped.push({ ...identity, why: 'its definition is broken' });
  try {
    const fields = driftOf(definition, release, cluster);
    report.checked++;
    if (fields.length) report.applications.push({ ...identity, fields });
  } catch (error) {
    if (!(error instanceof RuleFailure)) throw error;
    report.skipped.push({ ...identity, why: error.message });
  }
}

function format({ checked, applications, skipped }: DriftReport): string {
  const show = (value: Json): string => (value === null ? '<none>' : stringify(value));
  const rows = applications.flatMap(({ namespace, kind, name, fields }) =>
    fields.map(({ path, reason, stored, current }) => [
      namespace,
      kind,
      name,
      path,
      reason,
      show(stored),
      show(current),
    ]),
  );
  const heading = ['NAMESPACE', 'KIND', 'NAME', 'FIELD', 'REASON', 'STORED', 'CURRENT'];
  return [
    ...(rows.length ? [...formatTable([heading, ...rows]), ''] : []),
    ...skipped.map(({ namespace, kind, name, why }) => oneLine(`Skipped ${kind} ${namespace}/${name}: ${why}`)),
    `Drift in ${applications.length} of ${counted(checked, 'application')} whose kind has platform defaults.`,
  ].join('\n');
}
