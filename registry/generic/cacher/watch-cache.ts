import { matchesLabels, parseLabelSelector } from '../../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import { objectKey, type KubeObject } from '../../../apis/meta/types.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { versionOf, type HostEvent } from '../../../client/list-watch.js';
import { Reflector, type Replacement } from '../../../client/reflector.js';
import type { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import { Change, Entry, withoutManagedFields, type ObjectKey } from './entry.js';
import { History, type HistoryLimits } from './history.js';
import type { ListPolicy } from './list-policy.js';
import { OwnWrites, type OwnWrite } from './own-writes.js';
import { Partition } from './partition.js';

export interface WatchCacheOptions<B> {
  labelSelector?: string;
  /** An object in no partition is not kept. */
  partitionsOf(backing: B): string[];
  /** The type's CRD need not be installed. Without it, readers serve an empty list and a quiet watch. */
  optional?: boolean;
  history?: HistoryLimits;
  /** Each reader makes a policy of its own, and a new one after etcd has been restored to an earlier revision. */
  newListPolicy?: () => ListPolicy;
}

const HISTORY_LIMITS: HistoryLimits = { changes: 10_000, bytes: 16 * 2 ** 20 };
/** A watch that stays silent for this long after a write has stalled. */
const EVENT_OVERDUE_MS = 2000;
const RECONNECTS_BEFORE_RELIST = 3;
/** A host that is starting may call a type missing, so objects that we have seen are not written off at once. */
const ABSENCE_CERTAIN_MS = 30_000;

/** All backing objects of one type and their recent changes, fed by a single watch on the host. */
export class WatchCache<B extends KubeObject> extends Reflector<B> {
  readonly telemetry: Telemetry;
  readonly options: WatchCacheOptions<B>;
  /** Called after each event, list and change of state. */
  readonly progress: Listeners;
  /** Called when a list has started a new history. `rewound` if its version is lower, as after a restore of etcd. */
  readonly relists: Listeners<[rewound: boolean]>;
  readonly #requiredLabels: readonly LabelRequirement[];
  readonly #entries = new Map<string, Entry<B>>();
  readonly #partitions = new Map<string, Partition<B>>();
  readonly #ownWrites = new OwnWrites(this.#entries, () => this.version);
  readonly #listeners: Listeners<[current: B | undefined, key: ObjectKey]>;
  #history: History<B>;
  #gap = { after: 0, before: 0 };
  #stalls = 0;

  constructor(source: HostResource<B>, telemetry: Telemetry, options: WatchCacheOptions<B>) {
    const { labelSelector, history = HISTORY_LIMITS } = options;
    super(source, { labelSelector }, telemetry, {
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

  /** The type is optional and not installed, so there are no objects to serve. */
  get vacant(): boolean {
    if (!this.options.optional || this.state !== 'absent') return false;
    return !this.#entries.size || this.msInState > ABSENCE_CERTAIN_MS;
  }

  /** Memory is exactly the host's state at this version. */
  override get version(): number {
    return this.#history.version;
  }

  get history(): History<B> {
    return this.#history;
  }

  override start(signal: AbortSignal): void {
    super.start(signal);
    const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : this.#checkForStall()), 500).unref();
  }

  /** Called once the change can be read. A list reports its differences; a new UID is a removal, then an addition. */
  onChange(listener: (current: B | undefined, key: ObjectKey) => void): () => void {
    return this.#listeners.add(listener);
  }

  /** A writer's first guess: a fresh copy without managedFields, and with this replica's own writes. */
  peek(namespace: string, name: string): B | undefined {
    const key = objectKey({ namespace, name });
    const written = this.#ownWrites.get(key);
    return (written ? written.entry : this.#entries.get(key))?.backing();
  }

  /** In no order, and with this replica's own writes. */
  keys(partition: string, namespace = ''): ObjectKey[] {
    const held = this.#partitions.get(partition)?.entries(namespace) ?? [];
    const written = this.#ownWrites.within(partition, namespace).flatMap(({ entry }) => entry ?? []);
    return [...held.filter((entry) => !this.#ownWrites.get(objectKey(entry))), ...written]
      .filter((entry) => entry.isIn(partition, namespace))
      .map((entry) => ({ namespace: entry.namespace, name: entry.name }));
  }

  /** The host has accepted this write, so lists must show it from now on. */
  noteWrite(backing: B): void {
    if (versionOf(backing) > this.version) this.#note(backing, { entry: this.entryOf(backing) });
  }

  /** The host has removed this object for good. */
  noteDelete(backing: B): void {
    this.#note(backing, { deletedUid: backing.metadata.uid });
  }

  /** A test of whether memory shows the writes that have been noted so far. */
  ownWritesShown(partition: string, namespace: string): () => boolean {
    const writes = this.#ownWrites.within(partition, namespace);
    return () => writes.every((write) => !this.#ownWrites.get(objectKey(write)) || this.#ownWrites.isSeen(write));
  }

  partition(name: string): Partition<B> {
    const partition = this.#partitions.get(name) ?? new Partition(this.telemetry.log);
    this.#partitions.set(name, partition);
    return partition;
  }

  /** The entry in memory, unless a write of ours has outdated it. */
  entryAt(namespace: string, name: string): Entry<B> | undefined {
    const key = objectKey({ namespace, name });
    return this.#ownWrites.get(key) ? undefined : this.#entries.get(key);
  }

  /** An entry for an object from the host, if it is in a partition. It is memory's own if that is the same version. */
  entryOf(backing: B): Entry<B> | undefined {
    const known = this.#entries.get(objectKey(backing.metadata));
    if (known && known.version === versionOf(backing) && known.uid === backing.metadata.uid) return known;
    const partitions = this.#partitionsOf(backing);
    return partitions.length ? new Entry(backing, partitions) : undefined;
  }

  /** Whether the last relist jumped over this version. A client that holds it may have been told only differences. */
  skipped(version: number): boolean {
    return version > this.#gap.after && version < this.#gap.before;
  }

  /** Whether a watch at `version`, which has read all of the history that a relist ended, can go on and miss nothing. */
  survivesRelist(version: number, ended: History<B>): boolean {
    return this.#history.floor > ended.version && version >= this.#history.floor;
  }

  #partitionsOf(backing: B): string[] {
    return matchesLabels(this.#requiredLabels, backing.metadata.labels) ? this.options.partitionsOf(backing) : [];
  }

  #note(backing: B, outcome: Pick<OwnWrite<B>, 'entry' | 'deletedUid'>): void {
    const { namespace = '', name = '' } = backing.metadata;
    const before = this.#entries.get(objectKey(backing.metadata))?.partitions ?? [];
    const partitions = [...before, ...this.#partitionsOf(backing)];
    const version = versionOf(backing);
    this.#ownWrites.note({ namespace, name, version, partitions, notedAt: performance.now(), ...outcome });
  }

  #checkForStall(): void {
    const overdue = this.#ownWrites.oldestAgeMs > EVENT_OVERDUE_MS;
    if (!overdue) this.#stalls = 0;
    if (!overdue || this.state !== 'current' || this.msSinceHeard < EVENT_OVERDUE_MS) return;
    this.distrust(++this.#stalls > RECONNECTS_BEFORE_RELIST ? 'relist' : 'reconnect');
  }

  #apply({ type, object }: HostEvent<B>): void {
    const previous = type === 'BOOKMARK' ? undefined : this.#entries.get(objectKey(object.metadata));
    const current = type === 'BOOKMARK' || type === 'DELETED' ? undefined : this.entryOf(object);
    const change = (previous ?? current) && new Change(versionOf(object), previous, current);
    if (change) {
      this.#store(change);
      this.#history.append(change);
    } else {
      this.#history.advance(versionOf(object));
    }
    this.#ownWrites.forgetSeen();
    if (change) {
      const touched = new Set([...(previous?.partitions ?? []), ...(current?.partitions ?? [])]);
      for (const name of touched) this.partition(name).changes.call(change);
      this.#announce(change, current && withoutManagedFields(object));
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
          if (ended.version) this.#gap = { after: ended.version, before: version };
          if (version < ended.version) for (const partition of this.#partitions.values()) partition.outdatedThrough = 0;
          this.relists.call(version < ended.version);
        }
        this.#ownWrites.forgetSeen(listedAt);
        if (this.#listeners.size) for (const change of differences) this.#announce(change, change.current?.backing());
        this.progress.call();
      },
    };
  }

  /**
   * Ordered so that a client which is cut off after any of them, and resumes from its version, still ends up right.
   * When an object went is not known, so removals come first, under the version that the cache had before.
   */
  #differencesTo(listed: Map<string, Entry<B>>): Change<B>[] {
    const removals = [...this.#entries]
      .filter(([key, entry]) => listed.get(key)?.uid !== entry.uid)
      .map(([, entry]) => new Change(this.version, entry, undefined));
    const updates = [...listed].flatMap(([key, entry]) => {
      const known = this.#entries.get(key);
      return known === entry ? [] : new Change(entry.version, known?.uid === entry.uid ? known : undefined, entry);
    });
    return [...removals, ...updates.sort((a, b) => a.version - b.version)];
  }

  #store({ previous, current }: Change<B>): void {
    if (previous) {
      for (const name of previous.partitions) this.partition(name).remove(previous);
      if (!current) this.#entries.delete(objectKey(previous));
    }
    if (current) {
      for (const name of current.partitions) this.partition(name).add(current);
      this.#entries.set(objectKey(current), current);
    }
  }

  #announce({ previous, current }: Change<B>, backing: B | undefined): void {
    const entry = current ?? previous;
    if (entry) this.#listeners.call(backing, { namespace: entry.namespace, name: entry.name });
  }
}
