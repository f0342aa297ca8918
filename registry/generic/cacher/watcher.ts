import { namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn, Turn } from '../../../apis/flowcontrol/turns.js';
import type { WatchOptions } from '../../../apis/meta/options.js';
import { expired, qualifiedName, StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { cacheMetrics } from '../../../client/cache-metrics.js';
import { Deadline } from '../../../client/concurrency/deadline.js';
import { hostAnswered, readFailure } from '../../../client/errors.js';
import type { WatchEvent, WatchStream } from '../resource.js';
import { CatchUp } from './catch-up.js';
import type { Converter, ServedObject } from './converter.js';
import type { Delegator } from './delegator.js';
import type { Dispatcher } from './dispatcher.js';
import type { CacheEvent, Entry } from './entry.js';
import type { History } from './history.js';
import { initialEventsEnd, tooOld } from './protocol.js';
import type { Snapshot } from './sorted-index.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';

/** What the watchers of one view share. */
export interface WatchSource<B extends KubeObject> {
  cache: WatchCache<B>;
  view: View<B>;
  converter: Converter<B>;
  delegator: Delegator<B>;
  dispatcher: Dispatcher<B>;
}

const BATCH = { events: 100, bytes: 2 ** 19 };
const BOOKMARK = { everyMs: 60_000, beforeEndMs: 2000 };
/** After this long without the host, a client is better off on another replica. */
const STALE_LIMIT_MS = 30_000;
/** If a relist changed more of a watch's objects than this, it gets only the 410, since its client lists anyway. */
const MAX_DIFFERENCES = 1000;

/** One client's watch. It is a position in the shared history and has no queue, so a slow client costs no memory. */
export class CacheWatcher<B extends KubeObject> {
  readonly #namespace: string;
  readonly #source: WatchSource<B>;
  readonly #options: WatchOptions;
  /** Changes up to this version have been sent or filtered out. A client of another replica may start ahead of us. */
  #version: number;
  /** The version of the last event or bookmark, from which the client would resume. */
  #lastSentVersion: number;
  /** The position in the history of the first unread change that may concern this watch. */
  #unread?: number;
  #bookmarkDue = false;
  #timer?: NodeJS.Timeout;
  /** Something has happened since `#fromMemory` last looked. */
  #woken = false;
  #endSleep?: () => void;
  #onInitialized?: () => void;

  constructor(source: WatchSource<B>, namespace: string, options: WatchOptions, version: number) {
    this.#namespace = namespace;
    this.#source = source;
    this.#options = options;
    this.#version = this.#lastSentVersion = version;
  }

  /** `initial` is the state at the starting version, if the client is to be sent it. */
  events(signal: AbortSignal, initial?: Snapshot<B>): WatchStream {
    const initialized = new Promise<void>((resolve) => (this.#onInitialized = resolve));
    return Object.assign(this.#events(signal, initial), { initialized });
  }

  async *#events(signal: AbortSignal, initial?: Snapshot<B>): AsyncGenerator<readonly WatchEvent[]> {
    const { delegator, view } = this.#source;
    const lifetime = new Deadline(signal, this.#options.timeoutMs);
    lifetime.signal.addEventListener('abort', () => this.#wake());
    this.#scheduleBookmark(performance.now() + this.#options.timeoutMs);
    let last: WatchEvent[] = [];
    try {
      if (initial) yield* this.#initialEvents(initial, signal);
      // The generator would otherwise keep the snapshot in memory for as long as the watch lasts.
      initial = undefined;
      this.#onInitialized?.();
      if (this.#version < this.#source.cache.history.oldestVersion) yield* this.#fromHost(lifetime.signal);
      last = yield* this.#fromMemory(lifetime.signal);
    } catch (cause) {
      const error = hostAnswered(cause, 410) ? this.#tooOld() : readFailure(qualifiedName(view.info), cause);
      if (!(error instanceof StatusError)) throw error;
      if (!lifetime.signal.aborted) last = [{ type: 'ERROR', error }];
    } finally {
      lifetime.release();
      clearTimeout(this.#timer);
    }
    // The server aborts a request with a StatusError. Any other abort means that the client has left.
    const endedByServer = !signal.aborted || signal.reason instanceof StatusError;
    if (endedByServer) delegator.noteWatchEnd(this.#namespace, this.#lastSentVersion);
    if (last.length && !signal.aborted) yield last;
  }

  async *#initialEvents({ objects, version }: Snapshot<B>, signal: AbortSignal): AsyncGenerator<WatchEvent[]> {
    for (let start = 0; start < objects.length;) {
      const scope = { namespace: this.#namespace, signal };
      const { items, end } = await this.#source.converter.select(objects, this.#options, scope, start, BATCH.events);
      if (signal.aborted) return;
      this.#checkOpen();
      if (items.length) yield items.map((item) => ({ type: 'ADDED', item }));
      start = end;
    }
    const bookmark = initialEventsEnd(this.#options, version);
    if (bookmark.length) yield bookmark;
  }

  async *#fromHost(signal: AbortSignal): AsyncGenerator<WatchEvent[]> {
    const { cache, delegator } = this.#source;
    if (cache.notInstalled) throw this.#tooOld();
    const catchUp = new CatchUp(cache, delegator, this.#namespace, this.#version, signal);
    const release = await cache.options.hostWatches?.acquire(namespaceFlow(this.#namespace), 1, signal);
    const uncount = this.#count('host');
    try {
      for await (const changes of catchUp.changes()) {
        this.#checkOpen();
        this.#version = catchUp.version;
        const events = [...(await this.#eventsOf(changes, signal)), ...this.#bookmark()];
        if (events.length) yield events;
      }
      this.#version = catchUp.version;
    } finally {
      uncount();
      release?.();
    }
  }

  /** Returns the events with which the watch ends. */
  async *#fromMemory(signal: AbortSignal): AsyncGenerator<WatchEvent[], WatchEvent[]> {
    const { cache, dispatcher } = this.#source;
    if (this.#version < cache.history.oldestVersion) throw this.#tooOld();
    let history = this.#seek();
    const uncount = this.#count('memory');
    const unsubscribe = dispatcher.add(this.#namespace, (changed) => {
      if (changed && history === cache.history) this.#unread ??= history.end - 1;
      this.#wake();
    });
    try {
      while (!signal.aborted) {
        // One change may wake thousands of watchers.
        const hasWork = this.#unread !== undefined || history.differences !== undefined || dispatcher.closed;
        if (hasWork) await takeTurn(namespaceFlow(this.#namespace));
        this.#woken = false;
        this.#checkOpen();
        const events = await this.#read(history, signal);
        // The client is too slow. As in Kubernetes the stream just ends, and the client resumes from its last event.
        if (!events) break;
        if (this.#bookmarkDue && cache.state === 'stale' && cache.msInState > STALE_LIMIT_MS) return events;
        events.push(...this.#bookmark());
        if (events.length) yield events;
        else if (this.#woken || !history.differences) await this.#sleep(signal);
        else if (cache.survivesRelist(this.#version, history)) history = this.#seek();
        else return [...(await this.#differences(history, signal)), { type: 'ERROR', error: this.#tooOld() }];
      }
      return [];
    } finally {
      unsubscribe();
      uncount();
    }
  }

  #wake(): void {
    this.#woken = true;
    this.#endSleep?.();
  }

  async #sleep(signal: AbortSignal): Promise<void> {
    if (!this.#woken && !signal.aborted) await new Promise<void>((resolve) => (this.#endSleep = resolve));
  }

  /** Finds this watch's position in the cache's present history, and returns that history. */
  #seek(): Readonly<History<B>> {
    const { history } = this.#source.cache;
    this.#unread = history.positionAfter(this.#version);
    return history;
  }

  /** The next batch, empty once all has been read. `undefined` if the history has dropped an unread change. */
  async #read(history: Readonly<History<B>>, signal: AbortSignal): Promise<WatchEvent[] | undefined> {
    const events: WatchEvent[] = [];
    const turn = new Turn(namespaceFlow(this.#namespace));
    let bytes = 0;
    for (let position = this.#unread ?? history.end; position < history.end; position++) {
      this.#unread = position;
      if (turn.isOver) await turn.next();
      if (events.length >= BATCH.events || bytes >= BATCH.bytes) return events;
      const change = history.at(position);
      if (!change) return events.length ? events : undefined;
      if (change.version <= this.#version) continue;
      const event = await this.#eventOf(change, signal);
      this.#version = change.version;
      if (!event) continue;
      events.push(event);
      bytes += (change.current ?? change.previous)?.size ?? 0;
    }
    this.#unread = undefined;
    this.#version = Math.max(this.#version, history.version);
    return events;
  }

  /** The events for what a relist changed. Steps in between may be missing, which is why a 410 follows them. */
  async #differences({ differences = [], version }: Readonly<History<B>>, signal: AbortSignal): Promise<WatchEvent[]> {
    if (this.#version > version || this.#source.cache.history.oldestVersion <= version) return [];
    const relevant = differences.filter(({ previous, current }) => this.#servedOf(previous) ?? this.#servedOf(current));
    return relevant.length > MAX_DIFFERENCES ? [] : this.#eventsOf(relevant, signal);
  }

  async #eventsOf(changes: readonly CacheEvent<B>[], signal: AbortSignal): Promise<WatchEvent[]> {
    const events = [];
    const turn = new Turn(namespaceFlow(this.#namespace));
    for (const change of changes) {
      if (turn.isOver) await turn.next();
      events.push(await this.#eventOf(change, signal));
    }
    return events.filter((event) => event !== undefined);
  }

  async #eventOf(change: CacheEvent<B>, signal: AbortSignal): Promise<WatchEvent | undefined> {
    const { converter } = this.#source;
    const [before, after] = [this.#servedOf(change.previous), this.#servedOf(change.current)];
    const wasSelected = before && (await converter.matches(this.#options, before, signal));
    const isSelected = after && (await converter.matches(this.#options, after, signal));
    const served = isSelected ? after : wasSelected ? this.#servedOf(change.deleted) : undefined;
    if (!served) return undefined;
    if (!isSelected && after && (await converter.item(after, signal)).unreadable) {
      throw expired(
        `the labels or fields of ${JSON.stringify(after.name)} cannot be read, so this watch cannot follow it`,
      );
    }
    const item = await converter.item(served, signal);
    this.#lastSentVersion = change.version;
    return { type: isSelected ? (wasSelected ? 'MODIFIED' : 'ADDED') : 'DELETED', item };
  }

  #servedOf(entry: Entry<B> | undefined): ServedObject<B> | undefined {
    return entry?.isIn(this.#source.view.partition, this.#namespace) ? this.#source.converter.served(entry) : undefined;
  }

  #bookmark(): WatchEvent[] {
    const due = this.#bookmarkDue && this.#options.allowWatchBookmarks;
    this.#bookmarkDue = false;
    if (!due) return [];
    this.#lastSentVersion = this.#version;
    return [{ type: 'BOOKMARK', resourceVersion: String(this.#version) }];
  }

  #scheduleBookmark(endsAt: number): void {
    const untilLast = endsAt - BOOKMARK.beforeEndMs - performance.now();
    if (untilLast <= 0) return;
    const onDue = (): void => {
      this.#bookmarkDue = true;
      this.#wake();
      if (untilLast > BOOKMARK.everyMs) this.#scheduleBookmark(endsAt);
    };
    this.#timer = setTimeout(onDue, Math.min(untilLast, BOOKMARK.everyMs));
  }

  #checkOpen(): void {
    const { dispatcher, view } = this.#source;
    if (dispatcher.closed) throw expired(`the definition of ${qualifiedName(view.info)} has changed: list again`);
  }

  #tooOld(): StatusError {
    return tooOld(this.#version, this.#source.cache.history.oldestVersion);
  }

  #count(source: 'host' | 'memory'): () => void {
    const { cache, view } = this.#source;
    const gauge = cacheMetrics(cache.telemetry.metrics).watchers.labels({ resource: qualifiedName(view.info), source });
    gauge.inc();
    return () => gauge.dec();
  }
}
