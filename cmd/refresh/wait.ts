import { formatDuration } from '../../apis/meta/duration.js';
import type { ApplicationsApi } from '../applications/api.js';
import { follow, type Judge, type WaitOptions } from '../applications/follow.js';
import { readinessOf } from '../applications/readiness.js';
import { listPaths, notTaken } from './fields.js';
import { DELETED, failed, skipped, type Outcome } from './outcome.js';
import type { Step } from './plan.js';

/** Waits for Flux's verdict on the application's newest generation, so an edit meanwhile is waited for too. */
export async function awaitReady(api: ApplicationsApi, step: Step, options: WaitOptions): Promise<Outcome> {
  const judge: Judge<Outcome> = (application, note) => {
    const { state, reason } = readinessOf(application);
    switch (state) {
      case 'upgrading':
        return note(reason);
      case 'ready':
        return confirmValues(api, step);
      case 'failed':
        return failed(reason);
      case 'suspended':
        return failed('it was suspended before it turned Ready');
      case 'deleting':
        return DELETED;
    }
  };

  const { outcome, latest } = await follow(api, step, { ...options, judge, deleted: DELETED, denied: failed });
  if (outcome) return outcome;
  const detail = latest ? ` (${latest})` : '';
  return api.signal.aborted
    ? { outcome: 'interrupted', message: `it has the new values, and is not Ready yet${detail}` }
    : { outcome: 'timed-out', message: `it is not Ready after ${formatDuration(options.timeout)}${detail}` };
}

/** What is Ready may be a later edit, which has undone ours. */
async function confirmValues(api: ApplicationsApi, { ref, changes }: Step): Promise<Outcome> {
  const defaults = await api.defaults(ref);
  if (!defaults) return DELETED;
  const undone = notTaken(changes, defaults);
  return undone.length ? skipped(`another edit has replaced the new ${listPaths(undone)}`) : { outcome: 'ready' };
}
