import type { KubeObject } from '../../../apis/meta/types.js';
import type { CacheEvent } from './entry.js';

export interface HistoryLimits {
  changes: number;
  /** The size of the superseded backing objects. Their served forms take about as much again. */
  bytes: number;
}

/** Binary search: the first index that passes, or `length`. Every index after one that passes must pass too. */
export function firstIndex(length: number, test: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Every change after `oldestVersion`, up to `version`, in a ring buffer. Each change keeps its position, counted from
 * zero, so a watcher needs no queue of its own. A relist cannot know what it missed, so it starts a new history.
 */
export class History<B extends KubeObject> {
  oldestVersion: number;
  version: number;
  /** The position that the next change will get. */
  end = 0;
  /** Set when a relist ends this history: what that list changed, in the order in which watchers get it. */
  differences?: readonly CacheEvent<B>[];
  readonly #limits: HistoryLimits;
  readonly #ring: (CacheEvent<B> | undefined)[] = [];
  #start = 0;
  #bytes = 0;

  constructor(version: number, limits: HistoryLimits) {
    this.oldestVersion = this.version = version;
    this.#limits = limits;
  }

  /** `undefined` if that change has been dropped, or has not happened. */
  at(position: number): CacheEvent<B> | undefined {
    return position >= this.#start && position < this.end ? this.#ring[position % this.#limits.changes] : undefined;
  }

  positionAfter(version: number): number {
    const isAfter = (offset: number): boolean => (this.at(this.#start + offset)?.version ?? 0) > version;
    return this.#start + firstIndex(this.end - this.#start, isAfter);
  }

  append(change: CacheEvent<B>): void {
    this.#bytes += change.previous?.size ?? 0;
    while (this.#start < this.end && this.#isFull()) this.#dropOldest();
    this.#ring[this.end++ % this.#limits.changes] = change;
    this.version = change.version;
  }

  #isFull(): boolean {
    return this.end - this.#start >= this.#limits.changes || this.#bytes > this.#limits.bytes;
  }

  #dropOldest(): void {
    const oldest = this.at(this.#start);
    this.#ring[this.#start++ % this.#limits.changes] = undefined;
    this.#bytes -= oldest?.previous?.size ?? 0;
    this.oldestVersion = oldest?.version ?? this.oldestVersion;
  }
}
