import { setTimeout as sleep } from 'node:timers/promises';
import { timeout } from '../../apis/meta/status.js';
import { unlessAborted } from './deadline.js';

/** Its signal aborts once every caller has stopped waiting. */
type Work<T> = (signal: AbortSignal) => Promise<T>;

interface Flight<T> {
  result: Promise<T>;
  started: boolean;
  waiters: number;
  controller: AbortController;
}

/**
 * Lets callers with the same key share one run of some work, like Go's `singleflight`. A caller that gives a signal
 * stops waiting when it aborts, and gets a 504.
 */
export class SingleFlight<T> {
  /** For each key, the run that was asked for last. */
  readonly #flights = new Map<string, Flight<T>>();
  readonly #maxQueueMs: number | undefined;

  /** With `maxQueueMs`, a run waits no longer than that for the one before it, which may have stalled. */
  constructor(maxQueueMs?: number) {
    this.#maxQueueMs = maxQueueMs;
  }

  get size(): number {
    return this.#flights.size;
  }

  has(key: string): boolean {
    return this.#flights.has(key);
  }

  /** The result of the run that is under way, or else of a new one. */
  join(key: string, work: Work<T>, signal?: AbortSignal): Promise<T> {
    return this.#wait(key, this.#flights.get(key) ?? this.#enqueue(key, work), signal);
  }

  /** The result of a run that starts after this call. Callers that come during one run share the next. */
  next(key: string, work: Work<T>, signal?: AbortSignal): Promise<T> {
    const last = this.#flights.get(key);
    return this.#wait(key, last && !last.started ? last : this.#enqueue(key, work), signal);
  }

  #enqueue(key: string, work: Work<T>): Flight<T> {
    const ahead = this.#flights.get(key)?.result.catch(() => {});
    const turn = ahead && this.#maxQueueMs ? Promise.race([ahead, sleep(this.#maxQueueMs)]) : Promise.resolve(ahead);
    const controller = new AbortController();
    const result = turn.then(() => {
      flight.started = true;
      return work(controller.signal);
    });
    const flight = { result, started: false, waiters: 0, controller };
    this.#flights.set(key, flight);
    return flight;
  }

  async #wait(key: string, flight: Flight<T>, signal: AbortSignal | undefined): Promise<T> {
    flight.waiters++;
    try {
      if (!signal) return await flight.result;
      return await unlessAborted(flight.result, signal, () => timeout('the cluster did not answer in time'));
    } finally {
      if (--flight.waiters === 0) {
        flight.controller.abort();
        if (this.#flights.get(key) === flight) this.#flights.delete(key);
      }
    }
  }
}
