import { setTimeout as sleep } from 'node:timers/promises';

export type Falsy = false | null | undefined | 0 | '';

export interface PollOptions {
  intervalMs: number;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/**
 * Calls `probe` until it gives something truthy, and returns that; or `undefined`, once the time is up or the signal
 * has aborted. It probes at least once. Where an event tells of the change, `Listeners.until` is the better way.
 */
export async function poll<T>(
  probe: () => T | Falsy | Promise<T | Falsy>,
  { intervalMs, timeoutMs = Infinity, signal }: PollOptions,
): Promise<T | undefined> {
  const giveUpAt = performance.now() + timeoutMs;
  do {
    const found = await probe();
    if (found) return found;
    if (performance.now() >= giveUpAt) break;
    await sleep(intervalMs, undefined, { signal }).catch(() => undefined);
  } while (!signal?.aborted);
  return undefined;
}
