import { shorten } from '../apis/meta/shorten.js';
import { describeApplication, type ApplicationRef } from '../diagnostics/selection.js';
import type { Summary } from './applications/api.js';
import { ageCell, paint, type Colour } from './output.js';
import { formatTable } from './table.js';

const STATE_COLOURS = {
  Ready: 'green',
  Progressing: 'yellow',
  Failed: 'red',
  Stalled: 'red',
  Suspended: 'yellow',
  Terminating: 'yellow',
} as const;
const READY_COLOURS: Record<string, Colour> = { False: 'red', Unknown: 'yellow' };
/** A row is one line. The status of one application has Flux's whole message. */
const MAX_CELL_BYTES = 120;

export type State = keyof typeof STATE_COLOURS;

export type StatusReport = ApplicationRef & {
  state: State;
  ready: string;
  reason?: string;
  message: string;
  /** Why Flux has given up. */
  stalled?: string;
  version?: string;
  workloads?: { ready: string; message?: string };
  /** Absent if they cannot be read. */
  events?: { time: string; type: string; reason: string; message: string }[];
  next: { to: string; run: string }[];
};

export function formatStatus(report: StatusReport): string[] {
  const { state, workloads, events = [], next } = report;
  const fields = {
    Application: describeApplication(report),
    State: state,
    Ready: report.ready,
    Reason: report.reason,
    Message: report.message,
    Stalled: report.stalled,
    Version: report.version,
    'Workloads ready': workloads && [workloads.ready, workloads.message].filter(Boolean).join(': '),
  };
  const rows = Object.entries(fields).flatMap(([label, text]) =>
    text
      ? text
          .trim()
          .split('\n')
          .map((line, i) => [i ? '' : `${label}:`, line])
      : [],
  );
  const eventRows = events.map(({ time, type, reason, message }) => [
    ageCell(time),
    type,
    reason,
    shorten(message, MAX_CELL_BYTES),
  ]);
  return [
    ...formatTable(rows).map((line) => paint(line, line.startsWith('State:') ? STATE_COLOURS[state] : undefined)),
    ...section('Events:', eventRows),
    ...section(
      'Next:',
      next.map(({ to, run }) => [`To ${to}:`, run]),
    ),
  ];
}

function section(heading: string, rows: string[][]): string[] {
  return rows.length ? ['', heading, ...formatTable(rows).map((line) => `  ${line}`)] : [];
}

export function formatSummaries(items: Summary[], withNamespace: boolean): string[] {
  const rows = items.map(({ metadata, application, status }) => [
    metadata.namespace ?? '',
    `${application.kind.toLowerCase()}/${application.name}`,
    status.ready,
    status.workloadsReady ?? '<none>',
    status.version ?? '<none>',
    ageCell(metadata.creationTimestamp),
    shorten([status.reason, status.message].filter(Boolean).join(': '), MAX_CELL_BYTES),
  ]);
  const table = [['NAMESPACE', 'NAME', 'READY', 'WORKLOADS', 'VERSION', 'AGE', 'STATUS'], ...rows];
  return formatTable(table.map((row) => row.slice(withNamespace ? 0 : 1))).map((line, i) =>
    paint(line, READY_COLOURS[items[i - 1]?.status.ready ?? '']),
  );
}
