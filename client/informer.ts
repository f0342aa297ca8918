import { setTimeout as sleep } from 'node:timers/promises';
import { objectKey, type KubeObject } from '../apis/meta/types.js';
import { withTimeout } from './concurrency/deadline.js';
import { Listeners } from './concurrency/listeners.js';
import type { EncodedObject } from './encoded-object.js';
import { listFromHost, type HostEvent } from './list-watch.js';
import { Reflector, type ReflectorOptions, type Replacement } from './reflector.js';
import type { HostResource } from './resource.js';
import type { Telemetry } from './telemetry.js';

export interface InformerOptions<T> extends ReflectorOptions {
  /** What to keep of each object. */
  transform?(object: T): T;
  /** The keys under which `byIndex` finds the transformed object. */
  indexBy?(object: T): string[];
  /** For a few objects that must never be stale for long: a quiet watch is checked against a list this often. */
  probeMs?: number;
}

/** The UID and resourceVersion are kept beside the object, since `transform` may drop them. */
interface StoreElement<T> {
  uid?: string;
  resourceVersion?: string;
  object: T;
  indexKeys: string[];
}

const PROBE_TIMEOUT_MS = 5000;

/** A reflector that keeps the parsed objects, for the server's own use. Clients are served by `WatchCache`. */
export class Informer<T extends KubeObject = KubeObject> extends Reflector<T> {
  readonly #options: InformerOptions<T>;
  readonly #listeners: Listeners<[current: T | undefined, previous: T | undefined]>;
  readonly #index = new Map<string, Set<StoreElement<T>>>();
  #objects = new Map<string, StoreElement<T>>();

  constructor(source: HostResource<T>, telemetry: Telemetry, options: InformerOptions<T> = {}) {
    const { namespace, labelSelector, fieldSelector, metadataOnly } = options;
    super(source, options, telemetry, {
      name: ['informer', metadataOnly && 'metadata', namespace, labelSelector, fieldSelector].filter(Boolean).join(' '),
      size: () => this.#objects.size,
      replace: () => this.#replace(),
      apply: (event) => this.#apply(event),
    });
    this.#options = options;
    this.#listeners = new Listeners(telemetry.log);
  }

  override start(signal: AbortSignal): void {
    super.start(signal);
    if (this.#options.probeMs) void this.#probe(this.#options.probeMs, signal);
  }

  get(namespace: string, name: string): T | undefined {
    return this.#objects.get(objectKey({ namespace, name }))?.object;
  }

  list(): T[] {
    return Array.from(this.#objects.values(), ({ object }) => object);
  }

  byIndex(key: string): T[] {
    return Array.from(this.#index.get(key) ?? [], ({ object }) => object);
  }

  /** Called after the store is updated. A relist reports what it changed; a new UID is a delete, then an add. */
  onChange(listener: (current: T | undefined, previous: T | undefined) => void): () => void {
    return this.#listeners.add(listener);
  }

  async #probe(intervalMs: number, signal: AbortSignal): Promise<void> {
    for (let waitMs = intervalMs; await sleep(waitMs, true, { signal, ref: false }).catch(() => false);) {
      waitMs = intervalMs - this.msSinceContact;
      if (waitMs > 0) continue;
      waitMs = intervalMs;
      if (this.state !== 'current') continue;
      const same = await withTimeout(signal, PROBE_TIMEOUT_MS, (signal) => this.#equalsHost(signal)).catch(() => false);
      if (!same) this.doubtWatch();
    }
  }

  async #equalsHost(signal: AbortSignal): Promise<boolean> {
    let [count, same] = [0, true];
    await listFromHost(this.source, { ...this.#options, metadataOnly: true }, signal, ({ metadata }) => {
      count++;
      same &&= this.#objects.get(objectKey(metadata))?.resourceVersion === metadata.resourceVersion;
    });
    return same && count === this.#objects.size;
  }

  #replace(): Replacement<T> {
    const next = new Map<string, StoreElement<T>>();
    return {
      add: (object) => {
        const { uid, resourceVersion } = object.metadata;
        const known = this.#objects.get(objectKey(object.metadata));
        const unchanged = known && known.uid === uid && known.resourceVersion === resourceVersion;
        next.set(objectKey(object.metadata), unchanged ? known : this.#toElement(object));
      },
      commit: () => {
        const before = this.#objects;
        const changes = [...new Set([...before.keys(), ...next.keys()])]
          .map((key) => [next.get(key), before.get(key)] as const)
          .filter(([current, previous]) => current !== previous);
        this.#objects = next;
        for (const change of changes) this.#reindex(...change);
        for (const change of changes) this.#notify(...change);
      },
    };
  }

  #apply({ type, object }: HostEvent<T>): void {
    if (type === 'BOOKMARK') return;
    const key = objectKey(object.metadata);
    const previous = this.#objects.get(key);
    const current = type === 'DELETED' ? undefined : this.#toElement(object);
    if (current) this.#objects.set(key, current);
    else this.#objects.delete(key);
    this.#reindex(current, previous);
    this.#notify(current, previous);
  }

  #toElement(encoded: EncodedObject<T>): StoreElement<T> {
    const received = encoded.decode();
    const { uid, resourceVersion } = received.metadata;
    const object = this.#options.transform?.(received) ?? received;
    return { uid, resourceVersion, object, indexKeys: this.#options.indexBy?.(object) ?? [] };
  }

  #reindex(current: StoreElement<T> | undefined, previous: StoreElement<T> | undefined): void {
    for (const key of previous?.indexKeys ?? []) {
      const members = this.#index.get(key);
      if (previous && members?.delete(previous) && !members.size) this.#index.delete(key);
    }
    if (!current) return;
    for (const key of current.indexKeys) this.#index.set(key, (this.#index.get(key) ?? new Set()).add(current));
  }

  #notify(current: StoreElement<T> | undefined, previous: StoreElement<T> | undefined): void {
    if (current && previous && current.uid !== previous.uid) {
      this.#listeners.call(undefined, previous.object);
      this.#listeners.call(current.object, undefined);
    } else if (current || previous) {
      this.#listeners.call(current?.object, previous?.object);
    }
  }
}
