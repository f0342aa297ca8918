import { PREFLIGHT_CHECKS, runChecks } from './checks.js';
import type { CheckContext } from './checks/context.js';
import type { Finding } from './checks/finding.js';

/** Every call is a line of the cluster's audit log, so a check that is marked `seldom` is part of one run in this many. */
const SELDOM_EVERY = 10;

/** Returns a function that runs the checks that are due, and gives the latest findings of all. */
export function preflightRuns(): (context: CheckContext) => Promise<Finding[]> {
  let runs = 0;
  let latest: Finding[] = [];

  /** A failure, or a question that got no answer, is looked at again in each run, so that it clears soon. */
  const isSettled = (name: string): boolean =>
    !latest.some(({ check, status, cause }) => check === name && (status === 'failed' || cause === 'unknown'));

  return async (context) => {
    const due = PREFLIGHT_CHECKS.filter(({ name, seldom }) => !seldom || runs % SELDOM_EVERY === 0 || !isSettled(name));
    const fresh = await runChecks(due, context);
    runs++;
    latest = PREFLIGHT_CHECKS.flatMap((one) =>
      (due.includes(one) ? fresh : latest).filter(({ check }) => check === one.name),
    );
    return latest;
  };
}
