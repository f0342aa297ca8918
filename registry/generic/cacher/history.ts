import type { KubeObject } from '../../../apis/meta/types.js';
import type { Change } from './entry.js';

export interface HistoryLimits {
  changes: number;
  /** Of the superseded backing objects. Their encodings take about as much again. */
  bytes: number;
}

/** The first index in `0..length` for which a test that never turns false again is true. */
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
 * Every change after the version `floor`, up to `version`, with none left out. Changes are numbered from zero, so a
 * watcher needs no queue of its own. A relist cannot know what it missed, so it starts a new history.
 */
export class History<B extends KubeObject> {
  readonly #limits: HistoryLimits;
  readonly #ring: (Change<B> | undefined)[] = [];
  #start = 0;
  #end = 0;
  #bytes = 0;
  #floor: number;
  #version: number;
  /** Set by the relist that ended this history: what it found changed, in the order in which to tell it. */
  differences?: readonly Change<B>[];

  constructor(version: number, limits: HistoryLimits) {
    this.#floor = this.#version = version;
    this.#limits = limits;
  }

  get floor(): number {
    return this.#floor;
  }

  get version(): number {
    return this.#version;
  }

  /** The number that the next change will get. */
  get end(): number {
    return this.#end;
  }

  /** `undefined` if that change has been dropped, or has not happened. */
  at(position: number): Change<B> | undefined {
    return position >= this.#start && position < this.#end ? this.#ring[position % this.#limits.changes] : undefined;
  }

  positionAfter(version: number): number {
    const isAfter = (offset: number): boolean => (this.at(this.#start + offset)?.version ?? 0) > version;
    return this.#start + firstIndex(this.#end - this.#start, isAfter);
  }

  /** Nothing of interest happened up to this version. */
  advance(version: number): void {
    this.#version = version;
  }

  append(change: Change<B>): void {
    this.#bytes += change.previous?.size ?? 0;
    while (this.#start < this.#end && this.#isFull()) this.#dropOldest();
    this.#ring[this.#end++ % this.#limits.changes] = change;
    this.#version = change.version;
  }

  #isFull(): boolean {
    return this.#end - this.#start >= this.#limits.changes || this.#bytes > this.#limits.bytes;
  }

  #dropOldest(): void {
    const oldest = this.at(this.#start);
    this.#ring[this.#start++ % this.#limits.changes] = undefined;
    this.#bytes -= oldest?.previous?.size ?? 0;
    this.#floor = oldest?.version ?? this.#floor;
  }
}
