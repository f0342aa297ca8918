import { namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { currentVersion, listFromHost, revisionOf, watchHost, type HostEvent } from '../../../client/list-watch.js';
import type { HostSelection } from '../../../client/pager.js';
import { Reflector } from '../../../client/reflector.js';
import type { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { PartEvent, TenantPart } from './tenant.js';

export interface StreamListener {
  onEvent(event: PartEvent): void;
  /** The reflector has listed, so events are missing. */
  onGap(): void;
}

/** The shortest watch that the host offers, and the time that it may take to end. */
const CONFIRM = { seconds: 1, timeoutMs: 3000 };
/** A list of one name costs the host a single key. Whether such an object exists does not matter. */
const ONE_KEY = { namespace: 'default', fieldSelector: 'metadata.name=default' };

/** The events of the tenants' Namespaces, or of their RoleBindings: each one once, and in order. */
export class PartStream {
  readonly reflector: Reflector<KubeObject>;
  /** Every event up to this version has been passed on. */
  version = 0;
  /** Received, and not yet applied to the history. */
  pending: PartEvent[] = [];
  readonly #selection: HostSelection;
  readonly #partOf: (object: KubeObject) => TenantPart | undefined;
  readonly #listener: StreamListener;

  constructor(
    source: HostResource,
    selection: HostSelection,
    partOf: (object: KubeObject) => TenantPart | undefined,
    telemetry: Telemetry,
    listener: StreamListener,
  ) {
    this.#selection = selection;
    this.#partOf = partOf;
    this.#listener = listener;
    this.reflector = new Reflector(source, selection, telemetry, {
      name: 'tenants',
      size: () => this.pending.length,
      // The objects are ignored, since the history needs both types at one version.
      replace: () => ({
        add: () => undefined,
        commit: (version) => {
          this.restartAt(version);
          listener.onGap();
        },
      }),
      apply: (event) => this.#receive(event),
    });
  }

  restartAt(version: number): void {
    this.version = version;
    this.pending = [];
  }

  /** etcd's revision. Where the host can, it first brings its own cache of this type up to that revision. */
  hostVersion(signal: AbortSignal): Promise<number> {
    return currentVersion(this.reflector.source, ONE_KEY, signal);
  }

  /** Visits the latest parts, or those at exactly `version`, and returns the list's version. */
  list(version: number | undefined, signal: AbortSignal, visit: (part: TenantPart) => void): Promise<number> {
    return listFromHost(this.reflector.source, { ...this.#selection, version }, signal, (object) => {
      const part = this.#partOf(object.decode());
      if (part) visit(part);
    });
  }

  /**
   * Receives every event up to `version`, which the host must have reached. A watch that stays silent may be idle or
   * stalled, but one that the host has ended has delivered all that there was. False if etcd is behind that version.
   */
  async confirm(version: number, signal: AbortSignal): Promise<boolean> {
    // Taken before the host is asked, because an event that comes meanwhile may be newer than its answer.
    const newestSeen = Math.max(version, this.version);
    return withTimeout(signal, CONFIRM.timeoutMs, async (signal) => {
      if ((await this.hostVersion(signal)) < newestSeen) return false;
      const span = { version: this.version, seconds: CONFIRM.seconds, signal };
      for await (const events of watchHost(this.reflector.source, this.#selection, span)) {
        for (const event of events) this.#receive(event);
        if (this.version >= version) break;
        await takeTurn(namespaceFlow(''));
      }
      return true;
    });
  }

  #receive({ type, object }: HostEvent<KubeObject>): void {
    if (!(revisionOf(object) > this.version)) return;
    this.version = revisionOf(object);
    const part = type === 'BOOKMARK' ? undefined : this.#partOf(object.decode());
    if (!part) return;
    const event = { part, removed: type === 'DELETED' };
    this.pending.push(event);
    this.#listener.onEvent(event);
  }
}
