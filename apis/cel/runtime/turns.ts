import { setImmediate } from 'node:timers/promises';

/** How long evaluations may follow each other before other requests get a turn. */
export const TURN_MS = 10;

/** Of all requests together, since it is one event loop that they hold up. */
let busyMs = 0;

/** Counts the time since `startedAt` as spent on CEL. Gives a promise to wait for once that adds up to a turn. */
export function giveWay(startedAt: number): Promise<void> | undefined {
  busyMs += performance.now() - startedAt;
  if (busyMs < TURN_MS) return undefined;
  busyMs = 0;
  return setImmediate();
}
