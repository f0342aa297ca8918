import type { DeleteOptions } from '../../../apis/meta/options.js';
import type { StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';

/** The request for which a write is made. */
export interface WriteOrigin {
  signal: AbortSignal;
  auditId?: string;
}

export interface StorageOptions extends WriteOrigin {
  dryRun: boolean;
}

/**
 * Where the store keeps the backing objects of one type. A write is conditional on the version of the object that it
 * is given. Every method fails with a `StorageError`, or with a `StatusError` that callers may see as it is.
 */
export interface Storage<B extends KubeObject> {
  /** The object as it is at this moment, or `undefined` if it certainly does not exist. */
  get(namespace: string, name: string, signal: AbortSignal): Promise<B | undefined>;
  /**
   * What a cache holds, which may be out of date. `object` is absent if the cache has no such object, and the whole
   * result is `undefined` if there is no cache that is following the storage.
   */
  peek(namespace: string, name: string): { object: B | undefined } | undefined;
  create(object: B, options: StorageOptions): Promise<B>;
  update(object: B, options: StorageOptions): Promise<B>;
  /** Returns the object if finalizers hold it, and `undefined` if it is gone. */
  delete(object: B, options: DeleteOptions, origin: WriteOrigin): Promise<B | undefined>;
}

export type StorageReason =
  | 'NotFound'
  | 'AlreadyExists'
  /** The object has another resourceVersion or UID than the one that the write names. */
  | 'Conflict'
  | 'TooLarge'
  /** The storage's own validation or admission refused the object. */
  | 'Refused'
  /** The storage gave no answer, and has certainly stored nothing. */
  | 'Unavailable'
  /** The storage gave no answer, and may have stored the write. */
  | 'Uncertain';

/** The store rewords this for the caller, who knows only the served resource. The message names no object. */
export class StorageError extends Error {
  readonly reason: StorageReason;
  /** The storage's own words about the backing object, where they tell the caller more than `reason` does. */
  readonly refusal?: StatusError;

  constructor(reason: StorageReason, message: string = reason, options: ErrorOptions & { refusal?: StatusError } = {}) {
    super(message, options);
    this.reason = reason;
    this.refusal = options.refusal;
  }
}
