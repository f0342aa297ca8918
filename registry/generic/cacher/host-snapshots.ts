import { setTimeout as sleep } from 'node:timers/promises';
import { qualifiedName, StatusError, timeout } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { cacheMetrics } from '../../../client/cache-metrics.js';
import { currentVersion, listFromHost, type HostSelection } from '../../../client/list-watch.js';
import { comparePlaces, type Snapshot } from './row-index.js';
import type { Row, Rows } from './row.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';

/** As long as Kubernetes waits for a version from the future. */
export const FUTURE_WAIT_MS = 3000;

export function tooLargeVersion(version: number, current: number): StatusError {
  const causes = [{ reason: 'ResourceVersionTooLarge', message: 'Too large resource version' }];
  return new StatusError(504, 'Timeout', `Timeout: Too large resource version: ${version}, current: ${current}`, {
    details: { causes, retryAfterSeconds: 1 },
  });
}
const POLL_MS = 200;
/** A read that takes longer may have stalled, so the next one does not wait for it. */
const QUEUE_WAIT_MS = 1000;

interface SharedRead<B extends KubeObject> {
  result: Promise<Snapshot<B>>;
  started: boolean;
  waiting: number;
  controller: AbortController;
}

/**
 * Snapshots that memory cannot supply. Each is a whole namespace or partition, because the host neither sorts nor
 * selects by served names and labels. Requests share reads, so a crowd costs the host little. Throws `HostFailure`.
 */
export class HostSnapshots<B extends KubeObject> {
  readonly #cache: WatchCache<B>;
  readonly #view: View<B>;
  readonly #rows: Rows<B>;
  readonly #reads = new Map<string, SharedRead<B>>();

  constructor(cache: WatchCache<B>, view: View<B>, rows: Rows<B>) {
    this.#cache = cache;
    this.#view = view;
    this.#rows = rows;
  }

  selection(namespace: string): HostSelection {
    return { namespace, labelSelector: [this.#cache.labelSelector, this.#view.hostSelector].filter(Boolean).join() };
  }

  /** Exactly `version`, or with none the state at some moment after this call. */
  async read(namespace: string, version: number | undefined, signal: AbortSignal): Promise<Snapshot<B>> {
    const key = `${namespace}/${version}`;
    const known = this.#reads.get(key);
    const joinable = known && !known.controller.signal.aborted && (version !== undefined || !known.started);
    const read = joinable ? known : this.#begin(key, known, { ...this.selection(namespace), version });
    read.waiting++;
    try {
      return await unlessAborted(read.result, signal);
    } finally {
      if (!--read.waiting) {
        read.controller.abort();
        if (this.#reads.get(key) === read) this.#reads.delete(key);
      }
    }
  }

  /** etcd's revision, once it is at least `version` or the time is up. */
  async awaitVersion(namespace: string, version: number, waitMs: number, signal: AbortSignal): Promise<number> {
    const giveUpAt = performance.now() + waitMs;
    for (;;) {
      const current = await currentVersion(this.#cache.source, { namespace }, signal);
      if (current >= version || performance.now() >= giveUpAt) return current;
      await unlessAborted(sleep(POLL_MS), signal);
    }
  }

  /** Refuses a version that the cluster has not reached, in the words that clients look for. */
  async requireVersion(namespace: string, version: number, signal: AbortSignal): Promise<void> {
    if (version <= this.#cache.version) return;
    const current = await this.awaitVersion(namespace, version, FUTURE_WAIT_MS, signal);
    if (current < version) throw tooLargeVersion(version, current);
  }

  #begin(
    key: string,
    before: SharedRead<B> | undefined,
    selection: HostSelection & { version?: number },
  ): SharedRead<B> {
    const controller = new AbortController();
    const turn = before ? Promise.race([before.result.catch(() => undefined), sleep(QUEUE_WAIT_MS)]) : undefined;
    const result = Promise.resolve(turn).then(() => {
      read.started = true;
      return this.#list(selection, controller.signal);
    });
    const read = { result, started: false, waiting: 0, controller };
    this.#reads.set(key, read);
    return read;
  }

  async #list(selection: HostSelection & { version?: number }, signal: AbortSignal): Promise<Snapshot<B>> {
    cacheMetrics(this.#cache.telemetry.metrics).hostLists.inc({ resource: qualifiedName(this.#view.info) });
    const rows: Row<B>[] = [];
    const version = await listFromHost(this.#cache.source, selection, signal, (backing) => {
      const entry = this.#cache.entryOf(backing);
      if (entry?.isIn(this.#view.partition, '')) rows.push(this.#rows.of(entry));
    });
    return { version, rows: rows.sort(comparePlaces) };
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(timeout('the cluster did not answer in time'));
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
