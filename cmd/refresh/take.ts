import { jsonEqual } from '../../apis/meta/json.js';
import { hostAnswered, HostError, HostFailure } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import type { FieldState } from '../../registry/apps/platform-defaults/state.js';
import type { ApplicationsApi, Defaults } from '../applications/api.js';
import { readinessOf, whyNotNow } from '../applications/readiness.js';
import { isRefusal, MAX_ATTEMPTS, pauseAfter } from '../applications/retries.js';
import { fieldAt, listPaths, notTaken } from './fields.js';
import { DELETED, failed, PENDING, skipped, type Outcome } from './outcome.js';
import type { Step } from './plan.js';

export interface TakeOptions {
  includeNotReady: boolean;
  /** Asked just before each write. */
  mayStart: () => boolean;
}

/**
 * Stores the step's changes, or resolves to the outcome of a step that ends without them.
 *
 * Each attempt reads first, and writes only to the version that it read. That also settles an earlier attempt whose
 * answer was lost: it shows in the read, or it makes this one conflict, or it can never be stored.
 */
export async function takeChanges(api: ApplicationsApi, step: Step, options: TakeOptions): Promise<'stored' | Outcome> {
  const { ref, uid, changes } = step;
  let lastError: HostFailure | undefined;
  let uncertain = false;
  const giveUp = (error: Error): Outcome => {
    const doubt = uncertain ? '; the new values may or may not have been stored' : '';
    if (!api.signal.aborted) return failed(hostMessageOf(error) + doubt);
    return uncertain ? { outcome: 'interrupted', message: `no answer came${doubt}` } : PENDING;
  };

  try {
    for (let attempt = 1; ; attempt++) {
      const application = await api.get(ref);
      const defaults = application && (await api.defaults(ref));
      if (!application || !defaults || defaults.metadata.uid !== uid) return DELETED;
      const remaining = notTaken(changes, defaults);
      if (!remaining.length) return 'stored';
      if (lastError && attempt > MAX_ATTEMPTS) return giveUp(lastError);

      const objection = departureFromPlan(remaining, defaults);
      if (objection) return objection;
      const why = whyNotNow(readinessOf(application), options.includeNotReady);
      if (why) return skipped(why);
      if (!uncertain && !options.mayStart()) return PENDING;

      try {
        const answer = await api.take(ref, remaining, application.metadata);
        return answer ? (departureInAnswer(changes, answer) ?? 'stored') : DELETED;
      } catch (error) {
        if (isRefusal(error)) return skipped(`it is refused: ${hostMessageOf(error)}`);
        if (!(error instanceof HostFailure)) throw error;
        lastError = error;
        uncertain ||= !(error instanceof HostError) || error.code >= 500;
        // Each of Flux's writes of the status moves the version.
        if (!hostAnswered(error, 409)) await pauseAfter(error, api.signal);
      }
    }
  } catch (error) {
    if (error instanceof HostFailure || api.signal.aborted) return giveUp(error as Error);
    throw error;
  }
}

/** Whether the write would still do what the confirmed plan says. */
function departureFromPlan(changes: FieldState[], defaults: Defaults): Outcome | undefined {
  const edited = changes.filter(({ path, stored }) => {
    const field = fieldAt(defaults, path);
    return field?.state === 'chosen' || !jsonEqual(field?.stored ?? null, stored);
  });
  if (edited.length) return skipped(`its ${listPaths(edited)} has been edited since the plan`);
  const moved = changes.filter(({ path, current }) => !jsonEqual(fieldAt(defaults, path)?.current ?? null, current));
  return moved.length
    ? failed(`the platform's value of ${listPaths(moved)} has changed since the plan, so nothing was stored`)
    : undefined;
}

/** A webhook may change what the server stores. */
function departureInAnswer(changes: FieldState[], answer: Defaults): Outcome | undefined {
  const different = notTaken(changes, answer);
  return different.length
    ? failed(`the server stored a value other than the plan's at ${listPaths(different)}`)
    : undefined;
}
