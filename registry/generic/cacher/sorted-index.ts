import type { KubeObject } from '../../../apis/meta/types.js';
import type { Change, Entry, ObjectKey } from './entry.js';
import { firstIndex } from './history.js';
import type { Row, Rows } from './row.js';
import type { WatchCache } from './watch-cache.js';

/** The sorted rows of a partition, or of one of its namespaces, exactly as they were at a version. */
export interface Snapshot<B extends KubeObject> {
  version: number;
  rows: readonly Row<B>[];
}

/** A place in a list. The backing name decides between objects that are served under one name. */
export type Place = ObjectKey & { entry: { name: string } };

export function comparePlaces(a: Place, b: Place): number {
  if (a.namespace !== b.namespace) return a.namespace < b.namespace ? -1 : 1;
  if (a.name !== b.name) return a.name < b.name ? -1 : 1;
  return a.entry.name === b.entry.name ? 0 : a.entry.name < b.entry.name ? -1 : 1;
}

export function indexAfter(rows: readonly Place[], place: Place): number {
  return firstIndex(rows.length, (index) => comparePlaces(rows[index] ?? place, place) > 0);
}

/** Enough of a snapshot to recognize the same state at an earlier version. */
export interface Summary {
  newest: number;
  count: number;
}

export function summarize({ rows }: Snapshot<KubeObject>): Summary {
  return { newest: rows.reduce((newest, { entry }) => Math.max(newest, entry.version), 0), count: rows.length };
}

/** If no object of the later state is newer than `version`, all were there then; if the count agrees, no other was. */
export function isSameState(later: Summary, earlier: { version: number; count: number }): boolean {
  return later.newest <= earlier.version && later.count === earlier.count;
}

/** A partition's rows in the order of a list. Sorted when first needed, and kept in order from then on. */
export class RowIndex<B extends KubeObject> {
  readonly #cache: WatchCache<B>;
  readonly #partition: string;
  readonly #rows: Rows<B>;
  #sorted?: Row<B>[];
  #unsubscribe: (() => void)[] = [];

  constructor(cache: WatchCache<B>, partition: string, rows: Rows<B>) {
    this.#cache = cache;
    this.#partition = partition;
    this.#rows = rows;
  }

  count(namespace: string): number {
    const [start, end] = this.#range(namespace);
    return end - start;
  }

  current(namespace: string): Row<B>[] {
    return this.#all().slice(...this.#range(namespace));
  }

  /** Made by undoing the changes since. `undefined` if the history does not span that version. */
  at(namespace: string, version: number): Snapshot<B> | undefined {
    const { history } = this.#cache;
    if (version < history.floor || version > history.version) return undefined;
    const [restored, undone] = [new Set<Entry<B>>(), new Set<Entry<B>>()];
    for (let position = history.positionAfter(version), change; (change = history.at(position)); position++) {
      const { previous, current } = change;
      if (previous?.isIn(this.#partition, namespace) && !undone.has(previous)) restored.add(previous);
      if (current?.isIn(this.#partition, namespace)) undone.add(current);
    }
    const rows = this.current(namespace);
    if (!restored.size && !undone.size) return { version, rows };
    const kept = rows.filter(({ entry }) => !undone.has(entry));
    return { version, rows: kept.concat([...restored].map((entry) => this.#rows.of(entry))).sort(comparePlaces) };
  }

  /** Frees the rows. They are sorted anew if they are needed again. */
  clear(): void {
    for (const unsubscribe of this.#unsubscribe.splice(0)) unsubscribe();
    this.#sorted = undefined;
  }

  #all(): Row<B>[] {
    if (this.#sorted) return this.#sorted;
    const partition = this.#cache.partition(this.#partition);
    const sorted = partition.entries().map((entry) => this.#rows.of(entry));
    this.#unsubscribe = [
      partition.changes.add((change) => this.#apply(sorted, change)),
      this.#cache.relists.add(() => this.clear()),
    ];
    return (this.#sorted = sorted.sort(comparePlaces));
  }

  #range(namespace: string): [start: number, end: number] {
    const rows = this.#all();
    if (!namespace) return [0, rows.length];
    return [
      firstIndex(rows.length, (index) => (rows[index]?.namespace ?? '') >= namespace),
      firstIndex(rows.length, (index) => (rows[index]?.namespace ?? '') > namespace),
    ];
  }

  #apply(sorted: Row<B>[], { previous, current }: Change<B>): void {
    const entry = current ?? previous;
    if (!entry) return;
    const row = this.#rows.of(entry);
    const after = indexAfter(sorted, row);
    const held = Number(comparePlaces(sorted[after - 1] ?? row, row) === 0 && after > 0);
    sorted.splice(after - held, held, ...(current?.isIn(this.#partition, '') ? [row] : []));
  }
}
