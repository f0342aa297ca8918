import { setTimeout as sleep } from 'node:timers/promises';
import { NAMESPACES, ROLE_BINDINGS } from '../../../apis/meta/builtin-types.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { SingleFlight } from '../../../client/concurrency/single-flight.js';
import { currentVersion, listFromHost } from '../../../client/list-watch.js';
import { Reflector, type ReflectorStore } from '../../../client/reflector.js';
import { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { TenantListPolicy } from '../../console/list-versions.js';
import { applyEvent, TenantHistory, type PartEvent, type TenantParts } from './history.js';
import { bindingPart, namespacePart, type RoleBinding, type TenantPart } from './tenant.js';

/** How long the watches get to catch up with a sync's lists. After that, a new history starts from those lists. */
const CATCH_UP_MS = 2000;
const READ_TIMEOUT_MS = 20_000;
const RETRY_MS = 1000;
const FAILURES_TO_END_WATCHES = 3;
const MAX_PENDING = 1000;

interface HostState {
  parts: TenantParts;
  version: number;
  /** How many objects were listed. */
  size: number;
}

/**
 * Keeps the history of tenants. Namespaces and RoleBindings come by two watches, and either may lag behind the other.
 * So their events stay pending until a sync: a list of both types at one version, which shows that none is missing.
 * Every replica thus has the same changes under the same versions, and a lost watch never keeps a revoked grant alive.
 */
export class TenantTracker {
  readonly namespaces: HostResource;
  readonly bindings: HostResource<RoleBinding>;
  /** Called after each sync, whether it succeeded or failed. */
  readonly progress: Listeners;
  readonly listPolicy = new TenantListPolicy();
  /** Called when a reflector has an event, a list or a new state, and when a watcher is added. */
  readonly #activity: Listeners;
  readonly #reflectors: Reflector<KubeObject>[];
  readonly #signal: AbortSignal;
  readonly #syncs = new SingleFlight<void>();
  #history = new TenantHistory(new Map(), 0);
  #pending: PartEvent[] = [];
  /** A pending event, or one that a reflector missed, may change what a caller sees. */
  #needsSync = true;
  /** The version at which a reflector last listed. */
  #listedAt = 0;
  #failures: unknown[] = [];
  #watchers = 0;

  constructor(host: HostClient, telemetry: Telemetry, signal: AbortSignal) {
    this.namespaces = new HostResource(host, NAMESPACES);
    this.bindings = new HostResource(host, ROLE_BINDINGS);
    this.progress = new Listeners(telemetry.log);
    this.#activity = new Listeners(telemetry.log);
    this.#signal = signal;
    this.#reflectors = [
      new Reflector(this.namespaces, { metadataOnly: true }, telemetry, this.#reflectorStore(namespacePart)),
      new Reflector<KubeObject>(this.bindings, {}, telemetry, this.#reflectorStore(bindingPart)),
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
    for (const reflector of this.#reflectors) {
      reflector.onState(() => this.#activity.call());
      reflector.start(this.#signal);
    }
    void this.#run();
  }

  /** Syncs first unless the history is up to date. The host must have reached `atLeast`. Throws `HostFailure`. */
  async current(atLeast = 0, forceSync = false): Promise<Readonly<TenantHistory>> {
    if (forceSync || this.#needsSync || !this.#isWatching || this.#history.version < atLeast) await this.#sync();
    return this.#history;
  }

  /** The history's version if that is at least `wanted`, and else etcd's current revision, from one small list. */
  async reached(wanted: number, signal: AbortSignal): Promise<number> {
    return wanted <= this.#history.version ? this.#history.version : currentVersion(this.namespaces, {}, signal);
  }

  /** While there is a watcher, syncs run by themselves. Returns the function that removes the watcher. */
  addWatcher(): () => void {
    this.#watchers++;
    this.#activity.call();
    return () => void this.#watchers--;
  }

  get #isWatching(): boolean {
    return this.#reflectors.every(({ state }) => state === 'current');
  }

  async #run(): Promise<void> {
    const signal = this.#signal;
    const isDue = (): boolean => {
      if (this.#pending.length > MAX_PENDING) return true;
      return this.#watchers ? this.#needsSync || !this.#isWatching : !this.#history.version && this.#isWatching;
    };
    while (!signal.aborted && (await this.#activity.until(isDue, signal))) {
      // Watchers learn of a failure from `failure`, and the reflectors log its cause.
      await this.#sync().catch(() => undefined);
      if (this.#failures.length || !this.#isWatching) await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  /** Waits for a sync that starts after this call. Callers that come during one sync share the next. */
  #sync(): Promise<void> {
    return this.#syncs.next('tenants', () => this.#syncOnce());
  }

  async #syncOnce(): Promise<void> {
    this.listPolicy.noteSyncStart();
    try {
      const state = await withTimeout(this.#signal, READ_TIMEOUT_MS, (signal) => this.#read(signal));
      await this.#catchUp(state);
      this.listPolicy.noteSyncEnd(state.size);
      this.#failures = [];
    } catch (error) {
      this.#needsSync = true;
      this.#failures = [...this.#failures, error].slice(-FAILURES_TO_END_WATCHES);
      throw error;
    } finally {
      this.progress.call();
    }
  }

  async #read(signal: AbortSignal): Promise<HostState> {
    const parts: TenantParts = new Map();
    let size = 0;
    const add = (part: TenantPart | undefined): void => {
      size++;
      if (part) applyEvent(parts, { part, removed: false });
    };
    const version = await listFromHost(this.namespaces, { metadataOnly: true }, signal, (ns) =>
      add(namespacePart(ns.decode())),
    );
    await listFromHost(this.bindings, { version }, signal, (binding) => add(bindingPart(binding.decode())));
    return { parts, version, size };
  }

  async #catchUp({ parts, version }: HostState): Promise<void> {
    const history = this.#history;
    // After a restore of etcd, the host's version is lower than ours.
    const continues = history.version > 0 && history.version <= version;
    const due = (): PartEvent[] => this.#pending.filter(({ part }) => part.version <= version);
    const isComplete = (): boolean => continues && history.leadsTo(parts, due());
    await this.#activity.until(() => !continues || !this.#isWatching || isComplete(), this.#signal, CATCH_UP_MS);

    if (isComplete()) history.advance(due(), version);
    else this.#history = new TenantHistory(parts, version);
    const pending = history.version > version ? [] : this.#pending.filter(({ part }) => part.version > version);
    const touched = new Set(pending.map(({ part }) => part.tenant));
    this.#pending = pending;
    this.#needsSync =
      this.#listedAt > version || [...touched].some((tenant) => this.#history.isChangedBy(tenant, pending));
  }

  #reflectorStore(partOf: (object: KubeObject) => TenantPart | undefined): ReflectorStore<KubeObject> {
    return {
      name: 'tenants',
      size: () => this.#pending.length,
      // A reflector lists when it has missed events. The objects are ignored, since the next sync lists them too.
      replace: () => ({
        add: () => undefined,
        commit: (version) => {
          this.#listedAt = version;
          this.#needsSync = true;
          this.#activity.call();
        },
      }),
      apply: ({ type, object }) => {
        const part = type === 'BOOKMARK' ? undefined : partOf(object.decode());
        if (!part || part.version <= this.#history.version) return;
        this.#pending.push({ part, removed: type === 'DELETED' });
        // Most RoleBindings name subjects that can see the tenant already, and so need no sync.
        this.#needsSync ||= this.#history.isChangedBy(part.tenant, this.#pending);
        this.#activity.call();
      },
    };
  }
}
