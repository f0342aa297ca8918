import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import { formatFieldSelector } from '../../../apis/meta/field-selector.js';
import { objectKey, type KubeObject, type ObjectMeta } from '../../../apis/meta/types.js';
import { hostAnswered, HostFailure, HostUnreachable } from '../../../client/errors.js';
import { listFromHost, revisionOf, watchHost, type HostEvent } from '../../../client/list-watch.js';
import type { Delegator } from './delegator.js';
import { CacheEvent, type Entry } from './entry.js';
import { isSameState, summarize } from './sorted-index.js';
import type { WatchCache } from './watch-cache.js';

/** The shortest watch in which the host sends a bookmark, if it has one. */
const WATCH_SECONDS = 3;
/** For the previous states of the objects that have changed. One that has been dropped is read from the host. */
const SEEN_BYTES = 512 * 1024;
const RETRY = { times: 5, afterMs: 500 };

/** Watches the host for one client whose version is older than the cache's history. Throws `HostFailure`. */
export class CatchUp<B extends KubeObject> {
  readonly #cache: WatchCache<B>;
  readonly #delegator: Delegator<B>;
  readonly #namespace: string;
  readonly #signal: AbortSignal;
  /** Every change up to this version has been yielded. */
  version: number;

  constructor(cache: WatchCache<B>, delegator: Delegator<B>, namespace: string, version: number, signal: AbortSignal) {
    this.#cache = cache;
    this.#delegator = delegator;
    this.#namespace = namespace;
    this.version = version;
    this.#signal = signal;
  }

  /** Ends once the cache's history reaches back to `version`. A batch may be empty. */
  async *changes(): AsyncGenerator<CacheEvent<B>[]> {
    for (let failures = 0; this.#isBehind();) {
      try {
        const from = this.version;
        yield* this.#watchOnce();
        if (this.#isBehind()) await this.#skipIfIdle(from === this.version);
        failures = 0;
      } catch (error) {
        const transient = error instanceof HostFailure && !hostAnswered(error, 410);
        if (!transient || this.#signal.aborted || ++failures > RETRY.times) throw error;
        await sleep(RETRY.afterMs);
      }
    }
  }

  #isBehind(): boolean {
    return this.version < this.#cache.history.oldestVersion;
  }

  async *#watchOnce(): AsyncGenerator<CacheEvent<B>[]> {
    const seen = new LRUCache<string, Entry<B>>({ maxSize: SEEN_BYTES, sizeCalculation: ({ size }) => size });
    const selection = this.#delegator.host.selection(this.#namespace);
    const span = { version: this.version, seconds: WATCH_SECONDS, signal: this.#signal };
    const startedAt = performance.now();
    for await (const events of watchHost(this.#cache.source, selection, span)) {
      await takeTurn(namespaceFlow(this.#namespace));
      for (const event of events) {
        const changes = event.type === 'BOOKMARK' ? [] : [await this.#toCacheEvent(event, seen)];
        this.version = Math.max(this.version, revisionOf(event.object));
        yield changes;
        if (!this.#isBehind()) return;
      }
      yield [];
    }
    // A host that is shutting down also ends its watches cleanly, and that is no sign that it had nothing to send.
    if (performance.now() - startedAt < WATCH_SECONDS * 1000) {
      throw new HostUnreachable(`WATCH ${this.#cache.source.path(this.#namespace)}`, 'it ended early', true);
    }
  }

  /** Matching a selector on served labels needs the object's previous state, which the host's event lacks. */
  async #toCacheEvent({ type, object }: HostEvent<B>, seen: LRUCache<string, Entry<B>>): Promise<CacheEvent<B>> {
    const [key, version, entry] = [objectKey(object.metadata), revisionOf(object), this.#cache.entryOf(object)];
    const current = type === 'DELETED' ? undefined : entry;
    let previous = type === 'DELETED' ? entry : undefined;
    if (type === 'MODIFIED') previous = seen.get(key) ?? (await this.#entryAt(object.metadata, version - 1));
    seen.set(key, current);
    return new CacheEvent(version, previous, current);
  }

  async #entryAt({ namespace, name = '' }: ObjectMeta, version: number): Promise<Entry<B> | undefined> {
    const fieldSelector = formatFieldSelector([{ key: 'metadata.name', operator: 'In', value: name }]);
    let entry: Entry<B> | undefined;
    await listFromHost(this.#cache.source, { namespace, fieldSelector, version }, this.#signal, (backing) => {
      entry = this.#cache.entryOf(backing);
    });
    return entry;
  }

  /**
   * The history starts at the version of a list, which an idle host reaches with no event or bookmark. So jump there if
   * the host has nothing more to send, and the state is the same at both versions.
   */
  async #skipIfIdle(silent: boolean): Promise<void> {
    const [version, oldestVersion] = [this.version, this.#cache.history.oldestVersion];
    const later = summarize(await this.#delegator.exact(this.#namespace, oldestVersion, this.#signal));
    if (later.newest > version) return;
    try {
      const earlier = await this.#delegator.exact(this.#namespace, version, this.#signal);
      this.#delegator.keepForPaging(this.#namespace, earlier);
      if (isSameState(later, { version, count: earlier.objects.length })) this.version = oldestVersion;
    } catch (error) {
      if (!hostAnswered(error, 410)) throw error;
      // The version was compacted, so it is minutes old. A host that still had an event to send from then would have
      // lost its own watch on etcd, so its silence means that there is none.
      if (silent) this.version = oldestVersion;
    }
  }
}
