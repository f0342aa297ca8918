import type { Registry } from 'prom-client';
import { flowOf, type Flow } from '../../apis/flowcontrol/fair-queue.js';
import { tooManyRequests, unavailable } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import { measureBudget } from '../../client/budget-metrics.js';
import { isMaster } from '../authentication/users.js';
import type { HttpContext } from '../request/context.js';

/** Zero is no limit. */
export interface WatchLimitOptions {
  maxWatches: number;
  maxWatchesPerUser: number;
}

/** The ServiceAccounts of one namespace may together hold as many watches as a user, and this many times those still free. */
const GROUP_SHARE_OF_FREE = 3;

/** At shutdown watches end in batches, so that their clients do not all reach the other replicas at once. */
const WATCH_BATCHES = 40;
const MIN_WATCH_BATCH = 20;
const WATCH_BATCH_MS = 50;
/** How long a watch that starts during the drain lasts. client-go lists again if a watch ends within a second. */
const LAST_WATCH_MS = 1200;
/** A watch that is still open this long after it was ended has a client that does not read, and is disconnected. */
const WATCH_END_MS = 3000;

/** Counts the open watches. A watch may last for an hour, so none is queued. */
export class WatchLimits {
  readonly #options: WatchLimitOptions;
  readonly #watches = new Set<HttpContext>();
  /** By user, and by group of ServiceAccounts. */
  readonly #held = new Map<string, number>();
  readonly #countRejection: () => void;
  #ending = false;

  constructor(options: WatchLimitOptions, metrics: Registry) {
    this.#options = options;
    const used = (): number => this.#watches.size;
    this.#countRejection = measureBudget(metrics, { name: 'watches', limit: options.maxWatches, used });
  }

  admit(context: HttpContext): void {
    const why = this.#whyRefused(context.user);
    if (why) {
      this.#countRejection();
      context.terminated = true;
      throw tooManyRequests(`Too many watches: ${why}, please try again later.`);
    }
    if (this.#ending) endWatch(context, LAST_WATCH_MS);
    const flow = flowOf(context.user);
    this.#watches.add(context);
    this.#count(flow, 1);
    context.onClose(() => {
      this.#watches.delete(context);
      this.#count(flow, -1);
    });
  }

  /** Ends every open watch cleanly, in about two seconds at most. */
  endAll(): void {
    this.#ending = true;
    const batchSize = Math.max(MIN_WATCH_BATCH, Math.ceil(this.#watches.size / WATCH_BATCHES));
    for (const [index, context] of [...this.#watches].entries()) {
      endWatch(context, Math.floor(index / batchSize) * WATCH_BATCH_MS);
    }
  }

  #whyRefused(caller: UserInfo): string | undefined {
    const { maxWatches, maxWatchesPerUser } = this.#options;
    const free = maxWatches ? maxWatches - this.#watches.size : Infinity;
    if (free <= 0) return `this server holds ${maxWatches}`;
    if (isMaster(caller)) return undefined;

    const { user, group } = flowOf(caller);
    const [ofUser = 0, ofGroup = 0] = [this.#held.get(user), this.#held.get(group)];
    if (maxWatchesPerUser && ofUser >= maxWatchesPerUser) return `you hold ${ofUser}`;
    const overShare = group !== user && ofGroup >= Math.min(maxWatchesPerUser || Infinity, GROUP_SHARE_OF_FREE * free);
    return overShare ? `the ServiceAccounts of your namespace hold ${ofGroup}` : undefined;
  }

  #count({ user, group }: Flow, change: number): void {
    for (const key of new Set([user, group])) {
      const held = (this.#held.get(key) ?? 0) + change;
      if (held > 0) this.#held.set(key, held);
      else this.#held.delete(key);
    }
  }
}

function endWatch(context: HttpContext, afterMs: number): void {
  const timers = [
    setTimeout(() => context.abort(unavailable('the server is shutting down')), afterMs),
    setTimeout(() => context.request.socket.destroy(), afterMs + WATCH_END_MS),
  ];
  context.onClose(() => timers.forEach(clearTimeout));
}
