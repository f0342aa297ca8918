import { NAMES, ROWS, type Results } from './results.js';

export interface Verdict {
  target: string;
  value: number;
  limit: number;
  met: boolean;
}

/** Two medians count as the same cost up to this ratio, which allows for the noise between two runs. */
const SAME_COST = 1.25;

/** A verdict on each target that the run measured. */
export function judge(results: Results): Verdict[] {
  return [...ratioTargets(results), ...processTargets(results), ...scaleTargets(results)];
}

function verdict(target: string, value: number | undefined, limit: number | undefined): Verdict[] {
  return value === undefined || limit === undefined ? [] : [{ target, value, limit, met: value <= limit }];
}

function ratioTargets({ rows }: Results): Verdict[] {
  return ROWS.flatMap((row) =>
    (['crd', 'peer'] as const).flatMap((rival) => {
      const { ours, [rival]: theirs } = rows[row.id] ?? {};
      return verdict(`${row.title} ÷ ${NAMES[rival]}`, ours && theirs && ours.medianMs / theirs.medianMs, row[rival]);
    }),
  );
}

function processTargets({ start, peakMiB }: Results): Verdict[] {
  return [
    ...verdict('Peak memory, MiB', peakMiB.ours, 300),
    ...verdict('Listening when empty, ms', start?.empty.ours?.listeningMs, 1000),
    ...verdict('Ready when empty, ms', start?.empty.ours?.readyMs, 3000),
  ];
}

function scaleTargets({ scale, setup }: Results): Verdict[] {
  if (!scale) return [];
  const growth = ROWS.flatMap(({ id, title }) => {
    const row = scale.rows[id];
    const limit = id === 'list' ? scale.applications / setup.applications : SAME_COST;
    return verdict(`At scale: ${title} ÷ before`, row && row.after.medianMs / row.before.medianMs, limit);
  });
  return [
    ...growth,
    ...verdict('At scale: p99 of gets during a full list, ms', scale.getsDuringList.p99Ms, 100),
    ...verdict('At scale: peak memory, MiB', scale.peakMiB.ours, 450),
    ...verdict('At scale: listening, ms', scale.start.ours?.listeningMs, 1000),
    ...verdict('At scale: ready, ms', scale.start.ours?.readyMs, 15_000),
  ];
}
