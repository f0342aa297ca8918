import { setTimeout as sleep } from 'node:timers/promises';
import { HostError, HostUnreachable } from '../../client/errors.js';

export const MAX_ATTEMPTS = 5;
const MAX_PAUSE_SECONDS = 30;

/** Whether the same call may well succeed a moment later. */
export function isPassing(error: unknown): boolean {
  if (error instanceof HostUnreachable) return true;
  return error instanceof HostError && [429, 502, 503, 504].includes(error.code) && !isRefusal(error);
}

/** Whether the write was turned down: by validation, RBAC, a policy, or a webhook, which may choose any code. */
export function isRefusal(error: unknown): error is HostError {
  if (!(error instanceof HostError)) return false;
  return (
    [400, 403, 413, 422].includes(error.code) ||
    /admission webhook ".*" denied the request/.test(error.status.message ?? '')
  );
}

export function isAccessDenied(error: unknown): error is HostError {
  return error instanceof HostError && error.isAccessDenied;
}

/** Waits as long as the answer asked for, or a second. Rejects if the signal aborts. */
export function pauseAfter(error: unknown, signal: AbortSignal): Promise<void> {
  const seconds = (error instanceof HostError ? error.retryAfter : undefined) ?? 1;
  return sleep(Math.min(seconds, MAX_PAUSE_SECONDS) * 1000, undefined, { signal });
}

/** For a call that is safe to repeat. */
export async function withRetries<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (attempt === MAX_ATTEMPTS || !isPassing(error)) throw error;
      await pauseAfter(error, signal);
    }
  }
}
