import type { KubeObject } from '../../../apis/meta/types.js';
import type { History } from './history.js';
import type { WatchCache } from './watch-cache.js';

export interface Subscriber<B extends KubeObject> {
  /** Empty for all of them. */
  namespace: string;
  /** The history's newest change is in the subscriber's partition and namespace. */
  notify(history: History<B>): void;
  /** The history has been replaced, or the dispatcher closed. */
  wake(): void;
}

/** Wakes only the watchers that a change may concern. */
export class Dispatcher<B extends KubeObject> {
  readonly #byNamespace = new Map<string, Set<Subscriber<B>>>();
  readonly #unsubscribe: (() => void)[];
  #closed = false;

  constructor(cache: WatchCache<B>, partition: string) {
    this.#unsubscribe = [
      cache.relists.add(() => this.#wakeAll()),
      cache.partition(partition).changes.add(({ previous, current }) => {
        for (const namespace of new Set(['', (current ?? previous)?.namespace ?? ''])) {
          for (const subscriber of this.#byNamespace.get(namespace) ?? []) subscriber.notify(cache.history);
        }
      }),
    ];
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Returns the function that removes the subscriber. */
  add(subscriber: Subscriber<B>): () => void {
    const subscribers = this.#byNamespace.get(subscriber.namespace) ?? new Set();
    this.#byNamespace.set(subscriber.namespace, subscribers.add(subscriber));
    return () => {
      if (subscribers.delete(subscriber) && !subscribers.size) this.#byNamespace.delete(subscriber.namespace);
    };
  }

  close(): void {
    this.#closed = true;
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.#wakeAll();
  }

  #wakeAll(): void {
    for (const subscribers of this.#byNamespace.values()) for (const subscriber of subscribers) subscriber.wake();
  }
}
