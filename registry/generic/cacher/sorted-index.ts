import type { KubeObject } from '../../../apis/meta/types.js';
import type { Converter, ServedObject } from './converter.js';
import type { CacheEvent, Entry, ObjectKey, PartitionRef } from './entry.js';
import { firstIndex } from './history.js';
import type { WatchCache } from './watch-cache.js';

/** The sorted objects of a partition, or of one of its namespaces, exactly as they were at a version. */
export interface Snapshot<B extends KubeObject> {
  version: number;
  objects: readonly ServedObject<B>[];
  /** If it was read from the host, the size of the objects that only this snapshot holds. */
  uncachedBytes?: number;
}

/** Lists are sorted by namespace and served name. The backing name breaks a tie between equal served names. */
export type SortKey = ObjectKey & { entry: { name: string } };

export function compareSortKeys(a: SortKey, b: SortKey): number {
  if (a.namespace !== b.namespace) return a.namespace < b.namespace ? -1 : 1;
  if (a.name !== b.name) return a.name < b.name ? -1 : 1;
  return a.entry.name === b.entry.name ? 0 : a.entry.name < b.entry.name ? -1 : 1;
}

export function indexAfter(objects: readonly SortKey[], key: SortKey): number {
  return firstIndex(objects.length, (index) => compareSortKeys(objects[index] ?? key, key) > 0);
}

/** Enough of a snapshot to recognize the same state at an earlier version. */
export interface StateSummary {
  newest: number;
  count: number;
}

export function summarize({ objects }: Snapshot<KubeObject>): StateSummary {
  return { newest: objects.reduce((newest, { entry }) => Math.max(newest, entry.version), 0), count: objects.length };
}

/**
 * If the later state has no object newer than `earlier.version`, then nothing was created or updated in between. If the
 * counts are equal too, nothing that existed then was deleted.
 */
export function isSameState(later: StateSummary, earlier: { version: number; count: number }): boolean {
  return later.newest <= earlier.version && later.count === earlier.count;
}

/** A partition's objects in the order of a list. Sorted when first needed, and kept in order from then on. */
export class SortedIndex<B extends KubeObject> {
  readonly #cache: WatchCache<B>;
  readonly #partition: PartitionRef;
  readonly #converter: Converter<B>;
  #sorted?: ServedObject<B>[];
  #unsubscribe: (() => void)[] = [];

  constructor(cache: WatchCache<B>, partition: PartitionRef, converter: Converter<B>) {
    this.#cache = cache;
    this.#partition = partition;
    this.#converter = converter;
  }

  count(namespace: string): number {
    const [start, end] = this.#range(namespace);
    return end - start;
  }

  current(namespace: string): ServedObject<B>[] {
    return this.#all().slice(...this.#range(namespace));
  }

  /** The state at a past version, made by undoing later changes. `undefined` if the history does not span it. */
  at(namespace: string, version: number): Snapshot<B> | undefined {
    const { history } = this.#cache;
    if (version < history.oldestVersion || version > history.version) return undefined;
    const [restored, undone] = [new Set<Entry<B>>(), new Set<Entry<B>>()];
    for (let position = history.positionAfter(version), change; (change = history.at(position)); position++) {
      const { previous, current } = change;
      if (previous?.isIn(this.#partition, namespace) && !undone.has(previous)) restored.add(previous);
      if (current?.isIn(this.#partition, namespace)) undone.add(current);
    }
    const objects = this.current(namespace);
    if (!restored.size && !undone.size) return { version, objects };
    const kept = objects.filter(({ entry }) => !undone.has(entry));
    const earlier = [...restored].map((entry) => this.#converter.served(entry));
    return { version, objects: kept.concat(earlier).sort(compareSortKeys) };
  }

  /** Frees the index. It is built again when next needed. */
  clear(): void {
    for (const unsubscribe of this.#unsubscribe.splice(0)) unsubscribe();
    this.#sorted = undefined;
  }

  #all(): ServedObject<B>[] {
    if (this.#sorted) return this.#sorted;
    const members = this.#cache.members(this.#partition);
    const sorted = members.flatMap((member) => member.entries()).map((entry) => this.#converter.served(entry));
    this.#unsubscribe = [
      ...members.map(({ changes }) => changes.add((change) => this.#apply(sorted, change))),
      this.#cache.relists.add(() => this.clear()),
    ];
    return (this.#sorted = sorted.sort(compareSortKeys));
  }

  #range(namespace: string): [start: number, end: number] {
    const objects = this.#all();
    if (!namespace) return [0, objects.length];
    return [
      firstIndex(objects.length, (index) => (objects[index]?.namespace ?? '') >= namespace),
      firstIndex(objects.length, (index) => (objects[index]?.namespace ?? '') > namespace),
    ];
  }

  /** Applying the same change again changes nothing. */
  #apply(sorted: ServedObject<B>[], { previous, current }: CacheEvent<B>): void {
    const entry = current ?? previous;
    if (!entry) return;
    const served = this.#converter.served(entry);
    const after = indexAfter(sorted, served);
    const replaced = Number(compareSortKeys(sorted[after - 1] ?? served, served) === 0 && after > 0);
    sorted.splice(after - replaced, replaced, ...(current?.isIn(this.#partition, '') ? [served] : []));
  }
}
