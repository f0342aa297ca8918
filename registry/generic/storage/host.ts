import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { deleteOptionsObject, type DeleteOptions } from '../../../apis/meta/options.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { EncodedObject } from '../../../client/encoded-object.js';
import { explainToCaller, HostError, HostFailure, HostUnreachable } from '../../../client/errors.js';
import type { HostResource } from '../../../client/resource.js';
import type { Entry } from '../cacher/entry.js';
import type { WatchCache } from '../cacher/watch-cache.js';
import { decodeLight } from '../heavy.js';
import { StorageError, type Storage, type StorageOptions, type StorageReason, type WriteOrigin } from './storage.js';

/** Callers' field managers are recorded in an annotation. On the backing object, all of their writes are ours. */
const FIELD_MANAGER = 'cozy-apiserver';

const TOO_LARGE_FOR_ETCD = /etcdserver: request is too large|trying to send message larger than max/;

/** Is told of each write that the host has accepted, so that lists can show it at once. */
export type WriteObserver<B extends KubeObject> = Pick<WatchCache<B>, 'noteWrite' | 'noteDelete'>;

export interface HostStorageOptions<B extends KubeObject> {
  /** What `peek` shows. */
  cache?: WatchCache<B>;
  /** The cache, unless another is given. */
  observer?: WriteObserver<B>;
  /** A read of a heavy object throws `TooHeavy`. */
  lightOnly?: boolean;
  /** In place of the server's own name. */
  fieldManager?: string;
}

/** Keeps objects in the host cluster. */
export class HostStorage<B extends KubeObject> implements Storage<B> {
  readonly #source: HostResource<B>;
  readonly #options: HostStorageOptions<B>;
  readonly #observer: WriteObserver<B> | undefined;

  constructor(source: HostResource<B>, options: HostStorageOptions<B> = {}) {
    this.#source = source;
    this.#options = options;
    this.#observer = options.observer ?? options.cache;
  }

  async get(namespace: string, name: string, signal: AbortSignal): Promise<B | undefined> {
    // The cache's copy tells, before the download, whether the object is heavy.
    this.#cached(namespace, name);
    const object = await this.#source.getEncoded(namespace, name, { signal }).catch((cause: unknown) => {
      throw cause instanceof HostFailure ? new StorageError('Unavailable', explainToCaller(cause), { cause }) : cause;
    });
    return object && decodeLight(this.#options, object);
  }

  peek(namespace: string, name: string): { object: B | undefined } | undefined {
    return this.#options.cache?.state === 'current' ? { object: this.#cached(namespace, name)?.backing() } : undefined;
  }

  create(object: B, options: StorageOptions): Promise<B> {
    return this.#write('create', object, options);
  }

  update(object: B, options: StorageOptions): Promise<B> {
    return this.#write('update', object, options);
  }

  async delete(object: B, options: DeleteOptions, { signal, auditId }: WriteOrigin): Promise<B | undefined> {
    const { namespace = '', name = '', uid, resourceVersion } = object.metadata;
    const body = { ...deleteOptionsObject(options), apiVersion: 'v1', preconditions: { uid, resourceVersion } };
    const answer = await this.#source.delete(namespace, name, body, { signal, auditId }).catch((cause: unknown) => {
      throw toStorageError(cause, options.dryRun);
    });
    const held = answer?.metadata.finalizers?.length ? EncodedObject.of(answer) : undefined;
    if (options.dryRun) return held && decodeLight({}, held);
    if (held) this.#observer?.noteWrite(held);
    else this.#observer?.noteDelete(object);
    return held && decodeLight({}, held);
  }

  async #write(verb: 'create' | 'update', object: B, { signal, auditId, dryRun }: StorageOptions): Promise<B> {
    const { fieldManager = FIELD_MANAGER } = this.#options;
    // With its default fieldValidation the host decodes more slowly, for the sake of warnings that nobody here reads.
    const query = { fieldManager, fieldValidation: 'Ignore', dryRun: dryRun ? 'All' : undefined };
    // The host would decode and check a status, and then put back the stored one. That is 5% of its work on a write.
    const sent = this.#source.type.statusSubresource ? { ...object, status: undefined } : object;
    const written = await this.#source[verb](sent, { signal, query, auditId }).catch((cause: unknown) => {
      throw toStorageError(cause, dryRun);
    });
    // The write has happened, so the answer is parsed whatever it weighs. It is about as heavy as what was sent.
    const result = decodeLight({}, written);
    if (dryRun) return result;
    const { deletionTimestamp, finalizers } = written.metadata;
    if (deletionTimestamp && !finalizers?.length) this.#observer?.noteDelete(written);
    else this.#observer?.noteWrite(written);
    return result;
  }

  #cached(namespace: string, name: string): Entry<B> | undefined {
    const entry = this.#options.cache?.peek(namespace, name);
    if (this.#options.lightOnly && entry?.heavy) throw new TooHeavy();
    return entry;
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
