import { MAIN_KIND } from './catalog.js';
import { NAMES, ROWS, type ByContender, type ContenderId, type Results, type StartTimes } from './results.js';
import type { Verdict } from './targets.js';
import { WRITERS } from './throughput.js';

export const CONTENDERS: ContenderId[] = ['ours', 'crd', 'peer'];
const SERVERS: ContenderId[] = ['ours', 'peer'];

/** About three significant digits. */
export function figure(value: number | undefined): string {
  if (value === undefined) return '';
  return value >= 100 ? Math.round(value).toLocaleString('en') : String(Number(value.toPrecision(3)));
}

/** Markdown that also reads well in a terminal. */
export function formatReport(results: Results, verdicts: Verdict[]): string {
  const targets = verdicts.map(({ target, value, limit, met }) => [
    target,
    figure(value),
    figure(limit),
    met ? 'met' : 'MISSED',
  ]);
  const sections = [
    setupList(results),
    rowTable(results),
    costTable(results),
    scaleTable(results),
    hostTable(results),
    table(['Target', 'Measured', 'At most', 'Verdict'], targets),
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

function setupList({ setup, notes }: Results): string {
  const source = setup.crdListsFromCache ? "kube-apiserver's cache" : 'etcd, which flatters this server on plain lists';
  return [
    `${setup.date}: ${setup.machine}; load average ${setup.loadAverage.toFixed(1)} before the run.`,
    `Node ${setup.node}, Kubernetes ${setup.kubernetes}, etcd ${setup.etcd}.`,
    `The CRD's consistent lists came from ${source}.`,
    `${figure(setup.applications)} ${MAIN_KIND} applications and ${figure(setup.otherApplications)} of ` +
      `${setup.kinds.length - 1} other kinds; ${setup.watchers} watchers; gzip ${setup.gzip ? '' : 'not '}asked for.`,
    ...(setup.profiled ? ['This server ran under the profiler, which slows it.'] : []),
    ...notes,
  ]
    .map((line) => `- ${line}`)
    .join('\n');
}

function rowTable({ rows }: Results): string {
  const lines = ROWS.flatMap(({ id, title }) => {
    const row = rows[id];
    if (!row?.ours) return [];
    const { medianMs } = row.ours;
    const summaries = CONTENDERS.map((contender) => row[contender]);
    const times = summaries.map((one) => (one ? `${figure(one.medianMs)} (${figure(one.p99Ms)})` : ''));
    const ratios = [row.crd, row.peer].map((theirs) => figure(theirs && medianMs / theirs.medianMs));
    const sizes = summaries.flatMap((one) => (one ? figure(one.medianBytes / 1024) : []));
    return [[title, ...times, ...ratios, sizes.join(' / ')]];
  });
  const names = CONTENDERS.map((id) => NAMES[id]);
  return table(['Median (p99), ms', ...names, `÷ ${NAMES.crd}`, `÷ ${NAMES.peer}`, 'KiB sent'], lines);
}

function costTable({ writesPerSecond, peakMiB, start, scale }: Results): string {
  const line = <T>(title: string, values: ByContender<T> | undefined, show: (value: T) => string): string[][] =>
    values ? [[title, ...CONTENDERS.map((id) => (values[id] === undefined ? '' : show(values[id])))]] : [];
  const times = ({ listeningMs, readyMs }: StartTimes): string => `${figure(listeningMs)} / ${figure(readyMs)}`;
  const large = `with ${figure(scale?.applications)}`;
  return table(
    ['Cost', ...CONTENDERS.map((id) => NAMES[id])],
    [
      ...line(`Writes per second from ${WRITERS} clients`, writesPerSecond, figure),
      ...line('Peak memory, MiB', peakMiB, figure),
      ...line(`Peak memory ${large} and ${figure(scale?.watchers)} watchers, MiB`, scale?.peakMiB, figure),
      ...line('Listening / ready when empty, ms', start?.empty, times),
      ...line('Listening / ready when loaded, ms', start?.full, times),
      ...line(`Listening / ready ${large}, ms`, scale?.start, times),
      ...line(`First full list ${large}, ms`, scale?.firstListMs, figure),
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

function hostTable({ hostRequests = {} }: Results): string {
  const describe = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([request, count]) => `${figure(count)} ${request}`)
      .join(', ') || 'none';
  const lines = Object.entries(hostRequests).map(([verb, all]) => [
    verb,
    ...SERVERS.map((id) => (all[id] ? describe(all[id]) : '')),
  ]);
  return table(['Host requests', ...SERVERS.map((id) => NAMES[id])], lines);
}
