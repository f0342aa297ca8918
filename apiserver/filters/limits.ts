import { Gauge, type Registry } from 'prom-client';
import { StatusError, unavailable } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import { isMaster } from '../authentication/users.js';
import type { Call } from '../request/context.js';
import type { RequestInfo } from '../request/exchange.js';
import { isReadOnly } from '../request/request-info.js';

/** Zero is no limit. */
export interface LimitOptions {
  maxRequestsInflight: number;
  maxMutatingRequestsInflight: number;
  maxWatches: number;
  maxWatchesPerUser: number;
}

interface Seats {
  limit: number;
  taken: number;
}

/** Watches end in batches, so that their clients do not all reach the other replicas at once. */
const WATCH_BATCHES = 40;
const MIN_WATCH_BATCH = 20;
const WATCH_BATCH_MS = 50;
/** For a watch that starts in the drain. client-go takes one that ends within a second for a failure, and lists again. */
const LAST_WATCH_MS = 1200;
/** A watch that has not ended by then has a consumer who does not read. */
const WATCH_END_MS = 3000;

export function tooManyRequests(message: string, retryAfterSeconds = 1): StatusError {
  return new StatusError(429, 'TooManyRequests', message, { details: { retryAfterSeconds } });
}

/** Counts the requests in flight, and turns away those that are too many. A place is held until the call closes. */
export class Limits {
  readonly #options: LimitOptions;
  readonly #seats: Record<'readOnly' | 'mutating' | 'hook', Seats>;
  readonly #watches = new Set<Call>();
  readonly #watchesByUser = new Map<string, number>();
  #ending = false;

  constructor(options: LimitOptions, metrics: Registry) {
    this.#options = options;
    const seats = (this.#seats = {
      readOnly: { limit: options.maxRequestsInflight, taken: 0 },
      mutating: { limit: options.maxMutatingRequestsInflight, taken: 0 },
      // Anybody can call a hook, so it must not be able to take the seats of writes.
      hook: { limit: options.maxMutatingRequestsInflight, taken: 0 },
    });
    new Gauge({
      name: 'apiserver_current_inflight_requests',
      help: 'Requests that are being served, without watches.',
      labelNames: ['request_kind'],
      registers: [metrics],
      collect() {
        for (const [kind, { taken }] of Object.entries(seats)) this.set({ request_kind: kind }, taken);
      },
    });
  }

  admit(call: Call, info: RequestInfo, user: UserInfo): void {
    if (info.verb === 'watch') this.#admitWatch(call, user);
    else take(this.#seats[isReadOnly(info) ? 'readOnly' : 'mutating'], call, isMaster(user));
  }

  admitHook(call: Call): void {
    take(this.#seats.hook, call, false);
  }

  /** Ends every open watch cleanly, in about two seconds at most. */
  endWatches(): void {
    this.#ending = true;
    const batchSize = Math.max(MIN_WATCH_BATCH, Math.ceil(this.#watches.size / WATCH_BATCHES));
    for (const [index, call] of [...this.#watches].entries()) {
      endWatch(call, Math.floor(index / batchSize) * WATCH_BATCH_MS);
    }
  }

  #admitWatch(call: Call, user: UserInfo): void {
    const { maxWatches, maxWatchesPerUser } = this.#options;
    const { username } = user;
    const held = this.#watchesByUser.get(username) ?? 0;
    if (isFull(this.#watches.size, maxWatches)) refuse(call, `Too many watches: this server holds ${maxWatches}`);
    if (isFull(held, maxWatchesPerUser) && !isMaster(user)) refuse(call, `Too many watches: you hold ${held}`);
    if (this.#ending) endWatch(call, LAST_WATCH_MS);
    this.#watches.add(call);
    this.#watchesByUser.set(username, held + 1);
    call.onClose(() => {
      this.#watches.delete(call);
      const left = (this.#watchesByUser.get(username) ?? 1) - 1;
      if (left > 0) this.#watchesByUser.set(username, left);
      else this.#watchesByUser.delete(username);
    });
  }
}

function endWatch(call: Call, afterMs: number): void {
  const timers = [
    setTimeout(() => call.abort(unavailable('the server is shutting down')), afterMs),
    setTimeout(() => call.request.socket.destroy(), afterMs + WATCH_END_MS),
  ];
  call.onClose(() => timers.forEach(clearTimeout));
}

function isFull(taken: number, limit: number): boolean {
  return limit > 0 && taken >= limit;
}

function take(seats: Seats, call: Call, exempt: boolean): void {
  if (!exempt && isFull(seats.taken, seats.limit)) refuse(call, 'Too many requests');
  seats.taken++;
  call.onClose(() => seats.taken--);
}

function refuse(call: Call, why: string): never {
  call.terminated = true;
  throw tooManyRequests(`${why}, please try again later.`);
}
