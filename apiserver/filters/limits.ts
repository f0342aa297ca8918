import { Gauge, type Registry } from 'prom-client';
import { unavailable } from '../../apis/meta/status.js';
import { isMaster } from '../authentication/users.js';
import type { HttpContext } from '../request/context.js';
import { tooManyRequests } from '../request/errors.js';
import type { Middleware } from '../request/middleware.js';
import { isHealthCheck, isReadOnly } from '../request/request-info.js';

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

/** At shutdown watches end in batches, so that their clients do not all reach the other replicas at once. */
const WATCH_BATCHES = 40;
const MIN_WATCH_BATCH = 20;
const WATCH_BATCH_MS = 50;
/** How long a watch that starts during the drain lasts. client-go lists again if a watch ends within a second. */
const LAST_WATCH_MS = 1200;
/** A watch that is still open this long after it was ended has a client that does not read, and is disconnected. */
const WATCH_END_MS = 3000;

/** Answers 429 to a request over its limit. Health checks are exempt, so that a busy server is not restarted. */
export function withLimits(limits: Limits): Middleware {
  return ({ context }, _response, next) => {
    if (!isHealthCheck(context.info)) limits.admit(context);
    next();
  };
}

/** Counts the requests in flight. Each holds a seat until its response closes. */
export class Limits {
  readonly #options: LimitOptions;
  readonly #seats: Record<'readOnly' | 'mutating' | 'hook', Seats>;
  readonly #watches = new Set<HttpContext>();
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

  admit(context: HttpContext): void {
    if (context.info.verb === 'watch') this.#admitWatch(context);
    else take(this.#seats[isReadOnly(context.info) ? 'readOnly' : 'mutating'], context, isMaster(context.user));
  }

  admitHook(context: HttpContext): void {
    take(this.#seats.hook, context, false);
  }

  /** Ends every open watch cleanly, in about two seconds at most. */
  endWatches(): void {
    this.#ending = true;
    const batchSize = Math.max(MIN_WATCH_BATCH, Math.ceil(this.#watches.size / WATCH_BATCHES));
    for (const [index, context] of [...this.#watches].entries()) {
      endWatch(context, Math.floor(index / batchSize) * WATCH_BATCH_MS);
    }
  }

  #admitWatch(context: HttpContext): void {
    const { maxWatches, maxWatchesPerUser } = this.#options;
    const { username } = context.user;
    const held = this.#watchesByUser.get(username) ?? 0;
    if (isFull(this.#watches.size, maxWatches)) refuse(context, `Too many watches: this server holds ${maxWatches}`);
    if (isFull(held, maxWatchesPerUser) && !isMaster(context.user))
      refuse(context, `Too many watches: you hold ${held}`);
    if (this.#ending) endWatch(context, LAST_WATCH_MS);
    this.#watches.add(context);
    this.#watchesByUser.set(username, held + 1);
    context.onClose(() => {
      this.#watches.delete(context);
      const left = (this.#watchesByUser.get(username) ?? 1) - 1;
      if (left > 0) this.#watchesByUser.set(username, left);
      else this.#watchesByUser.delete(username);
    });
  }
}

function endWatch(context: HttpContext, afterMs: number): void {
  const timers = [
    setTimeout(() => context.abort(unavailable('the server is shutting down')), afterMs),
    setTimeout(() => context.request.socket.destroy(), afterMs + WATCH_END_MS),
  ];
  context.onClose(() => timers.forEach(clearTimeout));
}

function isFull(taken: number, limit: number): boolean {
  return limit > 0 && taken >= limit;
}

function take(seats: Seats, context: HttpContext, exempt: boolean): void {
  if (!exempt && isFull(seats.taken, seats.limit)) refuse(context, 'Too many requests');
  seats.taken++;
  context.onClose(() => seats.taken--);
}

function refuse(context: HttpContext, why: string): never {
  context.terminated = true;
  throw tooManyRequests(`${why}, please try again later.`);
}
