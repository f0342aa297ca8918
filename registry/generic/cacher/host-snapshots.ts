import { expired, qualifiedName, timeout, unavailable } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { cacheMetrics } from '../../../client/cache-metrics.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { poll } from '../../../client/concurrency/poll.js';
import { SingleFlight } from '../../../client/concurrency/single-flight.js';
import { currentVersion, listFromHost } from '../../../client/list-watch.js';
import type { HostSelection } from '../../../client/pager.js';
import type { Converter, ServedObject } from './converter.js';
import { tooLargeVersion } from './protocol.js';
import { compareSortKeys, type Snapshot } from './sorted-index.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';

/** As long as Kubernetes waits for a version from the future. */
export const FUTURE_WAIT_MS = 3000;
const POLL_MS = 200;
/** A read that takes longer may have stalled, so the next one does not wait for it. */
const QUEUE_WAIT_MS = 1000;
/** Of the objects in one snapshot that the cache does not hold anyway. */
const MAX_UNCACHED_BYTES = 32 * 2 ** 20;
const PAST_READ_WAIT_MS = 5000;

/**
 * Lists from the host, for reads that memory cannot answer. Each covers a whole namespace or partition, because the
 * host cannot sort or select by served names and labels. Concurrent requests share a list. Throws `HostFailure`.
 */
export class HostSnapshots<B extends KubeObject> {
  readonly #cache: WatchCache<B>;
  readonly #view: View<B>;
  readonly #converter: Converter<B>;
  readonly #reads = new SingleFlight<Snapshot<B>>(QUEUE_WAIT_MS);
  /** Reads of different past versions share nothing, so those of one namespace run one after the other. */
  readonly #pastReads = new KeyLock(PAST_READ_WAIT_MS);

  constructor(cache: WatchCache<B>, view: View<B>, converter: Converter<B>) {
    this.#cache = cache;
    this.#view = view;
    this.#converter = converter;
  }

  selection(namespace: string): HostSelection {
    const selectors = [this.#cache.options.labelSelector, this.#view.hostSelector];
    return { namespace, labelSelector: selectors.filter(Boolean).join() };
  }

  /** The state at exactly `version`, or without one at some moment after this call. */
  read(namespace: string, version: number | undefined, signal: AbortSignal): Promise<Snapshot<B>> {
    const key = `${namespace}/${version}`;
    const list = (shared: AbortSignal): Promise<Snapshot<B>> =>
      this.#list({ ...this.selection(namespace), version }, shared);
    if (version === undefined) return this.#reads.next(key, list, signal);
    return this.#reads.join(key, (shared) => this.#pastReads.hold(namespace, () => list(shared)), signal);
  }

  /** etcd's revision, once it is at least `version` or the time is up. */
  async awaitVersion(namespace: string, version: number, waitMs: number, signal: AbortSignal): Promise<number> {
    let current = 0;
    const reached = async (): Promise<boolean> => {
      current = await currentVersion(this.#cache.source, { namespace }, signal);
      return current >= version;
    };
    const found = await poll(reached, { intervalMs: POLL_MS, timeoutMs: waitMs, signal });
    if (!found && signal.aborted) throw timeout('the cluster did not answer in time');
    return current;
  }

  /** Throws the 504 `ResourceVersionTooLarge` unless the cluster reaches this version in time. */
  async requireVersion(namespace: string, version: number, signal: AbortSignal): Promise<void> {
    if (version <= this.#cache.version) return;
    const current = await this.awaitVersion(namespace, version, FUTURE_WAIT_MS, signal);
    if (current < version) throw tooLargeVersion(version, current);
  }

  async #list(selection: HostSelection & { version?: number }, signal: AbortSignal): Promise<Snapshot<B>> {
    cacheMetrics(this.#cache.telemetry.metrics).hostLists.inc({ resource: qualifiedName(this.#view.info) });
    const objects: ServedObject<B>[] = [];
    let uncachedBytes = 0;
    const version = await listFromHost(this.#cache.source, selection, signal, (backing) => {
      const entry = this.#cache.entryOf(backing);
      if (!entry?.isIn(this.#view.partition, '')) return;
      objects.push(this.#converter.served(entry));
      if (this.#cache.entryAt(entry.namespace, entry.name) !== entry) uncachedBytes += entry.size;
      if (uncachedBytes <= MAX_UNCACHED_BYTES) return;
      throw selection.version === undefined
        ? unavailable(`cannot list ${qualifiedName(this.#view.info)}: they are still loading`)
        : expired(`too much has changed since resource version ${selection.version}: list again`);
    });
    return { version, objects: objects.sort(compareSortKeys), uncachedBytes };
  }
}
