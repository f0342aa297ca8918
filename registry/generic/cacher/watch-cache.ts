import { matchesLabels, parseLabelSelector } from '../../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import { objectKey, type KubeObject, type ObjectMeta } from '../../../apis/meta/types.js';
import type { Budget } from '../../../client/budget.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import type { EncodedObject } from '../../../client/encoded-object.js';
import { revisionOf, type HostEvent } from '../../../client/list-watch.js';
import { Reflector, type Replacement } from '../../../client/reflector.js';
import type { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { CacheEvent, Entry, type ObjectKey, type PartitionRef } from './entry.js';
import { History, type HistoryLimits } from './history.js';
import type { ListPolicy } from './list-policy.js';
import type { NamespaceUsage } from './namespace-usage.js';
import { Partition } from './partition.js';
import { UnobservedWrites, type NotedWrite } from './unobserved-writes.js';

/** What all the watch caches of a server share. */
export interface SharedCacheOptions {
  /** A list or a watch that names no resourceVersion starts from the host's latest state. */
  consistentLists?: boolean;
  usage?: NamespaceUsage;
  /** The annotation that `usage` counts as history. */
  historyKey?: string;
  /** Is told of each object that the cache lets go of, and that an answer may still hold. */
  slowClients?: { noteSuperseded(entry: { namespace: string; size: number }): void };
  /** Bounds the watches that are fed from the host, each of which buffers events of its own. */
  hostWatches?: Budget;
}

/** An object of which only the metadata is known. */
type PartialObject = Pick<KubeObject, 'metadata'>;

/** What `onChange` reports of one object. */
export interface ObjectChange<B extends KubeObject> extends ObjectKey {
  /** Absent if the object is gone. */
  current?: { entry: Entry<B>; metadata: ObjectMeta };
  /** It comes from a list, and not from the watch. */
  listed: boolean;
}

export interface WatchCacheOptions extends SharedCacheOptions {
  labelSelector?: string;
  /** The served resources that this object belongs to. An object that belongs to none is not cached. */
  partitionsOf(backing: PartialObject): string[];
  /** The type's CRD need not be installed. Without it, readers serve an empty list and a quiet watch. */
  optional?: boolean;
  history?: HistoryLimits;
  /** Each reader makes a policy of its own, and a new one after etcd has been restored to an earlier revision. */
  newListPolicy?: () => ListPolicy;
}

const HISTORY_LIMITS: HistoryLimits = { changes: 10_000, bytes: 16 * 2 ** 20 };
/** If the event of this replica's own write has not come after this long, the watch on the host has stalled. */
const EVENT_OVERDUE_MS = 2000;
const RECONNECTS_BEFORE_RELIST = 3;
/** A starting kube-apiserver may answer 404 for a CRD, so cached objects count as gone only after this long. */
const ABSENCE_CERTAIN_MS = 30_000;

/** All backing objects of one type and their recent changes, fed by a single watch on the host. */
export class WatchCache<B extends KubeObject> extends Reflector<B> {
  readonly telemetry: Telemetry;
  readonly options: WatchCacheOptions;
  /** Called after each event, list and change of state. */
  readonly progress: Listeners;
  /** Called when a list has replaced the history. `rewound` if its version is lower, as after a restore of etcd. */
  readonly relists: Listeners<[rewound: boolean]>;
  readonly #requiredLabels: readonly LabelRequirement[];
  readonly #entries = new Map<string, Entry<B>>();
  readonly #partitions = new Map<string, Partition<B>>();
  readonly #unobserved = new UnobservedWrites(this.#entries, () => this.version);
  readonly #listeners: Listeners<[ObjectChange<B>]>;
  #history: History<B>;
  #relistGap = { after: 0, before: 0 };
  #stalls = 0;

  constructor(source: HostResource<B>, telemetry: Telemetry, options: WatchCacheOptions) {
    const { labelSelector, optional, history = HISTORY_LIMITS } = options;
    super(source, { labelSelector, optional }, telemetry, {
      name: `served ${labelSelector ?? ''}`.trim(),
      size: () => this.#entries.size,
      replace: () => this.#replace(history),
      apply: (event) => this.#apply(event),
    });
    this.telemetry = telemetry;
    this.options = options;
    this.progress = new Listeners(telemetry.log);
    this.relists = new Listeners(telemetry.log);
    this.#requiredLabels = parseLabelSelector(labelSelector ?? '');
    this.#listeners = new Listeners(telemetry.log);
    this.#history = new History(0, history);
    this.onState(() => this.progress.call());
  }

  /** The type is optional and its CRD is missing, so there are no objects to serve. */
  get notInstalled(): boolean {
    if (!this.options.optional || this.state !== 'absent') return false;
    return !this.#entries.size || this.msInState > ABSENCE_CERTAIN_MS;
  }

  /** The cache holds exactly the host's state at this resourceVersion. */
  override get version(): number {
    return this.#history.version;
  }

  get history(): Readonly<History<B>> {
    return this.#history;
  }

  override start(signal: AbortSignal): void {
    super.start(signal);
    const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : this.#checkForStall()), 500).unref();
  }

  /** Called after the cache is updated. A relist reports what it changed; a new UID is a delete, then an add. */
  onChange(listener: (change: ObjectChange<B>) => void): () => void {
    return this.#listeners.add(listener);
  }

  /** Shows this replica's writes even before their events come. */
  peek(namespace: string, name: string): Entry<B> | undefined {
    const key = objectKey({ namespace, name });
    const written = this.#unobserved.get(key);
    return written ? written.entry : this.#entries.get(key);
  }

  /** The host has accepted this write, so lists must show it from now on. */
  noteWrite(backing: EncodedObject<B>): void {
    if (revisionOf(backing) > this.version) this.#note(backing, { entry: this.entryOf(backing) });
  }

  /** The host has removed this object for good. */
  noteDelete(backing: PartialObject): void {
    this.#note(backing, { deletedUid: backing.metadata.uid });
  }

  /** Returns a test of whether the cache has had the event of every write that was noted before this call. */
  writesObserved(partition: PartitionRef, namespace: string): () => boolean {
    const writes = this.#unobserved.within(partition, namespace);
    return () => writes.every((write) => !this.#unobserved.get(objectKey(write)) || this.#unobserved.isObserved(write));
  }

  /**
   * The partition of this name. For a union it is empty, and serves only to record from which versions no watch may
   * resume. Use `members` to get a union's objects and changes.
   */
  partition(ref: PartitionRef): Partition<B> {
    const name = typeof ref === 'string' ? ref : ref.name;
    const partition = this.#partitions.get(name) ?? new Partition(this.telemetry.log);
    this.#partitions.set(name, partition);
    return partition;
  }

  /** A change that moves an object from one member of a union to another is announced by both. */
  members(ref: PartitionRef): Partition<B>[] {
    return (typeof ref === 'string' ? [ref] : [...ref.members]).map((name) => this.partition(name));
  }

  /** `undefined` also if this replica has written the object since, and the event has yet to come. */
  entryAt(namespace: string, name: string): Entry<B> | undefined {
    const key = objectKey({ namespace, name });
    return this.#unobserved.get(key) ? undefined : this.#entries.get(key);
  }

  /** Wraps an object read from the host, unless it is in no partition. Reuses a cached entry of the same version. */
  entryOf(backing: EncodedObject<B>): Entry<B> | undefined {
    const known = this.#entries.get(objectKey(backing.metadata));
    if (known && known.version === revisionOf(backing) && known.uid === backing.metadata.uid) return known;
    const partitions = this.#partitionsOf(backing);
    return partitions.length ? new Entry(backing, partitions, { historyKey: this.options.historyKey }) : undefined;
  }

  /** Whether the last relist jumped over this version. A client that holds it may have missed events before it. */
  skippedByRelist(version: number): boolean {
    return version > this.#relistGap.after && version < this.#relistGap.before;
  }

  /** Whether a watch at `version` can go on after the relist that ended its history, and miss no event. */
  survivesRelist(version: number, ended: Readonly<History<B>>): boolean {
    return this.#history.oldestVersion > ended.version && version >= this.#history.oldestVersion;
  }

  #partitionsOf(backing: PartialObject): string[] {
    return matchesLabels(this.#requiredLabels, backing.metadata.labels) ? this.options.partitionsOf(backing) : [];
  }

  #note(backing: PartialObject, outcome: Pick<NotedWrite<B>, 'entry' | 'deletedUid'>): void {
    const { namespace = '', name = '' } = backing.metadata;
    const before = this.#entries.get(objectKey(backing.metadata))?.partitions ?? [];
    const partitions = [...before, ...this.#partitionsOf(backing)];
    const version = revisionOf(backing);
    this.#unobserved.note({ namespace, name, version, partitions, notedAt: performance.now(), ...outcome });
  }

  #checkForStall(): void {
    const overdue = this.#unobserved.oldestAgeMs > EVENT_OVERDUE_MS;
    if (!overdue) this.#stalls = 0;
    if (!overdue || this.state !== 'current' || this.msSinceContact < EVENT_OVERDUE_MS) return;
    this.abandonWatch(++this.#stalls > RECONNECTS_BEFORE_RELIST ? 'relist' : 'reconnect');
  }

  #apply({ type, object }: HostEvent<B>): void {
    const previous = type === 'BOOKMARK' ? undefined : this.#entries.get(objectKey(object.metadata));
    const current = type === 'BOOKMARK' || type === 'DELETED' ? undefined : this.entryOf(object);
    const change = (previous ?? current) && new CacheEvent(revisionOf(object), previous, current);
    if (change) {
      this.#store(change);
      this.#history.append(change);
    } else {
      this.#history.version = revisionOf(object);
    }
    this.#unobserved.forgetObserved();
    if (change) {
      const touched = new Set([...(previous?.partitions ?? []), ...(current?.partitions ?? [])]);
      for (const name of touched) this.partition(name).changes.call(change);
      this.#notify(change, object.metadata);
    }
    this.progress.call();
  }

  #replace(limits: HistoryLimits): Replacement<B> {
    const listedAt = performance.now();
    const listed = new Map<string, Entry<B>>();
    return {
      add: (backing) => {
        const entry = this.entryOf(backing);
        if (entry) listed.set(objectKey(entry), entry);
      },
      commit: (version) => {
        const ended = this.#history;
        const differences = this.#differencesTo(listed);
        for (const change of differences) this.#store(change);
        if (version !== ended.version || differences.length) {
          ended.differences = differences;
          this.#history = new History(version, limits);
          if (ended.version) this.#relistGap = { after: ended.version, before: version };
          if (version < ended.version) for (const partition of this.#partitions.values()) partition.outdatedThrough = 0;
          this.relists.call(version < ended.version);
        }
        this.#unobserved.forgetObserved(listedAt);
        if (this.#listeners.size) for (const change of differences) this.#notify(change);
        this.progress.call();
      },
    };
  }

  /**
   * What a relist changed, in an order that lets a client resume from the version of any event and miss no later one.
   * The version of a deletion is unknown, so deletions come first, under the version that the cache had before.
   */
  #differencesTo(listed: Map<string, Entry<B>>): CacheEvent<B>[] {
    const removals = [...this.#entries]
      .filter(([key, entry]) => listed.get(key)?.uid !== entry.uid)
      .map(([, entry]) => new CacheEvent(this.version, entry, undefined));
    const updates = [...listed].flatMap(([key, entry]) => {
      const known = this.#entries.get(key);
      return known === entry ? [] : new CacheEvent(entry.version, known?.uid === entry.uid ? known : undefined, entry);
    });
    return [...removals, ...updates.sort((a, b) => a.version - b.version)];
  }

  #store({ previous, current }: CacheEvent<B>): void {
    if (previous) {
      for (const name of previous.partitions) this.partition(name).remove(previous);
      this.options.usage?.count(previous, -1);
      this.options.slowClients?.noteSuperseded(previous);
      if (!current) this.#entries.delete(objectKey(previous));
    }
    if (current) {
      for (const name of current.partitions) this.partition(name).add(current);
      this.options.usage?.count(current, 1);
      this.#entries.set(objectKey(current), current);
    }
  }

  /** `watched` is the metadata in the watch's event. A change that a list has found has none. */
  #notify({ previous, current }: CacheEvent<B>, watched?: ObjectMeta): void {
    const entry = current ?? previous;
    if (!entry) return;
    this.#listeners.call({
      namespace: entry.namespace,
      name: entry.name,
      current: current && { entry, metadata: watched ?? entry.metadata() },
      listed: !watched,
    });
  }
}
