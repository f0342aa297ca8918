import { stringify, type Json } from '../apis/meta/json.js';
import { isDns1123Label } from '../apis/meta/names.js';
import { HostFailure } from '../client/errors.js';
import { verifiedClient, findCredentials, hostMessageOf, VALUES_SUBJECT } from '../diagnostics/cluster-reads.js';
import { counted } from '../diagnostics/doctor/checks/finding.js';
import { findDrift, type DriftReport } from '../diagnostics/drift.js';
import { UnreadableValues } from '../registry/apps/platform-defaults/values.js';
import { readFlags } from './serve/parse-flags.js';
import { formatTable, oneLine } from './table.js';

export interface DriftOptions {
  kubeconfig?: string;
  output: 'table' | 'json';
  namespace?: string;
}

/** Resolves to the exit code, which is 0 whether or not there is drift. */
export async function runDrift({ kubeconfig, namespace = '', output }: DriftOptions): Promise<number> {
  if (namespace && !isDns1123Label(namespace))
    throw new Error(`${JSON.stringify(namespace)} is no name of a namespace`);
  const host = await verifiedClient(await findCredentials(kubeconfig));
  const report = await findDrift(host, readFlags({}, {}), namespace).catch((cause: unknown) => {
    if (cause instanceof UnreadableValues) throw new Error(`the ${VALUES_SUBJECT} cannot be used: ${cause.message}`);
    throw cause instanceof HostFailure ? new Error(hostMessageOf(cause), { cause }) : cause;
  });
  process.stdout.write(`${output === 'json' ? stringify(report) : format(report)}\n`);
  return 0;
}

function format({ checked, applications, skipped }: DriftReport): string {
  const show = (value: Json): string => (value === null ? '<none>' : stringify(value));
  const rows = applications.flatMap(({ namespace, kind, name, fields }) =>
    fields.map((one) => [namespace, kind, name, one.path, one.reason, show(one.stored), show(one.current)]),
  );
  const heading = ['NAMESPACE', 'KIND', 'NAME', 'FIELD', 'REASON', 'STORED', 'CURRENT'];
  return [
    ...(rows.length ? [...formatTable([heading, ...rows]), ''] : []),
    ...skipped.map(({ namespace, kind, name, why }) => oneLine(`Skipped ${kind} ${namespace}/${name}: ${why}`)),
    `Drift in ${applications.length} of ${counted(checked, 'application')} whose kind has platform defaults.`,
  ].join('\n');
}
