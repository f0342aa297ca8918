import { takeTurn } from '../../flowcontrol/turns.js';

/** How long CEL may keep the event loop before other requests get a turn. */
export const TURN_MS = 10;

/** Summed over all requests, since they share one event loop. */
let busyMs = 0;

/** Counts the time since `startedAt` as spent on CEL, and yields to the event loop each time that reaches `TURN_MS`. */
export function yieldIfBusy(startedAt: number): Promise<void> | undefined {
  busyMs += performance.now() - startedAt;
  if (busyMs < TURN_MS) return undefined;
  busyMs = 0;
  return takeTurn();
}
