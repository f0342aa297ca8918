import { verifiedClient, findCredentials, whoAmI, type ClusterOptions } from '../diagnostics/cluster-reads.js';
import { counted, type Finding } from '../diagnostics/doctor/checks/finding.js';
import { diagnose } from '../diagnostics/doctor/doctor.js';
import { readFlags } from './serve/parse-flags.js';
import { formatTable, oneLine } from './table.js';

export interface DoctorOptions extends ClusterOptions {
  output: 'table' | 'json';
  as?: string;
  asGroup?: string[];
  groups?: string[];
  criticalResources?: string[];
  applicationDefaults?: string[];
}

interface DoctorReport {
  cluster: string;
  account: string | undefined;
  failures: number;
  warnings: number;
  findings: Finding[];
}

/** Failures come last, where a terminal leaves them in view. */
const ORDER = ['ok', 'warning', 'failed'];

/** Resolves to the exit code: 1 if some request would fail. */
export async function runDoctor(options: DoctorOptions): Promise<number> {
  const { output, as, asGroup, groups, criticalResources, applicationDefaults } = options;
  if (asGroup && !as) throw new Error('--as-group needs --as');
  const flags = readFlags({ groups, criticalResources, applicationDefaults }, process.env);
  const credentials = await findCredentials(options);
  const operator = await verifiedClient(credentials);
  const impersonation = { 'impersonate-user': as, ...(asGroup && { 'impersonate-group': asGroup }) };
  const server = as ? await verifiedClient(credentials, impersonation) : operator;
  const account = as || (await whoAmI(server));

  const report = reportOf(credentials.server.origin, account, await diagnose({ operator, server, account }, flags));
  process.stdout.write(`${output === 'json' ? JSON.stringify(report, null, 2) : formatReport(report)}\n`);
  return report.failures ? 1 : 0;
}

function reportOf(cluster: string, account: string | undefined, findings: Finding[]): DoctorReport {
  const count = (wanted: string): number => findings.filter(({ status }) => status === wanted).length;
  const sorted = findings.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  return { cluster, account, failures: count('failed'), warnings: count('warning'), findings: sorted };
}

function formatReport({ cluster, account = "the kubeconfig's user", ...report }: DoctorReport): string {
  const rows = report.findings.flatMap(({ status, check, subject, message, cure }) => [
    [status === 'failed' ? 'FAILED' : status, check, `${subject}: ${message}`],
    ...(cure ? [['', '', `  cure: ${cure}`]] : []),
  ]);
  const verdict = report.failures ? 'Some requests would fail.' : 'Nothing was found that would fail a request.';
  return [
    oneLine(`Checked ${cluster} for a server that runs as ${account}.`),
    '',
    ...formatTable([['STATUS', 'CHECK', 'FINDING'], ...rows]),
    '',
    `${counted(report.failures, 'failure')}, ${counted(report.warnings, 'warning')}. ${verdict}`,
  ].join('\n');
}
