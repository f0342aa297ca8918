import type { Logger } from 'pino';
import { measureBudget } from '../../../client/budget-metrics.js';
import type { Telemetry } from '../../../client/telemetry.js';

/** What an object costs a replica beside its own bytes: its place in the indexes, and its defaults. */
export const OBJECT_OVERHEAD_BYTES = 4096;

/** As shares of the limit. */
const NEARLY_FULL = { from: 0.8, until: 0.7 };

/** Counts the bytes that each namespace stores, over all the caches of a replica. A limit of zero is none. */
export class NamespaceUsage {
  readonly limit: number;
  readonly #bytes = new Map<string, number>();
  readonly #nearlyFull = new Set<string>();
  readonly #countRejection: () => void;
  readonly #log: Logger;

  constructor(limit: number, { log, metrics }: Telemetry) {
    this.#log = log;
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

    // An update takes the old version off first, so the warning is repeated only after the namespace has shrunk well.
    if (bytes < this.limit * NEARLY_FULL.until) this.#nearlyFull.delete(namespace);
    if (!this.limit || bytes <= this.limit * NEARLY_FULL.from || this.#nearlyFull.has(namespace)) return;
    this.#nearlyFull.add(namespace);
    this.#log.warn({ namespace, bytes, limit: this.limit }, 'a namespace is near the limit of --max-namespace-bytes');
  }

  noteRejection(): void {
    this.#countRejection();
  }
}
