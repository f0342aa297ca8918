import type { EncodedBody } from '../../apis/codec/body.js';
import type {
  DeleteOptions,
  GetOptions,
  ListOptions,
  PatchType,
  WatchOptions,
  WriteOptions,
} from '../../apis/meta/options.js';
import type { StatusError } from '../../apis/meta/status.js';
import type { ListMeta, ResourceInfo, UserInfo, Verb } from '../../apis/meta/types.js';
import type { Item } from './item.js';

/** What the registry knows of a request, which has already been authorized for its own verb. */
export interface RequestContext {
  user: UserInfo;
  /** Empty for a cluster-scoped resource, and across all namespaces. */
  namespace: string;
  /** Goes with each write that is made for this request, so that the cluster's audit log ties the two together. */
  auditId?: string;
  /** Aborts when the caller leaves, the deadline passes, or the server ends a watch. */
  signal: AbortSignal;
  /** Adds a `Warning` header. */
  warn(text: string): void;
  /** Adds a key to this request's log line. */
  annotate(key: string, value: string): void;
  /** Throws a 403 unless the caller also holds this verb on the named object. */
  authorize(verb: Verb, name: string): Promise<void>;
  /** Takes these bytes from the caller's share of buffers, until the request ends. Throws a 429. */
  reserve?(bytes: number, options?: { wait: boolean }): Promise<void>;
  /** The write runs on the main thread, so it must throw `TooHeavy` before it works on a heavy object. */
  lightOnly?: boolean;
}

/** The same request with some members replaced. A spread would lose the methods of a class. */
export function contextWith(context: RequestContext, changes: Partial<RequestContext>): RequestContext {
  return {
    user: context.user,
    namespace: context.namespace,
    auditId: context.auditId,
    signal: context.signal,
    warn: (text) => context.warn(text),
    annotate: (key, value) => context.annotate(key, value),
    authorize: (verb, name) => context.authorize(verb, name),
    reserve: context.reserve?.bind(context),
    lightOnly: context.lightOnly,
    ...changes,
  };
}

export interface ItemList {
  metadata: ListMeta;
  items: readonly Item[];
}

export type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; item: Item }
  | { type: 'BOOKMARK'; resourceVersion: string; initialEventsEnd?: boolean }
  | { type: 'ERROR'; error: StatusError };

/** Events in order, in batches of those that are ready. Ends after an ERROR, at the timeout, or on the signal. */
export interface WatchStream extends AsyncIterable<readonly WatchEvent[]> {
  /** Resolves when the initial events have been taken. Until then the stream holds every one of their objects. */
  initialized?: Promise<void>;
}

export interface Reader {
  get(context: RequestContext, name: string, options: GetOptions): Promise<Item>;
  list(context: RequestContext, options: ListOptions): Promise<ItemList>;
  watch(context: RequestContext, options: WatchOptions): Promise<WatchStream>;
}

/** Even a GET goes the way of a write, since a subresource shows what is stored, and the cache holds what is served. */
export interface SubresourceCall {
  verb: 'subresource';
  name: string;
  subresource: string;
  /** Absent for a GET. */
  write?: SubresourceWrite;
}

export type SubresourceWrite = { body: EncodedBody; options: WriteOptions } & (
  { verb: 'create' | 'update' } | { verb: 'patch'; type: PatchType }
);

/** A write of one object. It is plain data with its body still encoded, so it can be sent to a worker thread. */
export type WriteCall =
  | { verb: 'create'; body: EncodedBody; options: WriteOptions }
  | { verb: 'update'; name: string; body: EncodedBody; options: WriteOptions }
  | { verb: 'patch'; name: string; type: PatchType; body: EncodedBody; options: WriteOptions }
  | SubresourceCall
  | {
      verb: 'delete';
      name: string;
      options: DeleteOptions;
      /** For a deletecollection, the backing object as it has just been listed. */
      listed?: Uint8Array;
    };

export interface WriteResult {
  item: Item;
  /** A create or a server-side apply has created the object. */
  created?: boolean;
  /** A delete has removed the object. False while finalizers hold it. */
  gone?: boolean;
  /** Whether a delete answers with the object, or with a Success Status. */
  answer?: 'object' | 'status';
}

export interface Writer {
  write(context: RequestContext, call: WriteCall): Promise<WriteResult>;
  deleteCollection?(context: RequestContext, selection: ListOptions, options: DeleteOptions): Promise<ItemList>;
}

/** One served resource. Only the verbs in `info.verbs` are ever called. */
export interface Resource {
  info: ResourceInfo;
  reader: Reader;
  writer?: Writer;
}

export interface ApiGroup {
  name: string;
  version: string;
  /** Sorted by plural; the same array until they change. Waits a few seconds for the first load, then throws a 503. */
  resources(signal: AbortSignal): Promise<readonly Resource[]>;
  /** `undefined` only if the resource certainly does not exist. Otherwise as `resources`. */
  find(plural: string, signal: AbortSignal): Promise<Resource | undefined>;
}

export interface ReadinessCheck {
  name: string;
  ready(): boolean;
}
