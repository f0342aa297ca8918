import { parseJson } from '../../../apis/codec/json-codec.js';
import { stringify } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { revisionOf } from '../../../client/list-watch.js';

export interface ObjectKey {
  namespace: string;
  name: string;
}

/** `Buffer.from` cuts a small buffer from a shared pool, and a cached one would keep the whole pool alive. */
export function ownBuffer(text: string): Buffer {
  const buffer = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  buffer.write(text);
  return buffer;
}

export function withoutManagedFields<B extends KubeObject>(backing: B): B {
  const { managedFields, ...metadata } = backing.metadata;
  return { ...backing, metadata };
}

/** One version of a backing object, held as JSON bytes: far smaller than a parsed object, and off the heap. */
export class Entry<B extends KubeObject> implements ObjectKey {
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
  readonly version: number;
  readonly partitions: readonly string[];
  readonly #bytes: Buffer;

  constructor(backing: B, partitions: readonly string[]) {
    this.namespace = backing.metadata.namespace ?? '';
    this.name = backing.metadata.name ?? '';
    this.uid = backing.metadata.uid;
    this.version = revisionOf(backing);
    this.partitions = partitions;
    this.#bytes = ownBuffer(stringify(withoutManagedFields(backing)));
  }

  get size(): number {
    return this.#bytes.length;
  }

  /** A fresh copy. */
  backing(): B {
    return parseJson(this.#bytes.toString()) as B;
  }

  /** An empty namespace means all of them. */
  isIn(partition: string, namespace: string): boolean {
    return (!namespace || namespace === this.namespace) && this.partitions.includes(partition);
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
    const backing = this.previous.backing();
    backing.metadata.resourceVersion = String(this.version);
    return (this.#deleted = new Entry(backing, this.previous.partitions));
  }
}
