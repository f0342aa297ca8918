import type { Registry } from 'prom-client';
import { measureBudget } from '../../../client/budget-metrics.js';

/** What an object costs a replica beside its own bytes: its place in the indexes, and its defaults. */
export const OBJECT_OVERHEAD_BYTES = 4096;

/** Counts the bytes that each namespace stores, over all the caches of a replica. A limit of zero is none. */
export class NamespaceUsage {
  readonly limit: number;
  readonly #bytes = new Map<string, number>();
  readonly #countRejection: () => void;

  constructor(limit: number, metrics: Registry) {
    this.limit = limit;
    const used = (): number => [...this.#bytes.values()].reduce((most, bytes) => Math.max(most, bytes), 0);
    this.#countRejection = measureBudget(metrics, { name: 'namespace_bytes', limit, used });
  }

  /** Negative if the namespace is over its limit. */
  bytesLeft(namespace: string): number {
    return this.limit ? this.limit - (this.#bytes.get(namespace) ?? 0) : Infinity;
  }

  count({ namespace, size }: { namespace: string; size: number }, objects: 1 | -1): void {
    const bytes = (this.#bytes.get(namespace) ?? 0) + objects * (size + OBJECT_OVERHEAD_BYTES);
    if (bytes > 0) this.#bytes.set(namespace, bytes);
    else this.#bytes.delete(namespace);
  }

  noteRejection(): void {
    this.#countRejection();
  }
}
