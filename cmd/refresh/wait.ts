import { formatDuration, toMilliseconds } from '../../apis/meta/duration.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { poll } from '../../client/concurrency/poll.js';
import { HostFailure } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import type { ApplicationsApi } from './api.js';
import { listPaths, notTaken } from './fields.js';
import { DELETED, failed, skipped, type Outcome } from './outcome.js';
import type { Step } from './plan.js';
import { readinessOf } from './readiness.js';
import { isAccessDenied } from './retries.js';

/** Polling needs only `get`, and outlasts a restart of the server with no more code. */
const POLL_MS = 1000;

export interface WaitOptions {
  /** In nanoseconds. */
  timeout: bigint;
  /** Gets what the application is waiting for, each time that it changes. */
  onProgress: (reason: string) => void;
}

/** Waits for Flux's verdict on the application's newest generation, so an edit meanwhile is waited for too. */
export async function awaitReady(
  api: ApplicationsApi,
  step: Step,
  { timeout, onProgress }: WaitOptions,
): Promise<Outcome> {
  let latest: string | undefined;
  const note = (reason: string): undefined => {
    if (reason !== latest) onProgress((latest = reason));
  };

  async function probe(signal: AbortSignal): Promise<Outcome | undefined> {
    const application = await api.get(step.ref, signal);
    if (!application || application.metadata.uid !== step.uid) return DELETED;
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
  }

  const outcome = await withTimeout(api.signal, toMilliseconds(timeout), (signal) => {
    const onError = (error: Error): Outcome | undefined => {
      if (signal.aborted) return undefined;
      if (!(error instanceof HostFailure)) throw error;
      const message = `cannot read it: ${hostMessageOf(error)}`;
      return isAccessDenied(error) ? failed(message) : note(message);
    };
    return poll(() => probe(signal).catch(onError), { intervalMs: POLL_MS, signal });
  });
  if (outcome) return outcome;
  const detail = latest ? ` (${latest})` : '';
  return api.signal.aborted
    ? { outcome: 'interrupted', message: `it has the new values, and is not Ready yet${detail}` }
    : { outcome: 'timed-out', message: `it is not Ready after ${formatDuration(timeout)}${detail}` };
}

/** What is Ready may be a later edit, which has undone ours. */
async function confirmValues(api: ApplicationsApi, { ref, changes }: Step): Promise<Outcome> {
  const defaults = await api.defaults(ref);
  if (!defaults) return DELETED;
  const undone = notTaken(changes, defaults);
  return undone.length ? skipped(`another edit has replaced the new ${listPaths(undone)}`) : { outcome: 'ready' };
}
