import type { KubeObject } from '../../../apis/meta/types.js';
import type { CacheEvent, PartitionRef } from './entry.js';
import type { WatchCache } from './watch-cache.js';

/** `changed` if the history's newest change is in its namespace; else there was a relist, or the dispatcher closed. */
type Subscriber = (changed: boolean) => void;

/** Wakes only the watchers that a change may concern. */
export class Dispatcher<B extends KubeObject> {
  readonly #byNamespace = new Map<string, Set<Subscriber>>();
  readonly #unsubscribe: (() => void)[];
  #closed = false;

  constructor(cache: WatchCache<B>, partition: PartitionRef) {
    this.#unsubscribe = [
      cache.relists.add(() => this.#wakeAll()),
      ...cache.members(partition).map(({ changes }) => changes.add((change) => this.#wakeFor(change))),
    ];
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** An empty namespace means all of them. Returns the function that removes the subscriber. */
  add(namespace: string, subscriber: Subscriber): () => void {
    const subscribers = this.#byNamespace.get(namespace) ?? new Set();
    this.#byNamespace.set(namespace, subscribers.add(subscriber));
    return () => {
      if (subscribers.delete(subscriber) && !subscribers.size) this.#byNamespace.delete(namespace);
    };
  }

  close(): void {
    this.#closed = true;
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.#wakeAll();
  }

  #wakeFor({ previous, current }: CacheEvent<B>): void {
    for (const namespace of new Set(['', (current ?? previous)?.namespace ?? ''])) {
      for (const subscriber of this.#byNamespace.get(namespace) ?? []) subscriber(true);
    }
  }

  #wakeAll(): void {
    for (const subscribers of this.#byNamespace.values()) for (const subscriber of subscribers) subscriber(false);
  }
}
