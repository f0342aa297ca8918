import { TooHeavy } from '../../flowcontrol/too-heavy.js';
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

let maxExpressionMs = Infinity;

/** From now on, an expression that runs for longer than this in this thread throws `TooHeavy`: it cannot be paused. */
export function limitExpressionTime(ms: number): void {
  maxExpressionMs = ms;
}

export function checkExpressionTime(startedAt: number): void {
  if (performance.now() - startedAt > maxExpressionMs) throw new TooHeavy();
}
