import { MAIN_KIND } from './catalog.js';
import {
  NAMES,
  ROWS,
  type ByContender,
  type ContenderId,
  type Results,
  type StartTimes,
  type Step,
} from './results.js';
import { LEFT_OUT } from './rivals.js';
import { WRITERS } from './throughput.js';
import type { Verdict } from './verdict.js';

export const CONTENDERS: ContenderId[] = ['ours', 'crd', 'peer', 'floor'];
const SERVERS: ContenderId[] = ['ours', 'peer'];
const OTHERS = CONTENDERS.slice(1);
/** A cell holds this much of the reason for a failure. The list above the tables has all of it. */
const REASON_LENGTH = 60;

/** About three significant digits. */
export function figure(value: number | undefined): string {
  if (value === undefined) return '';
  return value >= 100 ? Math.round(value).toLocaleString('en') : String(Number(value.toPrecision(3)));
}

/** Markdown that also reads well in a terminal. */
export function formatReport(results: Results, verdicts: Verdict[]): string {
  const targets = verdicts.map(({ target, value, limit, met, atLeast }) => [
    target,
    figure(value),
    `${atLeast ? 'at least' : 'at most'} ${figure(limit)}`,
    met ? 'met' : 'MISSED',
  ]);
  const sections = [
    setupList(results),
    rowTable(results),
    costTable(results),
    scaleTable(results),
    hostTable(results),
    ...tenantTables(results),
    table(['Target', 'Measured', 'Must be', 'Verdict'], targets),
    `${verdicts.filter(({ met }) => met).length} of ${verdicts.length} targets met.`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

/** Leaves out the columns that have no content. */
function table(header: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  const columns = header
    .map((title, index) => ({ index, width: Math.max(3, title.length, ...rows.map((row) => row[index]?.length ?? 0)) }))
    .filter(({ index }) => rows.some((row) => row[index]));
  const line = (cells: string[], fill = ' '): string =>
    `| ${columns.map(({ index, width }) => (cells[index] ?? '').padEnd(width, fill)).join(' | ')} |`;
  return [line(header), line([], '-'), ...rows.map((row) => line(row))].join('\n');
}

function failureCell(reason: string | undefined): string {
  if (reason === undefined) return '';
  const short = reason.length > REASON_LENGTH ? `${reason.slice(0, REASON_LENGTH)}…` : reason;
  return `failed: ${short.replaceAll('|', '\\|')}`;
}

function setupList({ setup, notes, failures, tenants = [] }: Results): string {
  const source = setup.crdListsFromCache ? "kube-apiserver's cache" : 'etcd, which flatters this server on plain lists';
  const comparison = setup.kinds && [
    `The CRD's consistent lists came from ${source}.`,
    `${figure(setup.applications)} ${MAIN_KIND} applications and ${figure(setup.otherApplications)} of ` +
      `${setup.kinds.length - 1} other kinds; ${setup.watchers} watchers; gzip ${setup.gzip ? '' : 'not '}asked for.`,
  ];
  const failed = Object.entries(failures).flatMap(([step, reasons]) =>
    OTHERS.flatMap((id) =>
      reasons[id] && reasons[id] !== LEFT_OUT ? `${NAMES[id]} failed ${step}: ${reasons[id]}` : [],
    ),
  );
  return [
    `${setup.date}: ${setup.machine}; load average ${setup.loadAverage.toFixed(1)} before the run.`,
    `Node ${setup.node}, Kubernetes ${setup.kubernetes}, etcd ${setup.etcd}.`,
    ...(comparison ?? []),
    ...(setup.profiled ? ['This server ran under the profiler, which slows it.'] : []),
    ...notes,
    ...failed,
    ...tenants.flatMap(({ id, failure }) => (failure ? `${NAMES.ours} failed ${id}: ${failure}` : [])),
  ]
    .map((line) => `- ${line}`)
    .join('\n');
}

function rowTable({ rows, failures }: Results): string {
  const lines = ROWS.flatMap(({ id, title }) => {
    const row = rows[id];
    if (!row?.ours) return [];
    const { medianMs } = row.ours;
    const times = CONTENDERS.map((contender) => {
      const one = row[contender];
      return one ? `${figure(one.medianMs)} (${figure(one.p99Ms)})` : failureCell(failures[id]?.[contender]);
    });
    const ratios = OTHERS.map((other) => row[other]).map((theirs) => figure(theirs && medianMs / theirs.medianMs));
    const timed = CONTENDERS.filter((contender) => row[contender] ?? failures[id]?.[contender]);
    const sizes = timed.map((contender) => row[contender]).map((one) => (one ? figure(one.medianBytes / 1024) : '-'));
    return [[title, ...times, ...ratios, sizes.join(' / ')]];
  });
  const names = CONTENDERS.map((id) => NAMES[id]);
  return table(['Median (p99), ms', ...names, ...OTHERS.map((id) => `÷ ${NAMES[id]}`), 'KiB sent'], lines);
}

function costTable({ writesPerSecond, peakMiB, start, scale, failures }: Results): string {
  const line = <T>(
    title: string,
    step: Step,
    values: ByContender<T> | undefined,
    show: (value: T) => string,
  ): string[][] => {
    const cell = (id: ContenderId): string =>
      values?.[id] === undefined ? failureCell(failures[step]?.[id]) : show(values[id]);
    return values?.ours === undefined ? [] : [[title, ...CONTENDERS.map(cell)]];
  };
  const times = ({ listeningMs, readyMs }: StartTimes): string => `${figure(listeningMs)} / ${figure(readyMs)}`;
  const large = `with ${figure(scale?.applications)}`;
  const peakAtScale = scale && {
    ours: scale.peakMiB.ours === undefined ? undefined : figure(scale.peakMiB.ours),
    peer: [figure(scale.peakMiB.peer), failureCell(failures.scale?.peer)].filter(Boolean).join(', then '),
  };
  return table(
    ['Cost', ...CONTENDERS.map((id) => NAMES[id])],
    [
      ...line(`Writes per second from ${WRITERS} clients`, 'throughput', writesPerSecond, figure),
      ...line('Peak memory, MiB', 'agreement', peakMiB, figure),
      ...line(`Peak memory ${large} and ${figure(scale?.watchers)} watchers, MiB`, 'scale', peakAtScale, String),
      ...line('Listening / ready when empty, ms', 'start-empty', start?.empty, times),
      ...line('Listening / ready when loaded, ms', 'start-full', start?.full, times),
      ...line(`Listening / ready ${large}, ms`, 'scale', scale?.start, times),
      ...line(`First full list ${large}, ms`, 'scale', scale?.firstListMs, figure),
    ],
  );
}

function scaleTable({ scale, setup }: Results): string {
  if (!scale) return '';
  const lines = ROWS.flatMap(({ id, title }) => {
    const row = scale.rows[id];
    return row ? [[title, figure(row.before.medianMs), figure(row.after.medianMs)]] : [];
  });
  return table(
    ['Median, ms', `With ${figure(setup.applications)}`, `With ${figure(scale.applications)}`],
    [...lines, ['Get during a full list', '', figure(scale.getsDuringList.medianMs)]],
  );
}

function hostTable({ hostRequests = {}, failures }: Results): string {
  const describe = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([request, count]) => `${figure(count)} ${request}`)
      .join(', ') || 'none';
  const lines = Object.entries(hostRequests).map(([verb, all]) => [
    verb,
    ...SERVERS.map((id) => (all[id] ? describe(all[id]) : failureCell(failures['host-requests']?.[id]))),
  ]);
  return table(['Host requests', ...SERVERS.map((id) => NAMES[id])], lines);
}

function tenantTables({ tenants = [] }: Results): string[] {
  const tally = (codes: Record<string, number>): string =>
    Object.entries(codes)
      .map(([code, count]) => `${figure(count)} × ${code}`)
      .join(', ');
  const outcomes = tenants.map(({ id, title, mustBe, failure, verdicts }) => {
    const missed = verdicts.filter(({ met }) => !met).map(({ target }) => target);
    const verdict = missed.length > 0 ? `MISSED: ${failureCell(failure) || missed.join('; ')}` : 'met';
    return [id, title, mustBe, verdict];
  });
  const figures = tenants.map(({ id, observed, peakMiB, codes, largestAnswerBytes }) => [
    id,
    observed ? [observed.medianMs, observed.p99Ms, observed.worstMs].map(figure).join(' / ') : '',
    observed ? `${tally(observed.failures) || 0} of ${figure(observed.requests)}` : '',
    figure(observed?.heldMs),
    figure(peakMiB),
    tally(codes),
    figure(largestAnswerBytes / 1024),
  ]);
  const other = ['Other tenant: median / p99 / worst, ms', 'Its failures'];
  return [
    table(['Row', 'One tenant', 'Must be', 'Verdict'], outcomes),
    table(['Row', ...other, 'Loop held, ms', 'Peak, MiB', "First tenant's answers", 'Largest, KiB'], figures),
  ];
}
