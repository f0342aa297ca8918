import { toMilliseconds } from '../../apis/meta/duration.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { poll } from '../../client/concurrency/poll.js';
import { HostFailure } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import type { ApplicationRef } from '../../diagnostics/selection.js';
import type { Application } from '../../registry/apps/mapping.js';
import type { ApplicationsApi } from './api.js';
import { isAccessDenied } from './retries.js';

/** Polling needs only `get`, and outlasts a restart of the server with no more code. */
const POLL_MS = 1000;

export interface WaitOptions {
  /** In nanoseconds. */
  timeout: bigint;
  /** Gets what the application is waiting for, each time that it changes. */
  onProgress: (reason: string) => void;
}

/** Gives the outcome, or tells `note` what it is waiting for. */
export type Judge<T> = (application: Application, note: (reason: string) => undefined) => T | undefined | Promise<T>;

interface Outcomes<T> {
  judge: Judge<T>;
  deleted: T;
  denied: (message: string) => T;
}

/** Reads an application until there is an outcome. There is none if the time runs out, or the command is interrupted. */
export async function follow<T>(
  api: ApplicationsApi,
  { ref, uid }: { ref: ApplicationRef; uid?: string },
  { timeout, onProgress, judge, deleted, denied }: WaitOptions & Outcomes<T>,
): Promise<{ outcome?: T; latest?: string }> {
  let latest: string | undefined;
  const note = (reason: string): undefined => {
    if (reason !== latest) onProgress((latest = reason));
  };

  async function probe(signal: AbortSignal): Promise<T | undefined> {
    const application = await api.get(ref, signal);
    return application && application.metadata.uid === uid ? judge(application, note) : deleted;
  }

  const outcome = await withTimeout(api.signal, toMilliseconds(timeout), (signal) => {
    const onError = (error: Error): T | undefined => {
      if (signal.aborted) return undefined;
      if (!(error instanceof HostFailure)) throw error;
      const message = `cannot read it: ${hostMessageOf(error)}`;
      return isAccessDenied(error) ? denied(message) : note(message);
    };
    return poll<T>(() => probe(signal).catch(onError), { intervalMs: POLL_MS, signal });
  });
  return { outcome, latest };
}
