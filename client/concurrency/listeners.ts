import type { Logger } from 'pino';

/** Callbacks that cannot harm their caller or each other. */
export class Listeners<Arguments extends unknown[] = []> {
  readonly #listeners = new Set<(...values: Arguments) => void>();
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  get size(): number {
    return this.#listeners.size;
  }

  /** Gives the function that removes the listener. */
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

  /** Tests the condition now and at each call. False if the signal aborts or the time passes first. */
  until(condition: () => boolean, signal: AbortSignal, ms?: number): Promise<boolean> {
    if (condition()) return Promise.resolve(true);
    if (signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const settle = (met: boolean): void => {
        remove();
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
        resolve(met);
      };
      const giveUp = (): void => settle(false);
      const remove = this.add(() => condition() && settle(true));
      const timer = ms === undefined ? undefined : setTimeout(giveUp, ms);
      signal.addEventListener('abort', giveUp);
    });
  }
}
