import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import { Deadline } from '../../../client/concurrency/deadline.js';
import type { TenantChange } from './history.js';
import type { Viewer } from './tenant.js';

/** Ends one watcher's wait. No change up to `quietThrough` has concerned that watcher. */
type Wake = (quietThrough: number) => void;

/** Stands for those who see every tenant. No subject is spelled like this. */
const ADMINISTRATORS = '*';

/** Wakes the watchers that a change concerns, and has them take turns, so that their number delays nobody. */
export class Dispatcher {
  readonly #version: () => number;
  /** By subject. */
  readonly #waiting = new Map<string, Set<Wake>>();

  /** `version` gives the version up to which changes have been announced. */
  constructor(version: () => number) {
    this.#version = version;
  }

  /**
   * Waits for a change that may concern the viewer, for the signal or for `ms`, and then for the viewer's turn.
   * Returns the version up to which no change has concerned it.
   */
  async wait({ flow, subjects, seesAll }: Viewer, signal: AbortSignal, ms: number): Promise<number> {
    if (signal.aborted) return 0;
    const keys = seesAll ? [ADMINISTRATORS] : subjects;
    const deadline = new Deadline(signal, ms);
    const quietThrough = await new Promise<number>((resolve) => {
      const wake: Wake = (version) => {
        for (const key of keys) this.#remove(key, wake);
        resolve(version);
      };
      for (const key of keys) this.#waiting.set(key, (this.#waiting.get(key) ?? new Set()).add(wake));
      deadline.signal.addEventListener('abort', () => wake(this.#version()));
    });
    deadline.release();
    await takeTurn(flow);
    return quietThrough;
  }

  announce({ version, before, after, flipped, grants }: TenantChange): void {
    const isShown = (key: string): boolean => key === ADMINISTRATORS || grants.has(key);
    const concerned = before === after ? flipped : [...this.#waiting.keys()].filter(isShown);
    for (const key of concerned) for (const wake of this.#waiting.get(key) ?? []) wake(version - 1);
  }

  /** For what may end every watch. */
  wakeAll(): void {
    for (const waiting of this.#waiting.values()) for (const wake of waiting) wake(0);
  }

  #remove(key: string, wake: Wake): void {
    const waiting = this.#waiting.get(key);
    if (waiting?.delete(wake) && !waiting.size) this.#waiting.delete(key);
  }
}
