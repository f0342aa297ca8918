/**
 * Shares out the time of the event loop. With a plain `setImmediate`, a user with 100 long requests would get 100 turns
 * before the next socket is read. Here the loop runs turns for a few milliseconds at a time, and whoever has lately
 * used more than the others waits for them. The state is this module's own, because a thread has one event loop.
 */
import { setImmediate as nextIteration } from 'node:timers/promises';
import { FairQueue, type Flow } from './fair-queue.js';

/** Work that goes on for longer than this should take another turn. */
export const TURN_MS = 5;
/** What each group may use in one round. */
const QUANTUM_MS = 2;

const waiting = new FairQueue<{ flow: Flow; start: () => void }>();
/** By group, the time that it has used and that later rounds have not yet made up for. */
const usedMs = new Map<string, number>();
let dispatching = false;
const UNKNOWN: Flow = { group: '', user: '' };
/** Whose turn is running. */
let current = UNKNOWN;

/**
 * Resolves when it is the flow's turn, which is charged for all that runs until the work next waits. Code that does not
 * know its caller leaves the flow out, and gets another turn for whoever has the present one.
 */
export function takeTurn(flow = current): Promise<void> {
  return new Promise((start) => {
    waiting.push({ flow, start });
    if (!dispatching) void dispatch();
  });
}

/** For a long loop: `if (turn.isOver) await turn.next()`. */
export class Turn {
  readonly #flow: Flow;
  #endsAt = performance.now() + TURN_MS;

  constructor(flow: Flow) {
    this.#flow = flow;
  }

  get isOver(): boolean {
    return performance.now() > this.#endsAt;
  }

  async next(): Promise<void> {
    await takeTurn(this.#flow);
    this.#endsAt = performance.now() + TURN_MS;
  }
}

async function dispatch(): Promise<void> {
  dispatching = true;
  while (waiting.size > 0) {
    await nextIteration();
    const pauseAt = performance.now() + TURN_MS;
    while (waiting.size > 0 && performance.now() < pauseAt) await runNext();
  }
  dispatching = false;
}

async function runNext(): Promise<void> {
  const turn = waiting.take(({ flow }) => (usedMs.get(flow.group) ?? 0) < QUANTUM_MS);
  if (!turn) return startRound();

  const startedAt = performance.now();
  current = turn.flow;
  turn.start();
  // Called from a microtask, `nextTick` waits until no microtask is left, which is when the turn's work has paused.
  await new Promise((resolve) => process.nextTick(resolve));
  current = UNKNOWN;
  const { group } = turn.flow;
  usedMs.set(group, (usedMs.get(group) ?? 0) + performance.now() - startedAt);
}

function startRound(): void {
  for (const [group, used] of usedMs) {
    if (used > QUANTUM_MS) usedMs.set(group, used - QUANTUM_MS);
    else usedMs.delete(group);
  }
}
