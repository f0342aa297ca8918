import { objectKey, type KubeObject } from '../../../apis/meta/types.js';
import { overlaps, type Entry, type ObjectKey, type PartitionRef } from './entry.js';

export interface NotedWrite<B extends KubeObject> extends ObjectKey {
  /** The written object's version. The host gives none for a delete, so there it is the object's last version. */
  version: number;
  /** Absent if the write took the object out of the cache. */
  entry?: Entry<B>;
  deletedUid?: string;
  /** The partitions that held the object before the write, or hold it after. */
  partitions: readonly string[];
  notedAt: number;
}

/** The writes of this replica that the host has accepted, and whose events have not yet come. */
export class UnobservedWrites<B extends KubeObject> {
  readonly #entries: ReadonlyMap<string, Entry<B>>;
  readonly #cacheVersion: () => number;
  /** The newest write of each object. */
  readonly #writes = new Map<string, NotedWrite<B> & { waitingSince: number }>();

  constructor(entries: ReadonlyMap<string, Entry<B>>, cacheVersion: () => number) {
    this.#entries = entries;
    this.#cacheVersion = cacheVersion;
  }

  get oldestAgeMs(): number {
    const now = performance.now();
    return now - [...this.#writes.values()].reduce((oldest, { waitingSince }) => Math.min(oldest, waitingSince), now);
  }

  get(key: string): NotedWrite<B> | undefined {
    return this.#writes.get(key);
  }

  /** An empty namespace means all of them. */
  within(partition: PartitionRef, namespace: string): NotedWrite<B>[] {
    return [...this.#writes.values()].filter(
      (write) => (!namespace || write.namespace === namespace) && overlaps(partition, write.partitions),
    );
  }

  note(write: NotedWrite<B>): void {
    const known = this.#writes.get(objectKey(write));
    // The replies to concurrent writes can arrive in any order.
    if (known && (known.version > write.version || (known.version === write.version && known.deletedUid))) return;
    const partitions = [...new Set([...write.partitions, ...(known?.partitions ?? [])])];
    if (!partitions.length || this.isObserved(write)) return;
    this.#writes.set(objectKey(write), { ...write, partitions, waitingSince: known?.waitingSince ?? write.notedAt });
  }

  isObserved(write: NotedWrite<B>): boolean {
    if (this.#cacheVersion() < write.version) return false;
    return !write.deletedUid || this.#entries.get(objectKey(write))?.uid !== write.deletedUid;
  }

  /** Also forgets the writes noted before `listedAt`, since a consistent list that began then shows them all. */
  forgetObserved(listedAt = 0): void {
    for (const [key, write] of this.#writes) {
      if (write.notedAt < listedAt || this.isObserved(write)) this.#writes.delete(key);
    }
  }
}
