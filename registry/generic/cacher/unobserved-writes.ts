import { objectKey, type KubeObject } from '../../../apis/meta/types.js';
import type { Entry, ObjectKey } from './entry.js';

export interface OwnWrite<B extends KubeObject> extends ObjectKey {
  /** Of the written object. The host's answer to a delete has none, so there it is the version that was deleted. */
  version: number;
  /** Absent if the write took the object out of the cache. */
  entry?: Entry<B>;
  deletedUid?: string;
  /** Those that held the object before the write, or hold it after. */
  partitions: readonly string[];
  notedAt: number;
}

/** The writes of this replica that the host has accepted, and whose events have not yet come. */
export class OwnWrites<B extends KubeObject> {
  readonly #entries: ReadonlyMap<string, Entry<B>>;
  readonly #cacheVersion: () => number;
  /** The newest for each object. */
  readonly #unseen = new Map<string, OwnWrite<B> & { waitingSince: number }>();

  constructor(entries: ReadonlyMap<string, Entry<B>>, cacheVersion: () => number) {
    this.#entries = entries;
    this.#cacheVersion = cacheVersion;
  }

  get oldestAgeMs(): number {
    const now = performance.now();
    return now - [...this.#unseen.values()].reduce((oldest, { waitingSince }) => Math.min(oldest, waitingSince), now);
  }

  get(key: string): OwnWrite<B> | undefined {
    return this.#unseen.get(key);
  }

  /** An empty namespace means all of them. */
  within(partition: string, namespace: string): OwnWrite<B>[] {
    return [...this.#unseen.values()].filter(
      (write) => (!namespace || write.namespace === namespace) && write.partitions.includes(partition),
    );
  }

  note(write: OwnWrite<B>): void {
    const known = this.#unseen.get(objectKey(write));
    // The host's answers may overtake each other.
    if (known && (known.version > write.version || (known.version === write.version && known.deletedUid))) return;
    const partitions = [...new Set([...write.partitions, ...(known?.partitions ?? [])])];
    if (!partitions.length || this.isSeen(write)) return;
    this.#unseen.set(objectKey(write), { ...write, partitions, waitingSince: known?.waitingSince ?? write.notedAt });
  }

  isSeen(write: OwnWrite<B>): boolean {
    if (this.#cacheVersion() < write.version) return false;
    return !write.deletedUid || this.#entries.get(objectKey(write))?.uid !== write.deletedUid;
  }

  /** A consistent list that began at `listedAt` shows all that was accepted before. */
  forgetSeen(listedAt = 0): void {
    for (const [key, write] of this.#unseen) {
      if (write.notedAt < listedAt || this.isSeen(write)) this.#unseen.delete(key);
    }
  }
}
