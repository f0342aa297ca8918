import type { Logger } from 'pino';
import type { KubeObject } from '../../../apis/meta/types.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import type { CacheEvent, Entry } from './entry.js';

/** The cached objects of one served resource. It outlives its reader, which is replaced when the view changes. */
export class Partition<B extends KubeObject> {
  readonly #namespaces = new Map<string, Set<Entry<B>>>();
  /** Called for each change in the partition, once that is in the history. */
  readonly changes: Listeners<[CacheEvent<B>]>;
  /** A client at this version or below may hold objects as an earlier view served them, so it must list again. */
  outdatedThrough = 0;
  outdatedAt = -Infinity;

  constructor(log: Logger) {
    this.changes = new Listeners(log);
  }

  /** In no order. An empty namespace means all of them. */
  entries(namespace = ''): Entry<B>[] {
    if (namespace) return [...(this.#namespaces.get(namespace) ?? [])];
    return [...this.#namespaces.values()].flatMap((entries) => [...entries]);
  }

  add(entry: Entry<B>): void {
    this.#namespaces.set(entry.namespace, (this.#namespaces.get(entry.namespace) ?? new Set()).add(entry));
  }

  remove(entry: Entry<B>): void {
    const entries = this.#namespaces.get(entry.namespace);
    if (entries?.delete(entry) && !entries.size) this.#namespaces.delete(entry.namespace);
  }

  outdate(version: number): void {
    this.outdatedThrough = Math.max(this.outdatedThrough, version);
    this.outdatedAt = performance.now();
  }
}
