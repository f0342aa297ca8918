import type { Registry } from 'prom-client';
import { FairQueue, type Flow } from '../apis/flowcontrol/fair-queue.js';
import { StatusError, tooManyRequests } from '../apis/meta/status.js';
import { measureBudget } from './budget-metrics.js';
import { Deadline } from './concurrency/deadline.js';

export interface BudgetOptions {
  /** For the metrics. */
  name: string;
  /** Zero is no limit. */
  limit: number;
  /** What a 429 says that there is too much of. */
  what: string;
  /** How long a request may wait, and how many of one user may. Without it, they wait for as long as it takes. */
  queue?: { waitMs: number; length: number };
}

/** A 429 of this server's own, as opposed to one that a webhook gave. */
export class OverBudget extends StatusError {}

/** Gives the share back. A second call does nothing. */
export type Release = () => void;

interface Waiter {
  flow: Flow;
  amount: number;
  grant: (release: Release) => void;
}

/** A user may hold as much as is still free, and a group three times that: a half and three quarters of the whole. */
const SHARE_OF_FREE = { user: 1, group: 3 };

/**
 * A limited thing that users share, such as seats for requests or bytes of buffers. Shares shrink as the budget fills,
 * so a few busy users always leave room for a newcomer. Whoever is over their share waits in a fair queue.
 */
export class Budget {
  readonly #options: BudgetOptions;
  readonly #held = { user: new Map<string, number>(), group: new Map<string, number>() };
  readonly #waiting = new FairQueue<Waiter>();
  readonly #countRejection: () => void;
  #used = 0;

  constructor(options: BudgetOptions, metrics: Registry) {
    this.#options = options;
    this.#countRejection = measureBudget(metrics, {
      ...options,
      used: () => this.#used,
      queued: () => this.#waiting.size,
    });
  }

  get used(): number {
    return this.#used;
  }

  /** Waits for a share. Throws a 429 if the queue is full, the wait is too long, or the signal aborts. */
  async acquire(flow: Flow, amount: number, signal?: AbortSignal): Promise<Release> {
    if (this.#waiting.sizeOf(flow) === 0 && this.#fits(flow, amount)) return this.take(flow, amount);
    if (signal?.aborted || this.#isQueueFull(flow)) throw this.#rejection();

    const wait = new Deadline(signal, this.#options.queue?.waitMs);
    try {
      return await new Promise<Release>((resolve, reject) => {
        const grant = (release: Release): void => {
          wait.release();
          resolve(release);
        };
        const waiter = { flow, amount, grant };
        this.#waiting.push(waiter);
        wait.signal.addEventListener('abort', () => {
          this.#waiting.remove(waiter);
          reject(this.#rejection(!signal?.aborted));
          this.#dispatch();
        });
      });
    } finally {
      wait.release();
    }
  }

  /** As `acquire`, for something that is in memory already, where waiting would only keep it there. */
  acquireNow(flow: Flow, amount: number): Release {
    if (!this.#fits(flow, amount)) throw this.#rejection();
    return this.take(flow, amount);
  }

  /** Takes the amount whether or not it fits, for a caller who is exempt. */
  take(flow: Flow, amount: number): Release {
    this.#count(flow, amount);
    let held = amount;
    return () => {
      this.#count(flow, -held);
      held = 0;
      this.#dispatch();
    };
  }

  #fits(flow: Flow, amount: number): boolean {
    const { limit } = this.#options;
    if (limit === 0) return true;
    const freeAfter = limit - this.#used - amount;
    const withinShare = (level: keyof Flow): boolean => {
      const held = this.#held[level].get(flow[level]);
      return held === undefined || held + amount <= SHARE_OF_FREE[level] * freeAfter;
    };
    return freeAfter >= 0 && withinShare('user') && withinShare('group');
  }

  #isQueueFull(flow: Flow): boolean {
    const { length = Infinity } = this.#options.queue ?? {};
    return this.#waiting.sizeOf(flow) >= length || this.#waiting.sizeOfGroup(flow) >= 2 * length;
  }

  #count(flow: Flow, amount: number): void {
    this.#used += amount;
    for (const level of ['user', 'group'] as const) {
      const held = (this.#held[level].get(flow[level]) ?? 0) + amount;
      if (held > 0) this.#held[level].set(flow[level], held);
      else this.#held[level].delete(flow[level]);
    }
  }

  #dispatch(): void {
    const fits = ({ flow, amount }: Waiter): boolean => this.#fits(flow, amount);
    for (let next; (next = this.#waiting.take(fits));) next.grant(this.take(next.flow, next.amount));
  }

  #rejection(counted = true): StatusError {
    if (counted) this.#countRejection();
    const { code, reason, message, details } = tooManyRequests(
      `Too many ${this.#options.what}, please try again later.`,
    );
    return new OverBudget(code, reason, message, { details });
  }
}
