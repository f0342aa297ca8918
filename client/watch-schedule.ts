import type { HostClient } from './client.js';

/** The host's audit log records every watch. At this distance a replica opens at most nine a minute. */
const SPACING_MS = 7000;
const SHORTEST_WATCH_MS = 2000;

/**
 * When the watches of all caches of one host end. A stalled watch shows by failing to end on time, and connections to
 * one host mostly stall together. So the watches end one after another, evenly spaced, and each is a probe for all.
 */
export class WatchSchedule {
  static readonly #byClient = new WeakMap<HostClient, WatchSchedule>();
  /** Called when a watch has stalled. */
  readonly onStall = new Set<() => void>();
  #lastEnd = 0;

  static of(client: HostClient): WatchSchedule {
    const schedule = this.#byClient.get(client) ?? new WatchSchedule();
    this.#byClient.set(client, schedule);
    return schedule;
  }

  /** When a cache's next watch is to end. If its last one was cut short, the next takes that one's place. */
  nextEnd(plannedEnd: number, now = performance.now()): number {
    if (plannedEnd - now >= SHORTEST_WATCH_MS) return plannedEnd;
    return (this.#lastEnd = Math.max(now, this.#lastEnd) + SPACING_MS);
  }

  noteStall(): void {
    for (const listener of this.onStall) listener();
  }
}
