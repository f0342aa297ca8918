import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../apis/meta/status.js';

type Falsy = false | null | undefined | 0 | '';

const POLL_MS = 50;

/** Polls until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
export async function until<T>(
  what: string,
  probe: () => T | Falsy | Promise<T | Falsy>,
  seconds = 30,
  signal?: AbortSignal,
): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  let cause: unknown;
  do {
    signal?.throwIfAborted();
    try {
      const found = await probe();
      if (found) return found;
      cause = undefined;
    } catch (error) {
      cause = error;
    }
    await sleep(POLL_MS);
  } while (Date.now() < deadline);
  throw new Error(`timed out after ${seconds} s waiting for ${what}${cause ? `: ${messageOf(cause)}` : ''}`, { cause });
}
