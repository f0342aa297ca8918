import { parseJson } from '../../../apis/codec/json-codec.js';
import { stringify } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { versionOf } from '../../../client/list-watch.js';

export interface ObjectKey {
  namespace: string;
  name: string;
}

/** `Buffer.from` would cut a small buffer from a shared slab, all of which then lives as long as it does. */
export function ownBuffer(text: string): Buffer {
  const buffer = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  buffer.write(text);
  return buffer;
}

export function withoutManagedFields<B extends KubeObject>(backing: B): B {
  const { managedFields, ...metadata } = backing.metadata;
  return { ...backing, metadata };
}

/** One version of a backing object. It is held as bytes, which take far less room than a tree, and none on the heap. */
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
    this.version = versionOf(backing);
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

/** One step in the life of one object. Either side is absent where the object is, or is in no partition. */
export class Change<B extends KubeObject> {
  readonly version: number;
  readonly previous?: Entry<B>;
  readonly current?: Entry<B>;
  #departed?: Entry<B>;

  constructor(version: number, previous: Entry<B> | undefined, current: Entry<B> | undefined) {
    this.version = version;
    this.previous = previous;
    this.current = current;
  }

  /** What a DELETED event holds: the old content under the new version. */
  get departed(): Entry<B> | undefined {
    if (this.#departed || !this.previous) return this.#departed;
    const backing = this.previous.backing();
    backing.metadata.resourceVersion = String(this.version);
    return (this.#departed = new Entry(backing, this.previous.partitions));
  }
}
