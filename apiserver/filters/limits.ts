import { Gauge, type Registry } from 'prom-client';
import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import { Budget } from '../../client/budget.js';
import { isMaster } from '../authentication/users.js';
import type { HttpContext, MemoryLimits } from '../request/context.js';
import type { Middleware } from '../request/middleware.js';
import { isHealthCheck, isReadOnly } from '../request/request-info.js';
import { SlowClients } from '../request/slow-clients.js';
import { WatchLimits, type WatchLimitOptions } from './watch-limits.js';

/** Zero is no limit. */
export interface LimitOptions extends WatchLimitOptions {
  maxRequestsInflight: number;
  maxMutatingRequestsInflight: number;
}

/** A request that waits here also holds a seat of kube-apiserver's, so the wait is short. */
const QUEUE = { waitMs: 3000, length: 400 };
const BUFFERED_BYTES = 128 * 2 ** 20;
/** What each byte of a URL or of the headers costs, beyond the size of an ordinary request's. */
const HEAD_COST = { ordinaryBytes: 4096, factor: 4 };
/** Parsed selectors cost far more, up to their limit on terms. */
const SELECTOR_COST = { ordinaryBytes: 512, factor: 40 };
const MAX_SELECTOR_BYTES = 4 * 2 ** 20;

/**
 * Makes a request wait for a seat and for its turn, or answers 429. Health checks are exempt, so that a busy server is
 * not restarted.
 */
export function withLimits(limits: Limits): Middleware {
  return async ({ context }, _response, next) => {
    if (!isHealthCheck(context.info)) {
      await limits.admit(context);
      await takeTurn(flowOf(context.user));
    }
    next();
  };
}

/** What requests in flight may take. Each holds its share until its response closes, or its watch has started. */
export class Limits implements MemoryLimits {
  readonly buffers: Budget;
  readonly slowClients = new SlowClients();
  readonly watches: WatchLimits;
  readonly #seats: Record<'reads' | 'discovery' | 'writes' | 'hooks', Budget>;

  constructor(options: LimitOptions, metrics: Registry) {
    const budget = (name: string, limit: number, what = 'requests'): Budget =>
      new Budget({ name, limit, what, queue: QUEUE }, metrics);
    this.buffers = budget('buffered_bytes', BUFFERED_BYTES, 'large requests at once');
    this.watches = new WatchLimits(options, metrics);
    const { reads, discovery, writes, hooks } = (this.#seats = {
      reads: budget('reads', options.maxRequestsInflight),
      // kubectl needs discovery for every command, and the aggregator takes it for a sign of life.
      discovery: budget('discovery', options.maxRequestsInflight),
      writes: budget('writes', options.maxMutatingRequestsInflight),
      // Anybody can call a hook, so it must not be able to take the seats of writes.
      hooks: budget('hooks', options.maxMutatingRequestsInflight),
    });
    new Gauge({
      name: 'apiserver_current_inflight_requests',
      help: 'Requests that are being served, not counting watches that have started.',
      labelNames: ['request_kind'],
      registers: [metrics],
      collect() {
        this.set({ request_kind: 'readOnly' }, reads.used + discovery.used);
        this.set({ request_kind: 'mutating' }, writes.used);
        this.set({ request_kind: 'hook' }, hooks.used);
      },
    });
  }

  async admit(context: HttpContext): Promise<void> {
    const { info, user, rawUrl, request } = context;
    const headBytes = request.rawHeaders.reduce((bytes, { length }) => bytes + length, rawUrl.length);
    const selectorBytes = Math.min(costOf(rawUrl.length, SELECTOR_COST), MAX_SELECTOR_BYTES);
    await context.reserve(costOf(headBytes, HEAD_COST) + selectorBytes, { wait: false });
    if (info.verb === 'watch') this.watches.admit(context);

    const seats = this.#seats[!isReadOnly(info) ? 'writes' : info.resource ? 'reads' : 'discovery'];
    const flow = flowOf(user);
    context.leaveSeat = isMaster(user) ? seats.take(flow, 1) : await seats.acquire(flow, 1, context.signal);
    context.onClose(context.leaveSeat);
  }

  /** Its caller is unknown, so all calls share one flow. */
  async admitHook(context: HttpContext): Promise<void> {
    context.onClose(await this.#seats.hooks.acquire(flowOf(context.user), 1, context.signal));
  }
}

function costOf(bytes: number, { ordinaryBytes, factor }: typeof HEAD_COST): number {
  return factor * Math.max(0, bytes - ordinaryBytes);
}
