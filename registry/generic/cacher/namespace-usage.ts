import type { Logger } from 'pino';
import { measureBudget } from '../../../client/budget-metrics.js';
import type { Telemetry } from '../../../client/telemetry.js';

/** What an object costs a replica beside its own bytes: its place in the indexes, and its defaults. */
export const OBJECT_OVERHEAD_BYTES = 4096;

/** Beside its limit, a namespace may keep this share of it in histories. So they never cause a refusal. */
const HISTORY_SHARE = 0.25;

/** As shares of the limit. */
const NEARLY_FULL = { from: 0.8, until: 0.7 };

/** Counts the bytes that each namespace stores, over all the caches of a replica. A limit of zero is none. */
export class NamespaceUsage {
  readonly limit: number;
  readonly #bytes = new Map<string, number>();
  readonly #historyBytes = new Map<string, number>();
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

  historyBytesLeft(namespace: string): number {
    return this.limit ? this.limit * HISTORY_SHARE - (this.#historyBytes.get(namespace) ?? 0) : Infinity;
  }

  count(
    { namespace, size, historyBytes }: { namespace: string; size: number; historyBytes: number },
    objects: 1 | -1,
  ): void {
    add(this.#historyBytes, namespace, objects * historyBytes);
    const bytes = add(this.#bytes, namespace, objects * (size - historyBytes + OBJECT_OVERHEAD_BYTES));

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

/** Returns the new total. */
function add(totals: Map<string, number>, namespace: string, bytes: number): number {
  const total = (totals.get(namespace) ?? 0) + bytes;
  if (total > 0) totals.set(namespace, total);
  else totals.delete(namespace);
  return total;
}
