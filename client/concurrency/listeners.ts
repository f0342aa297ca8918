import { once } from 'node:events';
import type { Logger } from 'pino';
import { Deadline } from './deadline.js';

/** A set of callbacks. If one throws, the error is logged and the others are still called. */
export class Listeners<Arguments extends unknown[] = []> {
  readonly #listeners = new Set<(...values: Arguments) => void>();
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  get size(): number {
    return this.#listeners.size;
  }

  /** Returns the function that removes the listener. */
  add(listener: (...values: Arguments) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  call(...values: Arguments): void {
    for (const listener of this.#listeners) {
      try {
        listener(...values);
      } catch (err) {
        this.#log.error({ err }, 'a listener of a cache failed');
      }
    }
  }

  /** Resolves to true once `condition` holds, now or after a `call`. False if the signal aborts or `ms` pass first. */
  async until(condition: () => boolean, signal: AbortSignal, ms?: number): Promise<boolean> {
    let met = condition();
    if (met || signal.aborted) return met;
    const wait = new Deadline(signal, ms);
    const remove = this.add(() => (met ||= condition()) && wait.abort());
    await once(wait.signal, 'abort');
    remove();
    wait.release();
    return met;
  }
}
