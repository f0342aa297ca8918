import { formatAge } from '../../apis/meta/duration.js';
import { concurrently } from '../../client/concurrency/concurrently.js';
import { describeApplication } from '../../diagnostics/selection.js';
import type { ApplicationsApi } from '../applications/api.js';
import { listPaths } from './fields.js';
import { isFailure, PENDING, skipped, type Outcome } from './outcome.js';
import { stepsTo, type Plan, type Step } from './plan.js';
import { takeChanges } from './take.js';
import { awaitReady } from './wait.js';

export interface RolloutOptions {
  maxUnavailable: number;
  /** For each application, in nanoseconds. */
  timeout: bigint;
  includeNotReady: boolean;
  progress: (line: string) => void;
}

/** In nanoseconds. It is enough to read an application, which may have failed since the plan. */
const SHORTEST_WAIT = 3_000_000_000n;
const STILL_OUTDATED = 'it was not Ready when the plan was made; run this again to refresh it';

export type Outcomes = Map<Step, Outcome>;

/** The outcome of each step before anything is done. */
export function initialOutcomes({ steps }: Plan): Outcomes {
  const outcomeOf = ({ action, why }: Step): Outcome =>
    action === 'skip' ? skipped(why) : { ...PENDING, message: why };
  return new Map(steps.map((step) => [step, outcomeOf(step)]));
}

/** Carries out the plan. After a failure it starts no more, and sees those under way to their end. */
export async function rollOut(api: ApplicationsApi, plan: Plan, options: RolloutOptions): Promise<Outcomes> {
  const { maxUnavailable, timeout, includeNotReady, progress } = options;
  const outcomes = initialOutcomes(plan);
  let stopped = false;
  const mayStart = (): boolean => !stopped && !api.signal.aborted;

  // Those of an earlier run share one timeout, or each that is stuck would hold up every run for that long.
  const earlierOnesUntil = process.hrtime.bigint() + timeout;

  async function carryOut(step: Step, say: (text: string) => void): Promise<Outcome> {
    const onProgress = (reason: string): void => say(`waiting (${reason})`);
    if (step.action === 'wait') {
      const left = earlierOnesUntil - process.hrtime.bigint();
      const options = { timeout: left > SHORTEST_WAIT ? left : SHORTEST_WAIT, onProgress };
      const result = await awaitReady(api, { ...step, changes: [] }, options);
      if (result.outcome === 'timed-out') return skipped(step.why);
      return result.outcome === 'ready' && step.changes.length ? skipped(STILL_OUTDATED) : result;
    }
    const taken = mayStart() ? await takeChanges(api, step, { includeNotReady, mayStart }) : PENDING;
    if (taken !== 'stored') return taken;
    say(`refreshed ${listPaths(step.changes)}`);
    return awaitReady(api, step, { timeout, onProgress });
  }

  // Those that are upgrading already take the first places.
  const queue = [...stepsTo('wait', plan), ...stepsTo('refresh', plan)];
  await concurrently([...queue.entries()], Math.min(maxUnavailable, queue.length), async ([index, step]) => {
    const say = (text: string): void =>
      progress(`[${index + 1}/${queue.length}] ${describeApplication(step.ref)}: ${text}`);
    const startedAt = performance.now();
    const result = await carryOut(step, say);
    outcomes.set(step, result);
    stopped ||= isFailure(result);
    if (result.outcome === 'ready') say(`Ready after ${formatAge(performance.now() - startedAt)}`);
    else if (result.outcome === 'skipped' || isFailure(result)) say(`${result.outcome}: ${result.message}`);
  });
  return outcomes;
}
