import { ownBuffer } from '../../../apis/codec/buffers.js';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { splitObject } from '../../../apis/codec/json-scanner.js';
import type { KubeObject, ObjectMeta } from '../../../apis/meta/types.js';
import { EncodedObject } from '../../../client/encoded-object.js';
import { revisionOf } from '../../../client/list-watch.js';
import { isHeavyText } from '../heavy.js';

export interface ObjectKey {
  namespace: string;
  name: string;
}

/** Names one partition of a cache, or a union of several under a name of its own. */
export type PartitionRef = string | { name: string; members: ReadonlySet<string> };

export function overlaps(ref: PartitionRef, partitions: readonly string[]): boolean {
  return typeof ref === 'string' ? partitions.includes(ref) : partitions.some((name) => ref.members.has(name));
}

interface EntryOptions {
  /** The entry holds the same content under this version. */
  resourceVersion?: string;
  historyKey?: string;
}

/** One version of a backing object, held as JSON bytes: far smaller than a parsed object, and off the heap. */
export class Entry<B extends KubeObject> implements ObjectKey {
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
  readonly version: number;
  readonly partitions: readonly string[];
  /** Without the backing object's own managedFields. */
  readonly json: Buffer;
  /** The part of `json` that is the record of the object's history. */
  readonly historyBytes: number;
  #heavy?: boolean;

  constructor(
    backing: EncodedObject<B>,
    partitions: readonly string[],
    { resourceVersion, historyKey = '' }: EntryOptions = {},
  ) {
    const restamped = resourceVersion === undefined ? undefined : { ...backing.metadata, resourceVersion };
    const metadata = restamped ?? backing.metadata;
    this.namespace = metadata.namespace ?? '';
    this.name = metadata.name ?? '';
    this.uid = metadata.uid;
    this.version = revisionOf({ metadata });
    this.partitions = partitions;
    const history = metadata.annotations?.[historyKey];
    this.historyBytes = history === undefined ? 0 : history.length;
    this.json = ownBuffer(backing.withoutManagedFields(restamped));
  }

  get size(): number {
    return this.json.length;
  }

  get heavy(): boolean {
    return (this.#heavy ??= isHeavyText(this.json));
  }

  /** A fresh copy. For a heavy entry, that takes too long for the main thread. */
  backing(): B {
    return parseJson(this.json.toString()) as B;
  }

  /** The host puts it before the spec, so this takes no longer for an object with large values. */
  metadata(): ObjectMeta {
    return JSON.parse(splitObject(this.json, 'metadata').get('metadata')?.toString() ?? '{}') as ObjectMeta;
  }

  /** An empty namespace means all of them. */
  isIn(partition: PartitionRef, namespace: string): boolean {
    return (!namespace || namespace === this.namespace) && overlaps(partition, this.partitions);
  }
}

/** A change of one object. `previous` or `current` is absent if the object did not exist or was in no partition. */
export class CacheEvent<B extends KubeObject> {
  readonly version: number;
  readonly previous?: Entry<B>;
  readonly current?: Entry<B>;
  #deleted?: Entry<B>;

  constructor(version: number, previous: Entry<B> | undefined, current: Entry<B> | undefined) {
    this.version = version;
    this.previous = previous;
    this.current = current;
  }

  /** What a DELETED event holds: the old content under the new version. */
  get deleted(): Entry<B> | undefined {
    if (this.#deleted || !this.previous) return this.#deleted;
    const { json, partitions } = this.previous;
    return (this.#deleted = new Entry(new EncodedObject<B>(json), partitions, {
      resourceVersion: String(this.version),
    }));
  }
}
