import { NAMES, ROWS, type Results } from './results.js';
import { MANY_MANIFESTS } from './validate.js';
import { atLeast, ifMeasured, type Verdict } from './verdict.js';

/** Two medians count as the same cost up to this ratio, which allows for the noise between two runs. */
const SAME_COST = 1.25;

/** The lowest allowed ratio of our writes per second to theirs. */
const THROUGHPUT = { crd: 0.5, peer: 1.3 };

const RIVALS = ['crd', 'peer'] as const;

/** A verdict on each target that the run measured. */
export function judge(results: Results): Verdict[] {
  return [ratioTargets, throughputTargets, processTargets, scaleTargets, tenantTargets].flatMap((of) => of(results));
}

function ratioTargets({ rows }: Results): Verdict[] {
  return ROWS.flatMap((row) =>
    RIVALS.flatMap((rival) => {
      const { ours, [rival]: theirs } = rows[row.id] ?? {};
      return ifMeasured(
        `${row.title} ÷ ${NAMES[rival]}`,
        ours && theirs && ours.medianMs / theirs.medianMs,
        row[rival],
      );
    }),
  );
}

function throughputTargets({ writesPerSecond = {} }: Results): Verdict[] {
  return RIVALS.flatMap((rival) => {
    const { ours, [rival]: theirs } = writesPerSecond;
    return ours && theirs ? [atLeast(`Writes per second ÷ ${NAMES[rival]}`, ours / theirs, THROUGHPUT[rival])] : [];
  });
}

function processTargets({ start, peakMiB, validate }: Results): Verdict[] {
  return [
    ...ifMeasured('Peak memory, MiB', peakMiB.ours, 300),
    ...ifMeasured('Listening when empty, ms', start?.empty.ours?.listeningMs, 1000),
    ...ifMeasured('Ready when empty, ms', start?.empty.ours?.readyMs, 3000),
    ...ifMeasured('Validate one manifest, ms', validate?.oneMs, 1000),
    ...ifMeasured(`Validate ${MANY_MANIFESTS} manifests, ms`, validate?.manyMs, 5000),
  ];
}

function scaleTargets({ scale, setup }: Results): Verdict[] {
  if (!scale || !setup.applications) return [];
  const listLimit = scale.applications / setup.applications;
  const growth = ROWS.flatMap(({ id, title }) => {
    const row = scale.rows[id];
    const limit = id === 'list' ? listLimit : SAME_COST;
    return ifMeasured(`At scale: ${title} ÷ before`, row && row.after.medianMs / row.before.medianMs, limit);
  });
  return [
    ...growth,
    ...ifMeasured('At scale: p99 of gets during a full list, ms', scale.getsDuringList.p99Ms, 100),
    ...ifMeasured('At scale: peak memory, MiB', scale.peakMiB.ours, 450),
    ...ifMeasured('At scale: listening, ms', scale.start.ours?.listeningMs, 1000),
    ...ifMeasured('At scale: ready, ms', scale.start.ours?.readyMs, 15_000),
  ];
}

function tenantTargets({ tenants = [] }: Results): Verdict[] {
  return tenants.flatMap(({ id, verdicts }) => verdicts.map((one) => ({ ...one, target: `${id}: ${one.target}` })));
}
