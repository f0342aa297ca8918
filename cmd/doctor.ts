import { counted, type Finding } from '../diagnostics/doctor/checks/finding.js';
import { formatTable, oneLine } from './table.js';

export interface Report {
  cluster: string;
  account: string | undefined;
  failures: number;
  warnings: number;
  /** The failures come last, where a terminal leaves them in view. */
  findings: Finding[];
}

const ORDER = ['ok', 'warning', 'failed'];

export function reportOf(cluster: string, account: string | undefined, findings: Finding[]): Report {
  const count = (wanted: string): number => findings.filter(({ status }) => status === wanted).length;
  const sorted = findings.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  return { cluster, account, failures: count('failed'), warnings: count('warning'), findings: sorted };
}

export function formatReport({ cluster, account = "the kubeconfig's user", ...report }: Report): string {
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
