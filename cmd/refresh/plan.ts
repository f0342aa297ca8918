import { concurrently } from '../../client/concurrency/concurrently.js';
import { hostAnswered } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import { describeApplication, type ApplicationRef } from '../../diagnostics/selection.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import type { ApplicationsApi } from '../applications/api.js';
import { readinessOf, whyNotNow } from '../applications/readiness.js';
import { isAccessDenied, isRefusal } from '../applications/retries.js';
import { listPaths, notTaken, pathsOf, sortFields, type FieldOptions, type SortedFields } from './fields.js';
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
  /** How many fields only `--path` would take, and only `--remove-withdrawn` would remove. */
  left: { others: number; withdrawn: number };
}

export interface PlanOptions extends FieldOptions {
  includeNotReady: boolean;
}

type Candidate = Surveyed & SortedFields;

export function stepsTo(action: Step['action'], { steps }: Plan): Step[] {
  return steps.filter((step) => step.action === action);
}

export async function makePlan(api: ApplicationsApi, surveyed: Surveyed[], options: PlanOptions): Promise<Plan> {
  const candidates = surveyed.map((one) => ({ ...one, ...sortFields(one.fields, options) }));
  const outdated = candidates.filter(({ changes }) => changes.length);
  const obstacles = await findObstacles(api, outdated, options);

  const steps = candidates.flatMap((candidate): Step[] => {
    const { ref, application, changes, failure } = candidate;
    const step = { ref, uid: application.metadata.uid, changes };
    const why = failure ? `its defaults cannot be read: ${failure}` : obstacles.get(candidate);
    if (changes.length && !why) return [{ ...step, action: 'refresh' }];
    const unfinished = leftByEarlierRun(candidate);
    if (unfinished) return [{ ...step, ...unfinished }];
    return why ? [{ ...step, action: 'skip', why }] : [];
  });
  // A rule that fails for one tenant's spec must not hold up the fleet, but a broken Secret must not pass for success.
  const unreadable = candidates.find(({ failure }) => failure);
  if (unreadable && steps.every(({ action }) => action === 'skip')) {
    throw new Error(`cannot read the defaults of ${describeApplication(unreadable.ref)}: ${unreadable.failure}`);
  }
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
  let fault: Error | undefined;
  await concurrently(outdated, CALLS_AT_ONCE, async (candidate) => {
    try {
      const why = whyNotNow(readinessOf(candidate.application), includeNotReady) ?? (await tryOut(api, candidate));
      if (why) obstacles.set(candidate, why);
    } catch (cause) {
      const message = hostMessageOf(cause as Error);
      const error = new Error(`the dry run for ${describeApplication(candidate.ref)} failed: ${message}`, { cause });
      // A 500 may be this application's alone, as when a webhook that selects it is down.
      if (!isRefusal(cause) && !hostAnswered(cause, 500)) throw error;
      const isAboutEdit = isRefusal(cause) && !isAccessDenied(cause);
      if (!isAboutEdit) fault = error;
      const hint = isAboutEdit && candidate.changes.length > 1 ? '; --path can take its other fields' : '';
      obstacles.set(candidate, `it is refused: ${message}${hint}`);
    }
  });
  // A caller who may or can refresh nothing must not be told that all went well.
  if (fault && obstacles.size === outdated.length) throw fault;
  return obstacles;
}

async function tryOut(api: ApplicationsApi, { ref, changes }: Candidate): Promise<string | undefined> {
  const answer = await api.dryRun(ref, pathsOf(changes));
  if (!answer) return 'it has been deleted';
  const different = notTaken(changes, answer);
  return different.length ? `a dry run stores another value at ${listPaths(different)}` : undefined;
}

/** For an application that is not Ready, and whose last edit, or an unfinished one, was a refresh. */
function leftByEarlierRun({ application, lastRefreshGeneration }: Candidate): Pick<Step, 'action' | 'why'> | undefined {
  if (!lastRefreshGeneration) return undefined;
  const { metadata, status } = application;
  const isLastEdit = metadata.generation === lastRefreshGeneration;
  if (!isLastEdit && (status?.observedGeneration ?? 0) >= lastRefreshGeneration) return undefined;
  const { state, reason } = readinessOf(application);
  if (state === 'upgrading')
    return { action: 'wait', why: `it was refreshed earlier, and is not Ready yet (${reason})` };
  return state === 'failed'
    ? { action: 'skip', why: `it was refreshed earlier, and has failed (${reason})` }
    : undefined;
}
