import { setTimeout as sleep } from 'node:timers/promises';
import { NAMESPACES, ROLE_BINDINGS } from '../../../apis/meta/builtin-types.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { SingleFlight } from '../../../client/concurrency/single-flight.js';
import { currentVersion, listFromHost } from '../../../client/list-watch.js';
import type { HostSelection } from '../../../client/pager.js';
import { Reflector, type Mirror } from '../../../client/reflector.js';
import { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { TenantListPolicy } from '../../console/list-versions.js';
import { applyEvent, Journal, type FactEvent, type Facts } from './journal.js';
import { bindingFact, namespaceFact, type Fact, type RoleBinding } from './tenant.js';

/** How long the watches may lag behind a read, before the journal starts anew from that read. */
const CATCH_UP_MS = 2000;
const READ_TIMEOUT_MS = 20_000;
const RETRY_MS = 1000;
const FAILURES_BEFORE_ALARM = 3;
const MAX_PENDING = 1000;

interface Snapshot {
  facts: Facts;
  version: number;
  /** How many objects were read for it. */
  size: number;
}

/**
 * Keeps the journal of tenants. Namespaces and RoleBindings come by two watches, and neither tells how far the other
 * has got. So events wait until one consistent read of both types shows that none is missing, and only then enter the
 * journal. That gives every replica the same changes under the same versions, and a lost watch can never fail open.
 */
export class TenantTracker {
  readonly namespaces: HostResource;
  readonly bindings: HostResource<RoleBinding>;
  /** Called when the journal has moved or been replaced, and when a read has failed. */
  readonly progress: Listeners;
  readonly listPolicy = new TenantListPolicy();
  readonly #heard: Listeners;
  readonly #reflectors: Reflector<KubeObject>[];
  readonly #signal: AbortSignal;
  readonly #reads = new SingleFlight<void>();
  #journal = new Journal(new Map(), 0);
  #pending: FactEvent[] = [];
  /** Something has been heard, or missed, that may change what a caller sees. */
  #outdated = true;
  /** The version at which a reflector last listed. */
  #listedAt = 0;
  #failures: unknown[] = [];
  #watchers = 0;

  constructor(host: HostClient, telemetry: Telemetry, signal: AbortSignal) {
    this.namespaces = new HostResource(host, NAMESPACES);
    this.bindings = new HostResource(host, ROLE_BINDINGS);
    this.progress = new Listeners(telemetry.log);
    this.#heard = new Listeners(telemetry.log);
    this.#signal = signal;
    this.#reflectors = [
      new Reflector(this.namespaces, { metadataOnly: true }, telemetry, this.#mirror(namespaceFact)),
      new Reflector<KubeObject>(this.bindings, {}, telemetry, this.#mirror(bindingFact)),
    ];
  }

  /** Another object once the history has been broken. */
  get journal(): Journal {
    return this.#journal;
  }

  /** Why the host cannot be read, once that has lasted. */
  get failure(): unknown {
    return this.#failures.length === FAILURES_BEFORE_ALARM ? this.#failures.at(-1) : undefined;
  }

  start(): void {
    for (const reflector of this.#reflectors) {
      reflector.onState(() => this.#heard.call());
      reflector.start(this.#signal);
    }
    void this.#follow();
  }

  /** The journal, with all that has been heard. `atLeast` is a version that the host has had. Throws `HostFailure`. */
  async current(atLeast = 0, forceRead = false): Promise<Journal> {
    if (forceRead || this.#outdated || !this.#isFollowing || this.#journal.version < atLeast) await this.#confirm();
    return this.#journal;
  }

  /** A version that the host has reached: `wanted` or later, if it has got there. It costs one small read at most. */
  async reached(wanted: number, signal: AbortSignal): Promise<number> {
    return wanted <= this.#journal.version ? this.#journal.version : currentVersion(this.namespaces, {}, signal);
  }

  /** Keeps the journal moving until the returned function is called. */
  attend(): () => void {
    this.#watchers++;
    this.#heard.call();
    return () => void this.#watchers--;
  }

  get #isFollowing(): boolean {
    return this.#reflectors.every(({ state }) => state === 'current');
  }

  async #follow(): Promise<void> {
    const signal = this.#signal;
    const isDue = (): boolean => {
      if (this.#pending.length > MAX_PENDING) return true;
      return this.#watchers ? this.#outdated || !this.#isFollowing : !this.#journal.version && this.#isFollowing;
    };
    while (!signal.aborted && (await this.#heard.until(isDue, signal))) {
      // Watchers learn of a failure from `failure`, and the reflectors log its cause.
      await this.#confirm().catch(() => undefined);
      if (this.#failures.length || !this.#isFollowing) await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  /** Waits for a read that starts after this call. Callers that come during one read share the next. */
  #confirm(): Promise<void> {
    return this.#reads.next('tenants', () => this.#attempt());
  }

  async #attempt(): Promise<void> {
    this.listPolicy.noteReadStart();
    try {
      const snapshot = await withTimeout(this.#signal, READ_TIMEOUT_MS, (signal) => this.#read(signal));
      await this.#catchUp(snapshot);
      this.listPolicy.noteReadEnd(snapshot.size);
      this.#failures = [];
    } catch (error) {
      this.#outdated = true;
      this.#failures = [...this.#failures, error].slice(-FAILURES_BEFORE_ALARM);
      throw error;
    } finally {
      this.progress.call();
    }
  }

  async #read(signal: AbortSignal): Promise<Snapshot> {
    const facts: Facts = new Map();
    let size = 0;
    const add = (fact: Fact | undefined): void => {
      size++;
      if (fact) applyEvent(facts, { fact, removed: false });
    };
    const selection: HostSelection = { metadataOnly: true };
    const version = await listFromHost(this.namespaces, selection, signal, (one) => add(namespaceFact(one)));
    await listFromHost(this.bindings, { version }, signal, (one) => add(bindingFact(one)));
    return { facts, version, size };
  }

  async #catchUp({ facts, version }: Snapshot): Promise<void> {
    const journal = this.#journal;
    // After a restore of etcd, the host's version is lower than ours.
    const continues = journal.version > 0 && journal.version <= version;
    const due = (): FactEvent[] => this.#pending.filter(({ fact }) => fact.version <= version);
    const isComplete = (): boolean => continues && journal.leadsTo(facts, due());
    await this.#heard.until(() => !continues || !this.#isFollowing || isComplete(), this.#signal, CATCH_UP_MS);

    if (isComplete()) journal.advance(due(), version);
    else this.#journal = new Journal(facts, version);
    const pending = journal.version > version ? [] : this.#pending.filter(({ fact }) => fact.version > version);
    const touched = new Set(pending.map(({ fact }) => fact.tenant));
    this.#pending = pending;
    this.#outdated =
      this.#listedAt > version || [...touched].some((tenant) => this.#journal.isChangedBy(tenant, pending));
  }

  #mirror(factOf: (object: KubeObject) => Fact | undefined): Mirror<KubeObject> {
    return {
      name: 'tenants',
      size: () => this.#pending.length,
      // A reflector lists when it has missed events, and the next read shows what they were.
      replace: () => ({
        add: () => undefined,
        commit: (version) => {
          this.#listedAt = version;
          this.#outdated = true;
          this.#heard.call();
        },
      }),
      apply: ({ type, object }) => {
        const fact = type === 'BOOKMARK' ? undefined : factOf(object);
        if (!fact || fact.version <= this.#journal.version) return;
        this.#pending.push({ fact, removed: type === 'DELETED' });
        // Most RoleBindings name those who are already let in, and are not worth a read.
        this.#outdated ||= this.#journal.isChangedBy(fact.tenant, this.#pending);
        this.#heard.call();
      },
    };
  }
}
