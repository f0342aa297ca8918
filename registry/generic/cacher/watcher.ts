import type { WatchOptions } from '../../../apis/meta/options.js';
import { expired, qualifiedName, StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { cacheMetrics } from '../../../client/cache-metrics.js';
import { Deadline } from '../../../client/concurrency/deadline.js';
import { hostAnswered } from '../../../client/errors.js';
import { readFailure } from '../../../client/unavailable.js';
import type { WatchEvent } from '../resource.js';
import { CatchUp } from './catch-up.js';
import type { Dispatcher, Subscriber } from './dispatcher.js';
import type { Change, Entry } from './entry.js';
import type { History } from './history.js';
import { initialEventsEnd, tooOld } from './protocol.js';
import type { Snapshot } from './row-index.js';
import type { Row, Rows } from './row.js';
import type { Snapshots } from './snapshots.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';

/** What the watchers of one view share. */
export interface WatchSource<B extends KubeObject> {
  cache: WatchCache<B>;
  view: View<B>;
  rows: Rows<B>;
  snapshots: Snapshots<B>;
  dispatcher: Dispatcher<B>;
}

const BATCH = { events: 100, bytes: 2 ** 19 };
const BOOKMARK = { everyMs: 60_000, beforeEndMs: 2000 };
/** After this long without the host, a client is better off on another replica. */
const STALE_LIMIT_MS = 30_000;
/** More differences than this are better fetched by the list that the 410 asks for. */
const MAX_DIFFERENCES = 1000;

/** One client's watch: a position in the shared history. It holds no events, so a slow client costs nothing. */
export class Watcher<B extends KubeObject> implements Subscriber<B> {
  readonly namespace: string;
  readonly #source: WatchSource<B>;
  readonly #options: WatchOptions;
  /** Every change up to this version has been dealt with. It may be ahead of the cache, whose events are then skipped. */
  #version: number;
  /** The newest version that the client has been told. */
  #told: number;
  #history?: History<B>;
  /** The first change in the history that may concern this watch and has not been read. */
  #unread?: number;
  #bookmarkDue = false;
  #timer?: NodeJS.Timeout;
  #resume?: () => void;

  constructor(source: WatchSource<B>, namespace: string, options: WatchOptions, version: number) {
    this.namespace = namespace;
    this.#source = source;
    this.#options = options;
    this.#version = this.#told = version;
  }

  notify(history: History<B>): void {
    if (history === this.#history) this.#unread ??= history.end - 1;
    this.wake();
  }

  readonly wake = (): void => this.#resume?.();

  /** `initial` is the state at the starting version, if the client is to be sent it. */
  async *events(signal: AbortSignal, initial?: Snapshot<B>): AsyncGenerator<readonly WatchEvent[]> {
    const { snapshots, view } = this.#source;
    const life = new Deadline(signal, this.#options.timeoutMs);
    life.signal.addEventListener('abort', this.wake);
    this.#scheduleBookmark(performance.now() + this.#options.timeoutMs);
    let last: WatchEvent[] = [];
    try {
      if (initial) yield* this.#initialEvents(initial, signal);
      // The rows would otherwise live as long as the watch.
      initial = undefined;
      if (this.#version < this.#source.cache.history.floor) yield* this.#fromHost(life.signal);
      last = yield* this.#fromMemory(life.signal);
    } catch (cause) {
      const error = hostAnswered(cause, 410) ? this.#tooOld() : readFailure(qualifiedName(view.info), cause);
      if (!(error instanceof StatusError)) throw error;
      if (!life.signal.aborted) last = [{ type: 'ERROR', error }];
    } finally {
      life.release();
      clearTimeout(this.#timer);
    }
    // The server gives a reason when it ends a request. With none, it was the client that left.
    if (!signal.aborted || signal.reason instanceof StatusError) snapshots.noteWatchEnd(this.namespace, this.#told);
    if (last.length && !signal.aborted) yield last;
  }

  async *#initialEvents({ rows, version }: Snapshot<B>, signal: AbortSignal): AsyncGenerator<WatchEvent[]> {
    for (let start = 0; start < rows.length;) {
      const { items, end } = await this.#source.rows.select(rows, this.#options, start, BATCH.events);
      if (signal.aborted) return;
      this.#checkOpen();
      if (items.length) yield items.map((item) => ({ type: 'ADDED', item }));
      start = end;
    }
    const bookmark = initialEventsEnd(this.#options, version);
    if (bookmark.length) yield bookmark;
  }

  async *#fromHost(signal: AbortSignal): AsyncGenerator<WatchEvent[]> {
    const { cache, snapshots } = this.#source;
    if (cache.vacant) throw this.#tooOld();
    const catchUp = new CatchUp(cache, snapshots, this.namespace, this.#version, signal);
    const uncount = this.#count('host');
    try {
      for await (const changes of catchUp.changes()) {
        this.#checkOpen();
        this.#version = catchUp.version;
        const events = [...changes.flatMap((change) => this.#eventOf(change) ?? []), ...this.#bookmark()];
        if (events.length) yield events;
      }
      this.#version = catchUp.version;
    } finally {
      uncount();
    }
  }

  /** Returns the events with which the watch ends. */
  async *#fromMemory(signal: AbortSignal): AsyncGenerator<WatchEvent[], WatchEvent[]> {
    const { cache, dispatcher } = this.#source;
    const [unsubscribe, uncount] = [dispatcher.add(this), this.#count('memory')];
    try {
      if (this.#version < cache.history.floor) throw this.#tooOld();
      let history = this.#attach();
      while (!signal.aborted) {
        this.#checkOpen();
        const events = this.#read(history);
        // Too far behind. As in Kubernetes the stream just ends, and the client resumes from its last event.
        if (!events) break;
        if (this.#bookmarkDue && cache.state === 'stale' && cache.msInState > STALE_LIMIT_MS) return events;
        events.push(...this.#bookmark());
        if (events.length) yield events;
        else if (!history.differences) await new Promise<void>((resolve) => (this.#resume = resolve));
        else if (cache.survivesRelist(this.#version, history)) history = this.#attach();
        else return [...this.#differences(history), { type: 'ERROR', error: this.#tooOld() }];
      }
      return [];
    } finally {
      unsubscribe();
      uncount();
    }
  }

  #attach(): History<B> {
    const { history } = this.#source.cache;
    this.#unread = history.positionAfter(this.#version);
    return (this.#history = history);
  }

  /** The next batch, which is empty only if all has been read. `undefined` if the history has moved on without us. */
  #read(history: History<B>): WatchEvent[] | undefined {
    const events: WatchEvent[] = [];
    let bytes = 0;
    for (let position = this.#unread ?? history.end; position < history.end; position++) {
      this.#unread = position;
      if (events.length >= BATCH.events || bytes >= BATCH.bytes) return events;
      const change = history.at(position);
      if (!change) return undefined;
      if (change.version <= this.#version) continue;
      const event = this.#eventOf(change);
      this.#version = change.version;
      if (!event) continue;
      events.push(event);
      bytes += (change.current ?? change.previous)?.size ?? 0;
    }
    this.#unread = undefined;
    this.#version = Math.max(this.#version, history.version);
    return events;
  }

  /** True of each object, but steps in between may be missing. That is why a 410 follows. */
  #differences({ differences = [], version }: History<B>): WatchEvent[] {
    if (this.#version > version || this.#source.cache.history.floor <= version) return [];
    const own = differences.filter(({ previous, current }) => this.#rowOf(previous) ?? this.#rowOf(current));
    return own.length > MAX_DIFFERENCES ? [] : own.flatMap((change) => this.#eventOf(change) ?? []);
  }

  #eventOf(change: Change<B>): WatchEvent | undefined {
    const { rows } = this.#source;
    const [before, after] = [this.#rowOf(change.previous), this.#rowOf(change.current)];
    const wasSelected = before && rows.selects(this.#options, before);
    const isSelected = after && rows.selects(this.#options, after);
    const row = isSelected ? after : wasSelected ? this.#rowOf(change.departed) : undefined;
    if (!row) return undefined;
    if (!isSelected && after && rows.item(after).unreadable) {
      throw expired(`the labels of ${JSON.stringify(after.name)} cannot be read, so this watch cannot follow it`);
    }
    this.#told = change.version;
    return { type: isSelected ? (wasSelected ? 'MODIFIED' : 'ADDED') : 'DELETED', item: rows.item(row) };
  }

  #rowOf(entry: Entry<B> | undefined): Row<B> | undefined {
    return entry?.isIn(this.#source.view.partition, this.namespace) ? this.#source.rows.of(entry) : undefined;
  }

  #bookmark(): WatchEvent[] {
    const due = this.#bookmarkDue && this.#options.allowWatchBookmarks;
    this.#bookmarkDue = false;
    if (!due) return [];
    this.#told = this.#version;
    return [{ type: 'BOOKMARK', resourceVersion: String(this.#version) }];
  }

  #scheduleBookmark(endsAt: number): void {
    const untilLast = endsAt - BOOKMARK.beforeEndMs - performance.now();
    if (untilLast <= 0) return;
    const ring = (): void => {
      this.#bookmarkDue = true;
      this.wake();
      if (untilLast > BOOKMARK.everyMs) this.#scheduleBookmark(endsAt);
    };
    this.#timer = setTimeout(ring, Math.min(untilLast, BOOKMARK.everyMs));
  }

  #checkOpen(): void {
    const { dispatcher, view } = this.#source;
    if (dispatcher.closed) throw expired(`the definition of ${qualifiedName(view.info)} has changed: list again`);
  }

  #tooOld(): StatusError {
    return tooOld(this.#version, this.#source.cache.history.floor);
  }

  #count(source: 'host' | 'memory'): () => void {
    const { cache, view } = this.#source;
    const gauge = cacheMetrics(cache.telemetry.metrics).watchers.labels({ resource: qualifiedName(view.info), source });
    gauge.inc();
    return () => gauge.dec();
  }
}
