/* eslint-disable @typescript-eslint/require-await -- the methods are async so that a failure is a rejection */
import { randomUUID } from 'node:crypto';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { jsonEqual, stringify, type JsonObject } from '../../../apis/meta/json.js';
import type { DeleteOptions } from '../../../apis/meta/options.js';
import { objectKey, timestamp, type KubeObject, type ObjectMeta } from '../../../apis/meta/types.js';
import { StorageError, type Storage, type StorageOptions } from './storage.js';

/**
 * Keeps objects in this process, as a cluster keeps custom resources, so that the store can run without one. It has no
 * schema, admission or garbage collector, so it refuses nothing and ignores a delete's propagation policy.
 */
export class MemoryStorage<B extends KubeObject> implements Storage<B> {
  /** As JSON, so that nobody can change an object that is stored. */
  readonly #objects = new Map<string, string>();
  #revision = 0;

  get(namespace: string, name: string): Promise<B | undefined> {
    return Promise.resolve(this.peek(namespace, name).object);
  }

  peek(namespace: string, name: string): { object: B | undefined } {
    const json = this.#objects.get(objectKey({ namespace, name }));
    return { object: json === undefined ? undefined : (parseJson(json) as B) };
  }

  async create(object: B, { dryRun }: StorageOptions): Promise<B> {
    if (this.#objects.has(objectKey(object.metadata))) throw new StorageError('AlreadyExists');
    return this.#put(object, { uid: randomUUID(), generation: 1, creationTimestamp: timestamp() }, dryRun);
  }

  async update(object: B, { dryRun }: StorageOptions): Promise<B> {
    const current = this.#sameVersion(object);
    if (jsonEqual(object, current)) return current;
    const { uid, generation = 1, creationTimestamp, deletionTimestamp } = current.metadata;
    const content = ({ metadata, status, ...rest }: KubeObject): JsonObject => rest;
    const next = jsonEqual(content(object), content(current)) ? generation : generation + 1;
    return this.#put(object, { uid, generation: next, creationTimestamp, deletionTimestamp }, dryRun);
  }

  async delete(object: B, { dryRun }: DeleteOptions): Promise<B | undefined> {
    const current = this.#sameVersion(object);
    const { generation = 1, deletionTimestamp, finalizers } = current.metadata;
    if (deletionTimestamp) return current;
    const terminating = this.#put(current, { generation: generation + 1, deletionTimestamp: timestamp() }, dryRun);
    return finalizers?.length ? terminating : undefined;
  }

  #sameVersion({ metadata: { namespace = '', name = '', uid, resourceVersion } }: B): B {
    const { object } = this.peek(namespace, name);
    if (!object) throw new StorageError('NotFound');
    if (object.metadata.resourceVersion !== resourceVersion || object.metadata.uid !== uid) {
      throw new StorageError('Conflict');
    }
    return object;
  }

  /** Stores the object with the metadata that only a server sets, or removes it if no finalizer holds it any longer. */
  #put(object: B, system: ObjectMeta, dryRun: boolean): B {
    const resourceVersion = dryRun ? object.metadata.resourceVersion : String(++this.#revision);
    const metadata = { ...object.metadata, ...system, resourceVersion };
    const json = stringify({ ...object, metadata });
    if (!dryRun) {
      if (metadata.deletionTimestamp && !metadata.finalizers?.length) this.#objects.delete(objectKey(metadata));
      else this.#objects.set(objectKey(metadata), json);
    }
    return parseJson(json) as B;
  }
}
