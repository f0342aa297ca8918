import { setTimeout as sleep } from 'node:timers/promises';
import { formatFieldSelector } from '../../../apis/meta/field-selector.js';
import { objectKey, type KubeObject } from '../../../apis/meta/types.js';
import { hostAnswered, HostFailure, HostUnreachable } from '../../../client/errors.js';
import { listFromHost, versionOf, watchHost, type HostEvent } from '../../../client/list-watch.js';
import { Change, type Entry } from './entry.js';
import { isSameState, summarize } from './row-index.js';
import type { Snapshots } from './snapshots.js';
import type { WatchCache } from './watch-cache.js';

/** The shortest watch in which the host sends a bookmark, if it has one. */
const ROUND_SECONDS = 3;
const RETRY = { times: 5, afterMs: 500 };

/** Reads from the host the changes that are older than the cache's history, for one watcher. Throws `HostFailure`. */
export class CatchUp<B extends KubeObject> {
  readonly #cache: WatchCache<B>;
  readonly #snapshots: Snapshots<B>;
  readonly #namespace: string;
  readonly #signal: AbortSignal;
  #version: number;

  constructor(cache: WatchCache<B>, snapshots: Snapshots<B>, namespace: string, version: number, signal: AbortSignal) {
    this.#cache = cache;
    this.#snapshots = snapshots;
    this.#namespace = namespace;
    this.#version = version;
    this.#signal = signal;
  }

  /** Every change up to this version has been given. */
  get version(): number {
    return this.#version;
  }

  /** Ends once the history can take over. A batch may be empty. */
  async *changes(): AsyncGenerator<Change<B>[]> {
    for (let failures = 0; this.#isBehind();) {
      try {
        const from = this.#version;
        yield* this.#round();
        if (this.#isBehind()) await this.#skipIdleStretch(from === this.#version);
        failures = 0;
      } catch (error) {
        const passing = error instanceof HostFailure && !hostAnswered(error, 410);
        if (!passing || this.#signal.aborted || ++failures > RETRY.times) throw error;
        await sleep(RETRY.afterMs);
      }
    }
  }

  #isBehind(): boolean {
    return this.#version < this.#cache.history.floor;
  }

  async *#round(): AsyncGenerator<Change<B>[]> {
    const seen = new Map<string, Entry<B> | undefined>();
    const selection = this.#snapshots.host.selection(this.#namespace);
    const span = { version: this.#version, seconds: ROUND_SECONDS, signal: this.#signal };
    const startedAt = performance.now();
    for await (const events of watchHost(this.#cache.source, selection, span)) {
      for (const event of events) {
        const changes = event.type === 'BOOKMARK' ? [] : [await this.#changeOf(event, seen)];
        this.#version = Math.max(this.#version, versionOf(event.object));
        yield changes;
        if (!this.#isBehind()) return;
      }
      yield [];
    }
    // A host that is shutting down also ends its watches cleanly, and that is no sign that it had nothing to send.
    if (performance.now() - startedAt < ROUND_SECONDS * 1000) {
      throw new HostUnreachable(`WATCH ${this.#cache.source.path(this.#namespace)}`, 'it ended early', true);
    }
  }

  /** A selector on served labels needs the state before, which the host's event does not carry. */
  async #changeOf({ type, object }: HostEvent<B>, seen: Map<string, Entry<B> | undefined>): Promise<Change<B>> {
    const [key, version, entry] = [objectKey(object.metadata), versionOf(object), this.#cache.entryOf(object)];
    const current = type === 'DELETED' ? undefined : entry;
    let previous = type === 'DELETED' ? entry : undefined;
    if (type === 'MODIFIED') previous = seen.has(key) ? seen.get(key) : await this.#entryAt(object, version - 1);
    seen.set(key, current);
    return new Change(version, previous, current);
  }

  async #entryAt({ metadata: { namespace, name = '' } }: B, version: number): Promise<Entry<B> | undefined> {
    const fieldSelector = formatFieldSelector([{ key: 'metadata.name', operator: 'In', value: name }]);
    let entry: Entry<B> | undefined;
    await listFromHost(this.#cache.source, { namespace, fieldSelector, version }, this.#signal, (backing) => {
      entry = this.#cache.entryOf(backing);
    });
    return entry;
  }

  /**
   * Our history starts at the revision of a list, and an idle host sends no event or bookmark that reaches it. So the
   * stretch is skipped once the host has had nothing more to send, and the state at both of its ends is the same.
   */
  async #skipIdleStretch(silent: boolean): Promise<void> {
    const [version, floor] = [this.#version, this.#cache.history.floor];
    const later = summarize(await this.#snapshots.exact(this.#namespace, floor, this.#signal));
    if (later.newest > version) return;
    try {
      const earlier = await this.#snapshots.exact(this.#namespace, version, this.#signal);
      this.#snapshots.keep(this.#namespace, earlier);
      if (isSameState(later, { version, count: earlier.rows.length })) this.#version = floor;
    } catch (error) {
      if (!hostAnswered(error, 410)) throw error;
      // etcd compacts after minutes. A host that was still owing an event from then would have lost its own watch.
      if (silent) this.#version = floor;
    }
  }
}
