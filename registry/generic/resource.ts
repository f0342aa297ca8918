import type {
  DecodedBody,
  DeleteOptions,
  GetOptions,
  ListOptions,
  Patch,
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
  /** Aborts when the caller leaves, the deadline passes, or the server ends a watch. */
  signal: AbortSignal;
  /** Adds a `Warning` header. */
  warn(text: string): void;
  /** Adds a key to this request's log line. */
  annotate(key: string, value: string): void;
  /** Throws a 403 unless the caller also holds this verb on the named object. */
  authorize(verb: Verb, name: string): Promise<void>;
}

/** The same request with some members replaced. A spread would lose the methods of a class. */
export function contextWith(context: RequestContext, changes: Partial<RequestContext>): RequestContext {
  return {
    user: context.user,
    namespace: context.namespace,
    signal: context.signal,
    warn: (text) => context.warn(text),
    annotate: (key, value) => context.annotate(key, value),
    authorize: (verb, name) => context.authorize(verb, name),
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
export type WatchStream = AsyncIterable<readonly WatchEvent[]>;

export interface Reader {
  get(context: RequestContext, name: string, options: GetOptions): Promise<Item>;
  list(context: RequestContext, options: ListOptions): Promise<ItemList>;
  watch(context: RequestContext, options: WatchOptions): Promise<WatchStream>;
}

export interface PatchResult {
  item: Item;
  /** A server-side apply has created the object. */
  created: boolean;
}

export interface DeleteResult {
  item: Item;
  /** False while finalizers hold the object. */
  gone: boolean;
  /** Whether the answer is the object, or a Success Status. */
  answer: 'object' | 'status';
}

export interface Writer {
  create(context: RequestContext, body: DecodedBody, options: WriteOptions): Promise<Item>;
  update(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): Promise<Item>;
  patch(context: RequestContext, name: string, patch: Patch, options: WriteOptions): Promise<PatchResult>;
  delete(context: RequestContext, name: string, options: DeleteOptions): Promise<DeleteResult>;
  deleteCollection(context: RequestContext, selection: ListOptions, options: DeleteOptions): Promise<ItemList>;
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
