import { deleteOptionsObject, type DeleteOptions } from '../../../apis/meta/options.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { explainToCaller, HostError, HostFailure, HostUnreachable } from '../../../client/errors.js';
import type { HostResource } from '../../../client/resource.js';
import type { WatchCache } from '../cacher/watch-cache.js';
import { StorageError, type Storage, type StorageOptions, type StorageReason } from './storage.js';

/** Callers' field managers are recorded in an annotation. On the backing object, all of their writes are ours. */
const FIELD_MANAGER = 'cozy-apiserver';

const TOO_LARGE_FOR_ETCD = /etcdserver: request is too large|trying to send message larger than max/;

/** Keeps objects in the host cluster. With a cache, it tells that cache of each write, so that lists show it at once. */
export class HostStorage<B extends KubeObject> implements Storage<B> {
  readonly #source: HostResource<B>;
  readonly #cache: WatchCache<B> | undefined;

  constructor(source: HostResource<B>, cache?: WatchCache<B>) {
    this.#source = source;
    this.#cache = cache;
  }

  get(namespace: string, name: string, signal: AbortSignal): Promise<B | undefined> {
    return this.#source.get(namespace, name, { signal }).catch((cause: unknown) => {
      throw cause instanceof HostFailure ? new StorageError('Unavailable', explainToCaller(cause), { cause }) : cause;
    });
  }

  peek(namespace: string, name: string): { object: B | undefined } | undefined {
    return this.#cache?.state === 'current' ? { object: this.#cache.peek(namespace, name) } : undefined;
  }

  create(object: B, options: StorageOptions): Promise<B> {
    return this.#write('create', object, options);
  }

  update(object: B, options: StorageOptions): Promise<B> {
    return this.#write('update', object, options);
  }

  async delete(object: B, options: DeleteOptions, signal: AbortSignal): Promise<B | undefined> {
    const { namespace = '', name = '', uid, resourceVersion } = object.metadata;
    const body = { ...deleteOptionsObject(options), apiVersion: 'v1', preconditions: { uid, resourceVersion } };
    const answer = await this.#source.delete(namespace, name, body, { signal }).catch((cause: unknown) => {
      throw toStorageError(cause, options.dryRun);
    });
    const held = answer?.metadata.finalizers?.length ? answer : undefined;
    if (options.dryRun) return held;
    if (held) this.#cache?.noteWrite(held);
    else this.#cache?.noteDelete(object);
    return held;
  }

  async #write(verb: 'create' | 'update', object: B, { signal, dryRun }: StorageOptions): Promise<B> {
    // With its default fieldValidation the host decodes more slowly, for the sake of warnings that nobody here reads.
    const query = { fieldManager: FIELD_MANAGER, fieldValidation: 'Ignore', dryRun: dryRun ? 'All' : undefined };
    const written = await this.#source[verb](object, { signal, query }).catch((cause: unknown) => {
      throw toStorageError(cause, dryRun);
    });
    if (dryRun) return written;
    const { deletionTimestamp, finalizers } = written.metadata;
    if (deletionTimestamp && !finalizers?.length) this.#cache?.noteDelete(written);
    else this.#cache?.noteWrite(written);
    return written;
  }
}

function toStorageError(cause: unknown, dryRun: boolean): unknown {
  if (!(cause instanceof HostFailure)) return cause;
  const notStored = (): StorageError => new StorageError('Unavailable', explainToCaller(cause), { cause });
  if (cause instanceof HostError) {
    if (cause.isAccessDenied || cause.isMissingType || cause.code === 429) return notStored();
    const rejection = rejectionOf(cause);
    if (rejection) return rejection;
  }
  if (dryRun || (cause instanceof HostUnreachable && !cause.sent)) return notStored();
  return new StorageError('Uncertain', cause.why, { cause });
}

/** The error for an answer by which the host has certainly stored nothing, or `undefined` for any other answer. */
function rejectionOf(cause: HostError): Error | undefined {
  const { code } = cause;
  const { message = '', reason = '', details } = cause.status;
  const refusal = new StatusError(code, reason, message || cause.message, { details });
  const rejected = (why: StorageReason, withRefusal = false): StorageError =>
    new StorageError(why, cause.why, { cause, refusal: withRefusal ? refusal : undefined });

  if (code === 413 || TOO_LARGE_FOR_ETCD.test(message)) return rejected('TooLarge');
  if (cause.isMissingObject) return details?.kind === 'namespaces' ? refusal : rejected('NotFound');
  if (reason === 'AlreadyExists') return rejected('AlreadyExists', message.startsWith('object is being deleted'));
  // An admission webhook may deny a write with a 409 too.
  if (code === 409) return rejected('Conflict', message.includes('denied'));
  const refused = (code >= 400 && code < 500 && code !== 408) || message.includes('failed calling webhook');
  return refused ? rejected('Refused', true) : undefined;
}
