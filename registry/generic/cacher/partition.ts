import type { Logger } from 'pino';
import type { KubeObject } from '../../../apis/meta/types.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import type { Change, Entry } from './entry.js';

/** The backing objects of one served resource. It outlives the readers that come and go with a definition. */
export class Partition<B extends KubeObject> {
  readonly #namespaces = new Map<string, Set<Entry<B>>>();
  /** Told of each change that touches the partition, once it is in the history. */
  readonly changes: Listeners<[Change<B>]>;
  /** Up to this version, clients may hold objects as an earlier reader showed them. */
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
