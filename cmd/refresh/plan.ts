import { concurrently } from '../../client/concurrency/concurrently.js';
import type { HostError } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import { describeApplication, type ApplicationRef } from '../../diagnostics/selection.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import type { ApplicationsApi } from './api.js';
import { listPaths, notTaken, pathsOf, sortFields, type SortedFields } from './fields.js';
import { readinessOf, whyNotNow } from './readiness.js';
import { isAccessDenied, isRefusal } from './retries.js';
import { CALLS_AT_ONCE, type Surveyed } from './survey.js';

/** What is to happen to one application. */
export interface Step {
  ref: ApplicationRef;
  uid: string | undefined;
  changes: FieldState[];
  /** `wait` is for one that an earlier run has refreshed, and that is still upgrading. */
  action: 'refresh' | 'skip' | 'wait';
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

  const steps = candidates.flatMap((candidate): Step[] => {
    const { ref, application, changes } = candidate;
    const step = { ref, uid: application.metadata.uid, changes };
    if (refreshed.has(candidate)) return [{ ...step, action: 'refresh' }];
    const unfinished = changes.length ? undefined : leftByEarlierRun(candidate);
    if (unfinished) return [{ ...step, ...unfinished }];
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
 * holds today's values and is not Ready. One that has failed stops nothing, since its owner may have broken it.
 */
function leftByEarlierRun({ application, current }: Candidate): Pick<Step, 'action' | 'why'> | undefined {
  const { metadata, status } = application;
  if (!current.length || (metadata.generation ?? 1) === 1 || status?.installFailures) return undefined;
  const { state, reason } = readinessOf(application);
  if (state === 'upgrading') return { action: 'wait', why: `it has today's values, and is not Ready yet (${reason})` };
  return state === 'failed' ? { action: 'skip', why: `it has today's values, and has failed (${reason})` } : undefined;
}
