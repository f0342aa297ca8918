import { setTimeout as sleep } from 'node:timers/promises';
import { namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { Turn } from '../../../apis/flowcontrol/turns.js';
import { NAMESPACES, ROLE_BINDINGS } from '../../../apis/meta/builtin-types.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { SingleFlight } from '../../../client/concurrency/single-flight.js';
import { HostFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { Dispatcher } from './dispatcher.js';
import { TenantHistory } from './history.js';
import { PartStream, type StreamListener } from './part-stream.js';
import { bindingPart, namespacePart, type PartEvent, type RoleBinding, type Viewer } from './tenant.js';

const RETRY_MS = 1000;
const FAILURES_TO_END_WATCHES = 3;
/** While syncs fail, no more events than this are kept for the next. */
const MAX_PENDING = 1000;
/** A list that takes no longer is quicker than a confirmation. The pause after it, as a multiple, bounds its cost. */
const QUICK_LIST = { maxMs: 500, pause: 20, pauseIfSlow: 1000 };
const RENEWAL_WAIT_MS = 1000;

/**
 * Keeps the history of tenants. Namespaces and RoleBindings come by two watches, and either may lag behind the other.
 * So their events stay pending until a sync has confirmed that no earlier one is missing. Every replica thus has the
 * same changes under the same versions, and a lost watch never keeps a revoked grant alive.
 */
export class TenantTracker {
  readonly namespaces: HostResource;
  readonly bindings: HostResource<RoleBinding>;
  readonly dispatcher = new Dispatcher(() => this.#history.version);
  /** Called when a stream has an event, a gap or a new state, and when a watcher is added. */
  readonly #activity: Listeners;
  readonly #streams: [namespaces: PartStream, bindings: PartStream];
  readonly #signal: AbortSignal;
  readonly #syncs = new SingleFlight<void>();
  #history = new TenantHistory();
  /** Events up to this version have their places in the history, or are being given them. */
  #confirmed = 0;
  #missedEvents = true;
  /** The next sync must reach the host's current version, and not only that of the last event. */
  #wantsHostVersion = false;
  /** From when a list of everything may stand in for a confirmation of the host's version. */
  #quickListAt = 0;
  #failures: unknown[] = [];
  #watchers = 0;

  constructor(host: HostClient, telemetry: Telemetry, signal: AbortSignal) {
    this.namespaces = new HostResource(host, NAMESPACES);
    this.bindings = new HostResource(host, ROLE_BINDINGS);
    this.#activity = new Listeners(telemetry.log);
    this.#signal = signal;
    const noteActivity = (missedEvents: boolean): void => {
      this.#missedEvents ||= missedEvents;
      this.#activity.call();
    };
    const listener: StreamListener = {
      onEvent: ({ part }) => noteActivity(part.version <= this.#confirmed),
      onGap: () => noteActivity(true),
    };
    this.#streams = [
      new PartStream(this.namespaces, { metadataOnly: true }, namespacePart, telemetry, listener),
      new PartStream(this.bindings, {}, bindingPart, telemetry, listener),
    ];
  }

  /** Replaced by a new object whenever events were missed. */
  get history(): Readonly<TenantHistory> {
    return this.#history;
  }

  /** The last error, once several syncs in a row have failed. */
  get failure(): unknown {
    return this.#failures.length === FAILURES_TO_END_WATCHES ? this.#failures.at(-1) : undefined;
  }

  start(): void {
    for (const { reflector } of this.#streams) {
      reflector.onState(() => this.#activity.call());
      reflector.start(this.#signal);
    }
    void this.#run();
  }

  /**
   * Syncs first, unless the history is up to date as far as the viewer can tell. The host must have reached `atLeast`.
   * Throws `HostFailure`.
   */
  async current(viewer: Viewer, atLeast = 0, atHostVersion = false): Promise<Readonly<TenantHistory>> {
    const isFresh = await this.#becomeFresh();
    const isBehind = !isFresh || atHostVersion || this.#history.version < atLeast || !this.#isTrusted;
    this.#wantsHostVersion ||= isBehind;
    if (isBehind || this.#streams.some(({ pending }) => this.#history.concerns(viewer, pending))) await this.#sync();
    return this.#history;
  }

  /** The history's version if that is at least `wanted`, and else etcd's current revision, from one small list. */
  async reached(wanted: number, signal: AbortSignal): Promise<number> {
    return wanted <= this.#history.version ? this.#history.version : this.#streams[0].hostVersion(signal);
  }

  /** While there is a watcher, syncs stand in for a lost watch. Returns the function that removes the watcher. */
  addWatcher(): () => void {
    this.#watchers++;
    this.#activity.call();
    return () => void this.#watchers--;
  }

  get #isWatching(): boolean {
    return this.#streams.every(({ reflector }) => reflector.state === 'current');
  }

  get #isTrusted(): boolean {
    return this.#isWatching && !this.#missedEvents && !this.#failures.length;
  }

  /** Renews the watches that have been quiet for too long to be relied on. False if that fails. */
  async #becomeFresh(): Promise<boolean> {
    const doubtful = this.#streams.filter(({ reflector }) => !reflector.ensureFresh());
    if (!doubtful.length || !this.#isWatching) return !doubtful.length;
    const renewals = doubtful.map(({ reflector }) =>
      withTimeout(this.#signal, RENEWAL_WAIT_MS, (signal) => reflector.whenCurrent(signal)),
    );
    return (await Promise.allSettled(renewals)).every(({ status }) => status === 'fulfilled');
  }

  async #run(): Promise<void> {
    const signal = this.#signal;
    const isDue = (): boolean => {
      if (this.#streams.some(({ pending }) => pending.length)) return true;
      return !this.#isTrusted && (this.#watchers > 0 || this.#isWatching);
    };
    while (!signal.aborted && (await this.#activity.until(isDue, signal))) {
      this.#wantsHostVersion ||= !this.#isTrusted;
      // Watchers learn of a failure from `failure`, and the reflectors log its cause.
      await this.#sync().catch(() => undefined);
      if (!this.#isTrusted) await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  /** Waits for a sync that starts after this call. Callers that come during one sync share the next. */
  #sync(): Promise<void> {
    return this.#syncs.next('tenants', () => this.#syncOnce());
  }

  async #syncOnce(): Promise<void> {
    const toHostVersion = this.#wantsHostVersion;
    this.#wantsHostVersion = false;
    try {
      const confirmed = await this.#confirm(toHostVersion).catch((error: unknown) => {
        if (!(error instanceof HostFailure)) throw error;
      });
      if (confirmed === undefined || this.#missedEvents) await this.#reload();
      else await this.#advance(confirmed);
      this.#failures = [];
    } catch (error) {
      this.#missedEvents = true;
      for (const stream of this.#streams) if (stream.pending.length > MAX_PENDING) stream.pending = [];
      this.#failures = [...this.#failures, error].slice(-FAILURES_TO_END_WATCHES);
      if (this.failure) this.dispatcher.wakeAll();
      this.#activity.call();
      throw error;
    }
  }

  /** A version up to which both streams have had every event, or `undefined` if only a reload can tell. */
  async #confirm(toHostVersion: boolean): Promise<number | undefined> {
    if (this.#missedEvents) return undefined;
    if (toHostVersion && performance.now() >= this.#quickListAt) {
      const listed = await this.#list();
      if (this.#leadsTo(listed)) return listed.version;
    }
    const lastEvents = this.#streams.map(({ pending }) => pending.at(-1)?.part.version ?? this.#history.version);
    const version = toHostVersion ? await this.#streams[0].hostVersion(this.#signal) : Math.max(...lastEvents);
    if (version <= this.#history.version) return version < this.#history.version ? undefined : version;
    const behind = this.#streams.filter((stream) => stream.version < version);
    const results = await Promise.all(behind.map((stream) => stream.confirm(version, this.#signal)));
    return results.every(Boolean) ? version : undefined;
  }

  /** Applies the events up to a confirmed version, in slices, between which watchers and other requests run. */
  async #advance(version: number): Promise<void> {
    const events = this.#pendingThrough(version);
    this.#confirmed = version;
    const turn = new Turn(namespaceFlow(''));
    for (const event of events) {
      const change = this.#history.apply(event);
      if (change) this.dispatcher.announce(change);
      if (turn.isOver) await turn.next();
    }
    this.#history.version = version;
    this.#dropPendingThrough(version);
  }

  /** Lists everything. The history goes on if its events lead there, and otherwise a new one starts. */
  async #reload(): Promise<void> {
    this.#missedEvents = false;
    const listed = await this.#list();
    const { version } = listed;
    // After a restore of etcd, the host's version is lower than ours.
    const rewound = version < this.#history.version;
    const continues = this.#leadsTo(listed);
    for (const stream of this.#streams) {
      if (rewound) stream.restartAt(version);
      else stream.version = Math.max(stream.version, version);
    }
    if (continues) return this.#advance(version);
    this.#history = listed;
    this.#confirmed = version;
    this.#dropPendingThrough(version);
    this.dispatcher.wakeAll();
  }

  async #list(): Promise<TenantHistory> {
    const [namespaces, bindings] = this.#streams;
    const listed = new TenantHistory();
    const startedAt = performance.now();
    const version = await namespaces.list(undefined, this.#signal, (part) => listed.load(part));
    await bindings.list(version, this.#signal, (part) => listed.load(part));
    listed.version = listed.oldestVersion = version;
    const tookMs = performance.now() - startedAt;
    this.#quickListAt =
      performance.now() + tookMs * (tookMs < QUICK_LIST.maxMs ? QUICK_LIST.pause : QUICK_LIST.pauseIfSlow);
    return listed;
  }

  #leadsTo(listed: TenantHistory): boolean {
    const { version } = this.#history;
    const events = this.#pendingThrough(listed.version);
    const inOrder = version > 0 && version <= listed.version && events.every(({ part }) => part.version > version);
    return inOrder && this.#history.leadsTo(listed, events);
  }

  #pendingThrough(version: number): PartEvent[] {
    const events = this.#streams.flatMap(({ pending }) => pending.filter(({ part }) => part.version <= version));
    return events.sort((a, b) => a.part.version - b.part.version);
  }

  #dropPendingThrough(version: number): void {
    for (const stream of this.#streams) stream.pending = stream.pending.filter(({ part }) => part.version > version);
  }
}
