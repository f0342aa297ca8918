import { LRUCache } from 'lru-cache';
import type { ListOptions } from '../../../apis/meta/options.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { HostFailure } from '../../../client/errors.js';
import { FUTURE_WAIT_MS, HostSnapshots } from './host-snapshots.js';
import type { ListPolicy } from './list-policy.js';
import type { Partition } from './partition.js';
import { isSameState, RowIndex, summarize, type Snapshot, type Summary } from './row-index.js';
import type { Rows } from './row.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';

export const LOAD_WAIT_MS = 3000;
/** An event usually follows its write within milliseconds. If not, the host is the quicker way. */
const EVENT_WAIT_MS = 500;
const KEPT = { maxSize: 32 * 2 ** 20, ttl: 60_000, ttlAutopurge: true };
/** With `max` in place of `maxSize`, the cache would preallocate every slot. */
const BY_NAMESPACE = { maxSize: 10_000, sizeCalculation: () => 1 };

/**
 * Decides, for one view, whether memory or the host answers a read, and under which version. An empty namespace means
 * all of them. Throws `HostFailure`.
 */
export class Snapshots<B extends KubeObject> {
  readonly host: HostSnapshots<B>;
  readonly #cache: WatchCache<B>;
  readonly #view: View<B>;
  readonly #partition: Partition<B>;
  readonly #index: RowIndex<B>;
  /** Snapshots that are being paged through. */
  #kept?: LRUCache<string, Snapshot<B>>;
  /**
   * By namespace, the newest snapshot from the host. On an idle cluster the cache never reaches its version, but
   * memory may answer under that version for as long as it holds the same state.
   */
  readonly #proofs = new LRUCache<string, Summary & { version: number }>(BY_NAMESPACE);
  readonly #unsubscribe: () => void;
  #policy?: ListPolicy;
  #newestGiven = 0;
  #closed = false;

  constructor(cache: WatchCache<B>, view: View<B>, rows: Rows<B>) {
    this.host = new HostSnapshots(cache, view, rows);
    this.#cache = cache;
    this.#view = view;
    this.#partition = cache.partition(view.partition);
    this.#index = new RowIndex(cache, view.partition, rows);
    this.#policy = cache.options.newListPolicy?.();
    this.#unsubscribe = cache.relists.add((rewound) => rewound && this.#forgetVersions());
  }

  /** Shows this replica's own writes, and is no older than `atLeast` or than the last answer. */
  async latest(namespace: string, atLeast: number, signal: AbortSignal, options?: ListOptions): Promise<Snapshot<B>> {
    const cache = this.#cache;
    if (cache.state === 'loading') await cache.progress.until(() => cache.state !== 'loading', signal, LOAD_WAIT_MS);
    if (cache.vacant) return { version: Math.max(cache.version, this.#partition.outdatedThrough + 1), rows: [] };
    const remembered = await this.#fromMemory(namespace, signal);
    if (remembered && remembered.version >= atLeast) {
      if (!(await this.#prefersHost(namespace, remembered.version, options, signal))) return this.#give(remembered);
    }
    await this.host.requireVersion(namespace, atLeast, signal);
    return this.#give(await this.#fromHost(namespace, undefined, signal));
  }

  /** A version that etcd has compacted, and that memory does not span, fails with the host's 410. */
  async exact(namespace: string, version: number, signal: AbortSignal): Promise<Snapshot<B>> {
    if (this.#cache.vacant) return { version, rows: [] };
    const remembered = this.#kept?.get(`${namespace}/${version}`) ?? this.#remembered(namespace, version);
    if (remembered) return this.#give(remembered);
    await this.host.requireVersion(namespace, version, signal);
    return this.#give(await this.#fromHost(namespace, version, signal));
  }

  /** More pages of this snapshot will be asked for. */
  keep(namespace: string, snapshot: Snapshot<B>): void {
    const key = `${namespace}/${snapshot.version}`;
    if (this.#closed || this.#kept?.has(key)) return;
    // A row that memory holds anyway costs a pointer; any other costs its bytes and their encoding.
    const size = snapshot.rows.reduce(
      (sum, { entry }) => sum + (this.#cache.entryAt(entry.namespace, entry.name) === entry ? 64 : 2 * entry.size),
      4096,
    );
    (this.#kept ??= new LRUCache(KEPT)).set(key, snapshot, { size: Math.min(size, KEPT.maxSize) });
  }

  /** The server has ended a watch whose client holds this version. */
  noteWatchEnd(namespace: string, version: number): void {
    // A client can start a watch from any number, so the version is capped at the newest that this replica knows.
    const held = Math.min(version, this.#newestKnown(namespace));
    if (held >= this.#cache.version) this.#policy?.noteWatchEnd(namespace, held);
  }

  close(): void {
    this.#closed = true;
    this.#partition.outdate(Math.max(this.#cache.version, this.#newestGiven));
    this.#unsubscribe();
    this.#index.clear();
    this.#forgetVersions();
  }

  #forgetVersions(): void {
    this.#kept?.clear();
    this.#proofs.clear();
    this.#policy = this.#cache.options.newListPolicy?.();
    this.#newestGiven = 0;
  }

  #give(snapshot: Snapshot<B>): Snapshot<B> {
    this.#newestGiven = Math.max(this.#newestGiven, snapshot.version);
    if (this.#closed) {
      // A request that was under way still gets the old view, so no watch may go on from its version.
      this.#partition.outdate(snapshot.version);
      this.#index.clear();
    }
    return snapshot;
  }

  async #fromMemory(namespace: string, signal: AbortSignal): Promise<Snapshot<B> | undefined> {
    const cache = this.#cache;
    const ownWritesShown = cache.ownWritesShown(this.#view.partition, namespace);
    const lost = (): boolean => cache.state !== 'current';
    const ready = (): boolean => ownWritesShown() && this.#versionOfMemory(namespace) !== undefined;
    await cache.progress.until(() => lost() || ready(), signal, EVENT_WAIT_MS);
    const version = lost() || !ownWritesShown() ? undefined : this.#versionOfMemory(namespace);
    return version === undefined ? undefined : { version, rows: this.#index.current(namespace) };
  }

  /** `undefined` while memory is behind what the host has already shown. */
  #versionOfMemory(namespace: string): number | undefined {
    const { version } = this.#cache;
    const proof = this.#proofs.get(namespace);
    if (!proof || proof.version <= version) return version;
    return isSameState(proof, { version, count: this.#index.count(namespace) }) ? proof.version : undefined;
  }

  #remembered(namespace: string, version: number): Snapshot<B> | undefined {
    if (!this.#cache.loaded) return undefined;
    if (version === this.#versionOfMemory(namespace)) return { version, rows: this.#index.current(namespace) };
    return this.#index.at(namespace, version);
  }

  /** Whether to pass over memory's answer, which carries `version`, because a newer one is wanted and the host has it. */
  async #prefersHost(
    namespace: string,
    version: number,
    options: ListOptions | undefined,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { outdatedThrough, outdatedAt } = this.#partition;
    const outdated = version <= outdatedThrough;
    const hostIsPast = async (held: number, waitMs = 0): Promise<boolean> => {
      const wanted = Math.max(held, outdatedThrough) + 1;
      return (await this.host.awaitVersion(namespace, wanted, waitMs, signal)) >= wanted;
    };
    try {
      if (await this.#policy?.prefersHost({ namespace, options, version, outdated, hostIsPast })) return true;
      // No watch can start from an outdated version, so just after a definition's change a newer one is worth a wait.
      return outdated && (await hostIsPast(version, outdatedAt + FUTURE_WAIT_MS - performance.now()));
    } catch (error) {
      if (error instanceof HostFailure) return false;
      throw error;
    }
  }

  #newestKnown(namespace: string): number {
    return Math.max(this.#cache.version, this.#proofs.get(namespace)?.version ?? 0);
  }

  async #fromHost(namespace: string, version: number | undefined, signal: AbortSignal): Promise<Snapshot<B>> {
    const snapshot = await this.host.read(namespace, version, signal);
    if (snapshot.version > this.#newestKnown(namespace)) {
      this.#proofs.set(namespace, { version: snapshot.version, ...summarize(snapshot) });
    }
    return snapshot;
  }
}
