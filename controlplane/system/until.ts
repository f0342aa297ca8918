import { messageOf } from '../../apis/meta/status.js';
import { poll, type Falsy } from '../../client/concurrency/poll.js';

/** Waits until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
export async function until<T>(
  what: string,
  probe: () => T | Falsy | Promise<T | Falsy>,
  seconds = 30,
  signal?: AbortSignal,
): Promise<T> {
  let cause: unknown;
  const attempt = async (): Promise<T | Falsy> => {
    signal?.throwIfAborted();
    cause = undefined;
    try {
      return await probe();
    } catch (error) {
      cause = error;
      return undefined;
    }
  };
  const found = await poll(attempt, { intervalMs: 50, timeoutMs: seconds * 1000 });
  if (found) return found;
  throw new Error(`timed out after ${seconds} s waiting for ${what}${cause ? `: ${messageOf(cause)}` : ''}`, { cause });
}
