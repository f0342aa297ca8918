import { verifiedClient, findCredentials, type ClusterOptions } from '../diagnostics/cluster-reads.js';
import { counted, type Finding } from '../diagnostics/doctor/checks/finding.js';
import { diagnose } from '../diagnostics/doctor/doctor.js';
import { actAsServer, isServer, type Identity } from '../diagnostics/doctor/server/identity.js';
import { shellWord } from '../diagnostics/shell-word.js';
import { flagsOfServer } from './doctor-flags.js';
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
  /** Whom the checks that act as the server ran as. */
  account: string | undefined;
  /** Whether that is known to be the account of the server, or was given as such. */
  accountChecked: boolean;
  flags: { groups: readonly string[]; criticalResources: boolean; applicationDefaults: boolean };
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
  const given = { groups, criticalResources, applicationDefaults };
  const ownFlags = readFlags(given, process.env);
  const credentials = await findCredentials(options);
  const operator = await verifiedClient(credentials);
  const { server, identity } = await actAsServer(credentials, operator, { as, asGroup, groups: ownFlags.groups });
  const [found] = identity.search.servers;
  const flags = found && !as ? flagsOfServer(found, given) : ownFlags;

  const findings = await diagnose({ operator, server, identity }, flags);
  const report = reportOf(
    credentials.server.origin,
    identity,
    flags,
    findings.map((one) => aimedAt(options, one)),
  );
  process.stdout.write(`${output === 'json' ? JSON.stringify(report, null, 2) : formatReport(report)}\n`);
  return report.failures ? 1 : 0;
}

/** Makes a cure that ends with a kubectl command go to the cluster that was checked, and not to the current context. */
function aimedAt({ kubeconfig, context }: ClusterOptions, finding: Finding): Finding {
  if (!finding.cure || !/(^|run )kubectl /.test(finding.cure)) return finding;
  const given = Object.entries({ '--kubeconfig': kubeconfig, '--context': context });
  const words = given.flatMap(([flag, value]) => (value ? [flag, shellWord(value)] : []));
  return { ...finding, cure: [finding.cure, ...words].join(' ') };
}

function reportOf(
  cluster: string,
  identity: Identity,
  { groups, criticalResources, applicationDefaults }: DoctorReport['flags'],
  findings: Finding[],
): DoctorReport {
  const count = (wanted: string): number => findings.filter(({ status }) => status === wanted).length;
  return {
    cluster,
    account: identity.account,
    accountChecked: isServer(identity),
    flags: { groups, criticalResources, applicationDefaults },
    failures: count('failed'),
    warnings: count('warning'),
    findings: findings.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status)),
  };
}

function formatReport(report: DoctorReport): string {
  const rows = report.findings.flatMap(({ status, check, subject, message, cure }) => [
    [status === 'failed' ? 'FAILED' : status, check, `${subject}: ${message}`],
    ...(cure ? [['', '', `  cure: ${cure}`]] : []),
  ]);
  return [
    oneLine(headingOf(report)),
    '',
    ...formatTable([['STATUS', 'CHECK', 'FINDING'], ...rows]),
    '',
    `${counted(report.failures, 'failure')}, ${counted(report.warnings, 'warning')}. ${verdictOf(report)}`,
  ].join('\n');
}

function headingOf({ cluster, account = "the kubeconfig's user", accountChecked, flags }: DoctorReport): string {
  if (!accountChecked) return `Checked ${cluster} as ${account}, who is not known to be the server.`;
  const words = [
    `--groups=${flags.groups.join()}`,
    ...(flags.criticalResources ? ['--critical-resources'] : []),
    ...(flags.applicationDefaults ? ['--application-defaults'] : []),
  ];
  return `Checked ${cluster} for a server that runs as ${account}, with ${words.join(' ')}.`;
}

function verdictOf({ failures, accountChecked, findings }: DoctorReport): string {
  if (!accountChecked) {
    const denials = findings.some(({ cause }) => cause === 'denied') ? ' What is denied above was denied to you.' : '';
    return `The server's account was not checked, so requests may fail.${denials}`;
  }
  if (failures) return 'Some requests would fail.';
  if (findings.some(({ check, status }) => check === 'account' && status === 'warning')) {
    return 'The check "account" left something open, so requests may fail.';
  }
  return 'Nothing was found that would fail a request.';
}
