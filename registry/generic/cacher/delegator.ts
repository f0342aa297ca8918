import { LRUCache } from 'lru-cache';
import type { ListOptions } from '../../../apis/meta/options.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostFailure } from '../../../client/errors.js';
import type { Converter } from './converter.js';
import { FUTURE_WAIT_MS, HostSnapshots } from './host-snapshots.js';
import type { CachedRead, ListPolicy } from './list-policy.js';
import type { Partition } from './partition.js';
import { isSameState, SortedIndex, summarize, type Snapshot, type StateSummary } from './sorted-index.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';

export const LOAD_WAIT_MS = 3000;
/** How long a list waits for the cache to catch up, which usually takes milliseconds, before it asks the host. */
const EVENT_WAIT_MS = 500;
const PAGING = { maxSize: 32 * 2 ** 20, ttl: 60_000, ttlAutopurge: true };
/** Bounded by `maxSize`, because with `max` an LRUCache preallocates every slot. */
const BY_NAMESPACE = { maxSize: 10_000, sizeCalculation: () => 1 };

/**
 * Decides, for one view, whether memory or the host answers a read, and under which version. An empty namespace means
 * all of them. Throws `HostFailure`.
 */
export class Delegator<B extends KubeObject> {
  readonly host: HostSnapshots<B>;
  readonly #cache: WatchCache<B>;
  readonly #view: View<B>;
  readonly #partition: Partition<B>;
  readonly #index: SortedIndex<B>;
  /** The snapshots that clients are paging through. */
  #paging?: LRUCache<string, Snapshot<B>>;
  /**
   * By namespace, the newest snapshot from the host. On an idle cluster the cache never reaches its version, but
   * memory may answer under that version for as long as it holds the same state.
   */
  readonly #hostStates = new LRUCache<string, StateSummary & { version: number }>(BY_NAMESPACE);
  readonly #unsubscribe: () => void;
  #policy?: ListPolicy;
  #newestServed = 0;
  #closed = false;

  constructor(cache: WatchCache<B>, view: View<B>, converter: Converter<B>) {
    this.host = new HostSnapshots(cache, view, converter);
    this.#cache = cache;
    this.#view = view;
    this.#partition = cache.partition(view.partition);
    this.#index = new SortedIndex(cache, view.partition, converter);
    this.#policy = cache.options.newListPolicy?.();
    this.#unsubscribe = cache.relists.add((rewound) => rewound && this.#forgetVersions());
  }

  /** The current state. It shows this replica's writes, and is no older than `atLeast` or than the last answer. */
  async latest(namespace: string, atLeast: number, signal: AbortSignal, options?: ListOptions): Promise<Snapshot<B>> {
    const cache = this.#cache;
    if (cache.state === 'loading') await cache.progress.until(() => cache.state !== 'loading', signal, LOAD_WAIT_MS);
    if (cache.notInstalled) {
      return { version: Math.max(cache.version, this.#partition.outdatedThrough + 1), objects: [] };
    }
    const cached = await this.#fromMemory(namespace, signal);
    if (cached && cached.version >= atLeast) {
      const read = { namespace, options, version: cached.version };
      if (!(await this.#prefersHost(read, signal))) return this.#noteServed(cached);
    }
    await this.host.requireVersion(namespace, atLeast, signal);
    return this.#fromHost(namespace, undefined, signal);
  }

  /** The host's state at some moment after this call. */
  async mostRecent(namespace: string, signal: AbortSignal): Promise<Snapshot<B>> {
    const cache = this.#cache;
    if (cache.state === 'loading') await cache.progress.until(() => cache.state !== 'loading', signal, LOAD_WAIT_MS);
    if (cache.notInstalled) return this.latest(namespace, 0, signal);
    const snapshot = await this.#fromHost(namespace, undefined, signal);
    // No watch could start from an outdated version. `latest` waits for a newer one.
    if (snapshot.version > this.#partition.outdatedThrough) return snapshot;
    return this.latest(namespace, snapshot.version, signal);
  }

  /** The state at exactly `version`. Fails with the host's 410 if neither memory nor etcd has it any more. */
  async exact(namespace: string, version: number, signal: AbortSignal): Promise<Snapshot<B>> {
    if (this.#cache.notInstalled) return { version, objects: [] };
    const cached = this.#paging?.get(`${namespace}/${version}`) ?? this.#fromHistory(namespace, version);
    if (cached) return this.#noteServed(cached);
    await this.host.requireVersion(namespace, version, signal);
    return this.#fromHost(namespace, version, signal);
  }

  keepForPaging(namespace: string, snapshot: Snapshot<B>): void {
    const key = `${namespace}/${snapshot.version}`;
    if (this.#closed || this.#paging?.has(key)) return;
    // An object that the cache holds anyway costs a pointer; any other costs its stored and its served bytes.
    const size = snapshot.objects.reduce(
      (sum, { entry }) => sum + (this.#cache.entryAt(entry.namespace, entry.name) === entry ? 64 : 2 * entry.size),
      4096,
    );
    (this.#paging ??= new LRUCache(PAGING)).set(key, snapshot, { size: Math.min(size, PAGING.maxSize) });
  }

  /** The server has ended a watch whose client holds this version. */
  noteWatchEnd(namespace: string, version: number): void {
    // A client can start a watch from any number, so the version is capped at the newest that this replica knows.
    const held = Math.min(version, this.#newestKnown(namespace));
    if (held >= this.#cache.version) this.#policy?.noteWatchEnd(namespace, held);
  }

  close(): void {
    this.#closed = true;
    this.#partition.outdate(Math.max(this.#cache.version, this.#newestServed));
    this.#unsubscribe();
    this.#index.clear();
    this.#forgetVersions();
  }

  #forgetVersions(): void {
    this.#paging?.clear();
    this.#hostStates.clear();
    this.#policy = this.#cache.options.newListPolicy?.();
    this.#newestServed = 0;
  }

  #noteServed(snapshot: Snapshot<B>): Snapshot<B> {
    this.#newestServed = Math.max(this.#newestServed, snapshot.version);
    if (this.#closed) {
      // A request that began before `close` is answered with the old view, so no watch may resume from its version.
      this.#partition.outdate(snapshot.version);
      this.#index.clear();
    }
    return snapshot;
  }

  async #fromMemory(namespace: string, signal: AbortSignal): Promise<Snapshot<B> | undefined> {
    const cache = this.#cache;
    if (!cache.ensureFresh() && cache.state === 'current') {
      await withTimeout(signal, EVENT_WAIT_MS, (limit) => cache.whenCurrent(limit)).catch(() => undefined);
      if (!cache.ensureFresh()) return undefined;
    }
    const writesObserved = cache.writesObserved(this.#view.partition, namespace);
    const lost = (): boolean => cache.state !== 'current';
    const ready = (): boolean => writesObserved() && this.#versionOfMemory(namespace) !== undefined;
    await cache.progress.until(() => lost() || ready(), signal, EVENT_WAIT_MS);
    const version = lost() || !writesObserved() ? undefined : this.#versionOfMemory(namespace);
    return version === undefined ? undefined : { version, objects: this.#index.current(namespace) };
  }

  /** The version for an answer from memory. `undefined` while the cache is behind a list that the host answered. */
  #versionOfMemory(namespace: string): number | undefined {
    const { version } = this.#cache;
    const hostState = this.#hostStates.get(namespace);
    if (!hostState || hostState.version <= version) return version;
    return isSameState(hostState, { version, count: this.#index.count(namespace) }) ? hostState.version : undefined;
  }

  #fromHistory(namespace: string, version: number): Snapshot<B> | undefined {
    if (!this.#cache.loaded) return undefined;
    if (version === this.#versionOfMemory(namespace)) return { version, objects: this.#index.current(namespace) };
    return this.#index.at(namespace, version);
  }

  /** Whether the read needs a newer version than memory's, and the host has one. */
  async #prefersHost(read: Omit<CachedRead, 'outdated' | 'hostIsPast'>, signal: AbortSignal): Promise<boolean> {
    const { outdatedThrough, outdatedAt } = this.#partition;
    const outdated = read.version <= outdatedThrough;
    const hostIsPast = async (held: number, waitMs = 0): Promise<boolean> => {
      const wanted = Math.max(held, outdatedThrough) + 1;
      return (await this.host.awaitVersion(read.namespace, wanted, waitMs, signal)) >= wanted;
    };
    try {
      if (await this.#policy?.prefersHost({ ...read, outdated, hostIsPast })) return true;
      // No watch can start from an outdated version, so just after the view has changed a newer one is worth a wait.
      return outdated && (await hostIsPast(read.version, outdatedAt + FUTURE_WAIT_MS - performance.now()));
    } catch (error) {
      if (error instanceof HostFailure) return false;
      throw error;
    }
  }

  #newestKnown(namespace: string): number {
    return Math.max(this.#cache.version, this.#hostStates.get(namespace)?.version ?? 0);
  }

  async #fromHost(namespace: string, version: number | undefined, signal: AbortSignal): Promise<Snapshot<B>> {
    const snapshot = await this.host.read(namespace, version, signal);
    if (snapshot.version > this.#newestKnown(namespace)) {
      this.#hostStates.set(namespace, { version: snapshot.version, ...summarize(snapshot) });
    }
    return this.#noteServed(snapshot);
  }
}
