import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { namespaceFlow } from '../apis/flowcontrol/fair-queue.js';
import { takeTurn, TURN_MS } from '../apis/flowcontrol/turns.js';
import { qualifiedName } from '../apis/meta/status.js';
import type { KubeObject } from '../apis/meta/types.js';
import { cacheMetrics, type CacheLabels, type CacheMetrics, type CacheState } from './cache-metrics.js';
import { Deadline } from './concurrency/deadline.js';
import { Listeners } from './concurrency/listeners.js';
import type { EncodedObject } from './encoded-object.js';
import { explain, hostAnswered, HostError, HostFailure, HostUnreachable } from './errors.js';
import { currentVersion, listFromHost, revisionOf, watchHost, WatchStalled, type HostEvent } from './list-watch.js';
import type { HostSelection } from './pager.js';
import type { HostResource } from './resource.js';
import type { Telemetry } from './telemetry.js';
import { WatchSchedule } from './watch-schedule.js';

/** Collects the objects of a list. It must change nothing before `commit`, because the list may fail halfway. */
export interface Replacement<T extends KubeObject> {
  add(object: EncodedObject<T>): void;
  commit(version: number): void;
}

/** What a reflector keeps up to date. */
export interface ReflectorStore<T extends KubeObject> {
  /** Tells this cache from others of the same type, in logs and metrics. */
  name: string;
  size(): number;
  replace(): Replacement<T>;
  /** Between two lists, each event has a higher version than the last. */
  apply(event: HostEvent<T>): void;
}

export interface ReflectorOptions extends HostSelection {
  /** The type's CRD need not be installed, and the server need not have the right to read it. */
  optional?: boolean;
}

interface OpenWatch {
  deadline: Deadline;
  /** The host has accepted it, and its grace has passed. */
  trusted: boolean;
  /** It was closed for a renewal, which is no failure. */
  replaced: boolean;
}

/** How long a cache that is in use may go without a sign of life: until its watch is renewed, and until users wait. */
const SILENCE_MS = { renew: 10_000, max: 15_000 };
/**
 * The host sends a bookmark once a minute, and just before it ends a watch. Watches that were all cut short by renewals
 * would get none, and their version would age until the host refuses it. So a cache that is in use has short watches.
 */
const IN_USE = { withinMs: 5000, watchSeconds: 8 };
const BACKOFF_MS = { first: 100, max: 1500 };
/** An optional type may stay missing for good, so the wait between two tries grows with the time that it has been. */
const ABSENT_RETRY = { shareOfAbsence: 0.5, maxMs: 60_000 };
/** The host answers 200 to a watch that it cannot resume, and then sends 410. So wait this long to trust one. */
const RESUME_GRACE_MS = 250;
/** The events that a stalled watch has hidden come right behind the headers of the one that replaces it. */
const RENEWAL_GRACE_MS = 25;
const SHORTEST_WATCH_MS = 1000;

/** Keeps a store in step with one type of object on the host: a consistent list, then one watch after another. */
export class Reflector<T extends KubeObject> {
  readonly source: HostResource<T>;
  readonly #selection: ReflectorOptions;
  readonly #store: ReflectorStore<T>;
  readonly #labels: CacheLabels;
  readonly #log: Logger;
  readonly #metrics: CacheMetrics;
  readonly #stateListeners: Listeners<[CacheState]>;
  /** Called when a new watch has become trusted, or an attempt has failed. */
  readonly #attemptListeners: Listeners;
  readonly #schedule: WatchSchedule;
  #state: CacheState = 'loading';
  #stateSince = performance.now();
  #contactAt = performance.now();
  #lastError?: Error;
  #errorSince = 0;
  #version = 0;
  #mustList = true;
  #failures = 0;
  #watch?: OpenWatch;
  #plannedEnd = 0;
  #failedAt = 0;
  /** When a request last relied on the cache. */
  #usedAt = -Infinity;
  /** Aborting it ends the wait for the next attempt. */
  #backoff?: Deadline;
  /** When a trusted watch last gave a sign of life. */
  #freshAt = -Infinity;

  constructor(source: HostResource<T>, selection: ReflectorOptions, telemetry: Telemetry, store: ReflectorStore<T>) {
    this.source = source;
    this.#selection = selection;
    this.#store = store;
    this.#labels = { resource: qualifiedName(source.type), cache: store.name };
    this.#log = telemetry.log.child(this.#labels);
    this.#metrics = cacheMetrics(telemetry.metrics);
    this.#stateListeners = new Listeners(this.#log);
    this.#attemptListeners = new Listeners(this.#log);
    this.#schedule = WatchSchedule.of(source.client);
  }

  get state(): CacheState {
    return this.#state;
  }

  get msInState(): number {
    return performance.now() - this.#stateSince;
  }

  get msSinceContact(): number {
    return performance.now() - this.#contactAt;
  }

  /** Why the state is not `current`. */
  get lastError(): Error | undefined {
    return this.#lastError;
  }

  /** For how long every attempt has ended in `lastError`. */
  get msInError(): number {
    return performance.now() - this.#errorSince;
  }

  /** Zero until the first list. */
  get version(): number {
    return this.#version;
  }

  get loaded(): boolean {
    return this.version > 0;
  }

  start(signal: AbortSignal): void {
    // One signal stops every cache of the process.
    setMaxListeners(0, signal);
    void this.#run(signal);
  }

  onState(listener: (state: CacheState) => void): () => void {
    return this.#stateListeners.add(listener);
  }

  /**
   * Whether the cache is current, and has had a sign of life in the last 15 s. An idle cache's watch is long, so this
   * renews one that has been quiet. Call it where a request relies on the cache, and not from a periodic check.
   */
  ensureFresh(): boolean {
    this.#usedAt = performance.now();
    const silentMs = this.#usedAt - this.#freshAt;
    if (silentMs > SILENCE_MS.renew) this.#renewWatch();
    return this.#state === 'current' && silentMs <= SILENCE_MS.max;
  }

  /** Waits until `ensureFresh` holds. Rejects when the signal aborts. */
  async whenCurrent(signal: AbortSignal): Promise<void> {
    if (!(await this.#attemptListeners.until(() => this.ensureFresh(), signal))) signal.throwIfAborted();
  }

  /** If the type was missing when the host was last asked, and that was a while ago, asks again and waits for that. */
  async confirmAbsence(signal: AbortSignal): Promise<void> {
    const failedAt = this.#failedAt;
    if (this.#state !== 'absent' || performance.now() - failedAt < BACKOFF_MS.max) return;
    this.#backoff?.abort();
    await this.#attemptListeners.until(
      () => this.#state !== 'absent' || this.#failedAt > failedAt,
      signal,
      BACKOFF_MS.max,
    );
  }

  /** Closes the open watch, for a subclass that knows it to be missing events. */
  protected abandonWatch(remedy: 'reconnect' | 'relist'): void {
    if (!this.#watch) return;
    this.#mustList ||= remedy === 'relist';
    this.#watch.deadline.abort();
  }

  /** Replaces a watch that may have stalled. The cache stays `current`, but is not fresh until the new one is trusted. */
  protected readonly doubtWatch = (): void => {
    if (!this.#watch?.trusted) return;
    this.#freshAt = -Infinity;
    this.#renewWatch();
  };

  #renewWatch(): void {
    if (!this.#watch?.trusted) return;
    this.#watch.trusted = false;
    this.#watch.replaced = true;
    this.#watch.deadline.abort();
  }

  async #run(signal: AbortSignal): Promise<void> {
    const measured = {
      labels: this.#labels,
      state: () => this.#state,
      ageSeconds: () => this.msSinceContact / 1000,
      objects: () => this.#store.size(),
    };
    this.#metrics.caches.add(measured);
    this.#schedule.onStall.add(this.doubtWatch);
    while (!signal.aborted) {
      try {
        await this.#listAndWatch(signal);
      } catch (error) {
        if (signal.aborted) break;
        this.#handleError(error instanceof Error ? error : new Error(String(error)));
        await this.#backOff(signal);
      }
    }
    this.#metrics.caches.delete(measured);
    this.#schedule.onStall.delete(this.doubtWatch);
    if (this.#state === 'current') this.#setState('stale');
  }

  async #backOff(signal: AbortSignal): Promise<void> {
    this.#failedAt = performance.now();
    this.#attemptListeners.call();
    const ceiling = Math.min(BACKOFF_MS.max, BACKOFF_MS.first * 2 ** this.#failures++);
    const deniedMs = hostAnswered(this.#lastError, 403) ? this.msInError : 0;
    const missingMs = this.#state === 'absent' ? this.msInState : deniedMs;
    const absentMs = this.#selection.optional ? missingMs : 0;
    const leastMs = Math.min(ABSENT_RETRY.shareOfAbsence * absentMs, ABSENT_RETRY.maxMs);
    const backoff = (this.#backoff = new Deadline(signal));
    await sleep(Math.max(leastMs, ceiling * (0.5 + Math.random() / 2)), undefined, { signal: backoff.signal }).catch(
      () => undefined,
    );
    backoff.release();
  }

  async #listAndWatch(signal: AbortSignal): Promise<never> {
    // After a restore of etcd our version may be in the future. The host would accept such a watch, and send nothing.
    this.#mustList ||= (await currentVersion(this.source, this.#selection, signal)) < this.#version;
    const graceMs = this.#mustList ? 0 : RESUME_GRACE_MS;
    if (this.#mustList) await this.#list(signal);
    for (;;) await this.#watchOnce(signal, this.#state === 'current' ? RENEWAL_GRACE_MS : graceMs);
  }

  async #list(signal: AbortSignal): Promise<void> {
    const replacement = this.#store.replace();
    const version = await listFromHost(this.source, this.#selection, signal, (object) => replacement.add(object));
    if (this.#version) this.#metrics.relists.inc(this.#labels);
    this.#version = version;
    this.#contactAt = performance.now();
    replacement.commit(version);
    this.#mustList = false;
  }

  async #watchOnce(signal: AbortSignal, graceMs: number): Promise<void> {
    const [version, startedAt] = [this.#version, performance.now()];
    const inUse = startedAt - this.#usedAt < IN_USE.withinMs;
    if (!inUse) this.#plannedEnd = this.#schedule.nextEnd(this.#plannedEnd);
    const seconds = inUse ? IN_USE.watchSeconds : Math.round((this.#plannedEnd - startedAt) / 1000);
    const deadline = new Deadline(signal);
    const watch: OpenWatch = { deadline, trusted: false, replaced: false };
    this.#watch = watch;
    const trust = (): void => {
      watch.trusted = true;
      this.#freshAt = performance.now();
      this.#setState('current');
      this.#attemptListeners.call();
    };
    let grace: NodeJS.Timeout | undefined;
    try {
      for await (const events of watchHost(this.source, this.#selection, {
        version,
        seconds,
        signal: deadline.signal,
      })) {
        this.#contactAt = performance.now();
        if (watch.trusted) this.#freshAt = this.#contactAt;
        grace ??= setTimeout(trust, graceMs);
        const applyingSince = performance.now();
        for (const event of events) this.#apply(event);
        // A socket can hold many large events, which would otherwise be applied without a pause.
        if (performance.now() - applyingSince > TURN_MS) await takeTurn(namespaceFlow(''));
      }
    } catch (error) {
      if (!watch.replaced || !(error instanceof HostUnreachable)) throw error;
    } finally {
      clearTimeout(grace);
      deadline.release();
      this.#watch = undefined;
    }
    const lasted = performance.now() - startedAt >= SHORTEST_WATCH_MS;
    if (lasted) this.#failures = 0;
    if (!watch.replaced && (deadline.signal.aborted || (!lasted && this.#version === version))) {
      throw new HostUnreachable(`WATCH ${this.source.path(this.#selection.namespace)}`, 'it ended early', true);
    }
  }

  #apply(event: HostEvent<T>): void {
    const version = revisionOf(event.object);
    if (!(version > this.#version)) return;
    this.#store.apply(event);
    this.#version = version;
  }

  #handleError(error: Error): void {
    const absent = error instanceof HostError && error.isMissingType;
    // Any other error is the store's. Resuming the watch would replay the event that caused it, for ever.
    this.#mustList ||= absent || hostAnswered(error, 410) || !(error instanceof HostFailure);
    if (this.#state === 'current' && this.msInState >= SHORTEST_WATCH_MS) this.#failures = 0;
    if (this.#state === 'current' && error instanceof WatchStalled) this.#schedule.noteStall();
    if (error.message !== this.#lastError?.message) {
      this.#errorSince = performance.now();
      if (!(error instanceof HostFailure)) this.#log.error({ err: error }, 'a cache failed, and will try again');
      else this.#log[absent ? 'info' : 'warn']({ cause: explain(error) }, 'a cache is not current, and will try again');
    }
    this.#lastError = error;
    // The objects are kept even when the type is missing: a host that is starting may say so too.
    this.#setState(absent ? 'absent' : this.#version ? 'stale' : 'loading');
  }

  #setState(state: CacheState): void {
    if (state === this.#state) return;
    if (state === 'current') {
      if (this.#lastError) this.#log.info('a cache is current');
      this.#lastError = undefined;
    }
    this.#state = state;
    this.#stateSince = performance.now();
    this.#stateListeners.call(state);
  }
}
