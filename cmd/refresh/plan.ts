import { canonicalJson } from '../../apis/meta/json.js';
import { concurrently } from '../../client/concurrency/concurrently.js';
import type { HostError } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import { describeApplication, type ApplicationRef } from '../../diagnostics/selection.js';
import type { Application } from '../../registry/apps/mapping.js';
import type { ApplicationsApi, Field } from './api.js';
import { listPaths, notTaken, pathsOf, sortFields, type SortedFields } from './fields.js';
import { readinessOf, whyNotNow } from './readiness.js';
import { isAccessDenied, isRefusal } from './retries.js';
import { CALLS_AT_ONCE, type Surveyed } from './survey.js';

/** What is to happen to one application. */
export interface Step {
  ref: ApplicationRef;
  uid: string | undefined;
  changes: Field[];
  /** `wait` and `stop` are for one that an earlier run has refreshed, and that is still upgrading, or has failed. */
  action: 'refresh' | 'skip' | 'wait' | 'stop';
  /** For every action but `refresh`. */
  why?: string;
}

export interface Plan {
  /** How many applications are selected. Those with nothing to do have no step. */
  selected: number;
  steps: Step[];
  /** How many fields only `--path` would take. */
  left: { others: number; withdrawn: number };
}

export interface PlanOptions {
  paths: string[];
  includeNotReady: boolean;
}

type Candidate = Surveyed & SortedFields;

export async function makePlan(api: ApplicationsApi, surveyed: Surveyed[], options: PlanOptions): Promise<Plan> {
  const candidates = surveyed.map((one) => ({ ...one, ...sortFields(one.fields, options.paths) }));
  const outdated = candidates.filter(({ changes }) => changes.length);
  const obstacles = await findObstacles(api, outdated, options);
  const refreshed = new Set(outdated.filter((one) => !obstacles.has(one)));
  const rolling = new Set([...refreshed].flatMap(({ changes }) => changes.map(valueKey)));

  const steps = candidates.flatMap((candidate): Step[] => {
    const { ref, application, changes } = candidate;
    const step = { ref, uid: application.metadata.uid, changes };
    if (refreshed.has(candidate)) return [{ ...step, action: 'refresh' }];
    const unfinished = leftByEarlierRun(candidate, rolling);
    if (unfinished) return [{ ...step, ...unfinished, changes: [] }];
    return changes.length ? [{ ...step, action: 'skip', why: obstacles.get(candidate) }] : [];
  });
  const count = (group: keyof SortedFields): number => candidates.reduce((sum, one) => sum + one[group].length, 0);
  return { selected: candidates.length, steps, left: { others: count('others'), withdrawn: count('withdrawn') } };
}

/** Why each application that cannot be refreshed cannot: by its status, or else by the server's dry run. */
async function findObstacles(
  api: ApplicationsApi,
  outdated: Candidate[],
  { includeNotReady }: PlanOptions,
): Promise<Map<Candidate, string>> {
  const obstacles = new Map<Candidate, string>();
  let denial: HostError | undefined;
  await concurrently(outdated, CALLS_AT_ONCE, async (candidate) => {
    try {
      const why = whyNotNow(readinessOf(candidate.application), includeNotReady) ?? (await tryOut(api, candidate));
      if (why) obstacles.set(candidate, why);
    } catch (cause) {
      if (!isRefusal(cause)) {
        throw new Error(
          `the dry run for ${describeApplication(candidate.ref)} failed: ${hostMessageOf(cause as Error)}`,
          { cause },
        );
      }
      if (isAccessDenied(cause)) denial = cause;
      obstacles.set(candidate, `it is refused: ${hostMessageOf(cause)}`);
    }
  });
  // A caller who may refresh nothing must not be told that all went well.
  if (denial && obstacles.size === outdated.length) throw denial;
  return obstacles;
}

async function tryOut(api: ApplicationsApi, { ref, changes }: Candidate): Promise<string | undefined> {
  const answer = await api.dryRun(ref, pathsOf(changes));
  if (!answer) return 'it has been deleted';
  const different = notTaken(changes, answer);
  return different.length ? `a dry run stores another value at ${listPaths(different)}` : undefined;
}

/**
 * Nothing records a run, so this goes by what one leaves behind: an application that was installed, has been edited,
 * holds today's value and is not Ready. `rolling` are the values that this run would give to others.
 */
function leftByEarlierRun(candidate: Candidate, rolling: Set<string>): Pick<Step, 'action' | 'why'> | undefined {
  const { application, changes, current } = candidate;
  if (!current.length || !mayHaveBeenRefreshed(application)) return undefined;
  const { state, reason } = readinessOf(application);
  if (state === 'upgrading' && !changes.length) {
    return { action: 'wait', why: `it has today's values, and is not Ready yet (${reason})` };
  }
  // With nothing left to roll on, it may be the last of the earlier run, whose failure must not turn into success.
  const suspects = rolling.size || changes.length ? current.filter((field) => rolling.has(valueKey(field))) : current;
  if (state !== 'failed' || !suspects.length) return undefined;
  return { action: 'stop', why: `it has today's ${listPaths(suspects)}, and has failed (${reason})` };
}

function mayHaveBeenRefreshed({ metadata, status }: Application): boolean {
  return (metadata.generation ?? 1) > 1 && !status?.installFailures;
}

function valueKey({ path, current }: Field): string {
  return canonicalJson([path, current]);
}
