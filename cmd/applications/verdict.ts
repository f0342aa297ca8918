import { formatDuration } from '../../apis/meta/duration.js';
import { findCondition } from '../../apis/meta/types.js';
import type { ApplicationRef } from '../../diagnostics/selection.js';
import type { Application } from '../../registry/apps/mapping.js';
import type { ApplicationsApi } from './api.js';
import { follow, type Judge, type WaitOptions } from './follow.js';
import { readinessOf, reasonOf } from './readiness.js';

/** How `--wait` ended. The message follows the application's name. */
export interface Verdict {
  outcome: 'ready' | 'stalled' | 'suspended' | 'deleted' | 'denied' | 'timed-out';
  message: string;
}

export interface Subject {
  ref: ApplicationRef;
  /** As it was read before the wait. */
  application: Application;
  /** Whether Flux has handled a request of ours. Until then, the status is about an earlier attempt. */
  isHandled?: (application: Application) => boolean;
}

const DELETED: Verdict = { outcome: 'deleted', message: 'has been deleted' };

/** Waits until the present generation is Ready, or cannot turn so by itself. Also gives what was read last. */
export async function awaitVerdict(
  api: ApplicationsApi,
  { ref, application: first, isHandled = () => true }: Subject,
  options: WaitOptions,
): Promise<{ verdict: Verdict; application: Application }> {
  let last = first;
  const judge: Judge<Verdict> = (application, note) => {
    last = application;
    const { state, reason } = readinessOf(application);
    if (state === 'deleting') return DELETED;
    if (state === 'suspended') return { outcome: 'suspended', message: 'is suspended until an operator resumes it' };
    const ready = findCondition(application, 'Ready');
    if (!isHandled(application)) {
      return note(ready?.status === 'Unknown' ? reasonOf(ready) : 'waiting for Flux to handle the request');
    }
    if (state === 'ready') return { outcome: 'ready', message: 'is Ready' };
    const stalled = findCondition(application, 'Stalled');
    if (stalled?.status === 'True') {
      const reasons = new Set([reasonOf(stalled), reason]);
      return { outcome: 'stalled', message: `is Stalled: ${[...reasons].join('; ')}` };
    }
    if (state === 'failed' && ready?.status === 'False') return note(`Flux will try again after ${reason}`);
    // After an edit, the failure of the spec before it shows until Flux starts on the edit.
    const isOld = ready?.reason === 'InstallFailed' || ready?.reason === 'UpgradeFailed';
    return note(isOld ? `waiting for Flux to finish generation ${application.metadata.generation}` : reasonOf(ready));
  };

  const denied = (message: string): Verdict => ({ outcome: 'denied', message: `may not be Ready: ${message}` });
  const target = { ref, uid: first.metadata.uid };
  const { outcome, latest } = await follow(api, target, { ...options, judge, deleted: DELETED, denied });
  const message = `is not Ready after ${formatDuration(options.timeout)}${latest ? ` (${latest})` : ''}`;
  return { verdict: outcome ?? { outcome: 'timed-out', message }, application: last };
}
