import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import type { DeleteOptions, GetOptions, ListOptions, WatchOptions } from '../../../apis/meta/options.js';
import { hasCode } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceInfo, ResourceType } from '../../../apis/meta/types.js';
import { textOf } from '../cacher/encoded-item.js';
import { compactItem, PackedItem } from '../cacher/packed-item.js';
import { CachedReader } from '../cacher/reader.js';
import type { View, ViewWorker } from '../cacher/view.js';
import type { WatchCache } from '../cacher/watch-cache.js';
import type { Item } from '../item.js';
import {
  contextWith,
  type ItemList,
  type Reader,
  type RequestContext,
  type Resource,
  type WatchStream,
  type WriteCall,
  type Writer,
  type WriteResult,
} from '../resource.js';
import { HostStorage, type WriteObserver } from '../storage/host.js';
import { deleteAll } from './delete-collection.js';
import { formsOf } from './forms.js';
import type { StoreOptions } from './pipeline.js';
import { Store } from './store.js';
import type { Mapping, Strategy } from './strategy.js';

/** The same resource in the worker threads, which take over the objects that are too heavy for the main thread. */
export interface ResourceWorker extends ViewWorker {
  write<B extends KubeObject>(
    context: RequestContext,
    call: WriteCall,
    observer?: WriteObserver<B>,
  ): Promise<WriteResult>;
}

export interface Workers {
  /** `definition` is what a thread needs, beside the resource's name, to make the same strategy. */
  forResource(type: ResourceType, definition?: KubeObject): ResourceWorker;
}

/** Each deletecollection has its own copy of the objects in its answer. */
const MAX_DELETED_BYTES_SHOWN = 16 * 2 ** 20;

/** A writable resource, made from its strategy alone: reads come from a watch cache, and writes go to the host. */
export class CachedResource<B extends KubeObject> implements Resource, Reader, Writer {
  readonly info: ResourceInfo;
  readonly reader: Reader = this;
  readonly writer: Writer = this;
  readonly #mapping: Mapping<B>;
  readonly #cache: WatchCache<B>;
  readonly #cached: CachedReader<B>;
  readonly #store: Store<B>;
  readonly #worker: ResourceWorker;

  /** With `predecessor`, which must render objects in the same way, the watches that are open on it stay open. */
  constructor(
    strategy: Strategy<B>,
    { cache, storeOptions, worker }: { cache: WatchCache<B>; storeOptions: StoreOptions; worker: ResourceWorker },
    predecessor?: CachedResource<B>,
  ) {
    this.info = strategy.info;
    this.#mapping = strategy.mapping;
    this.#cache = cache;
    this.#cached = predecessor ? predecessor.#cached : new CachedReader(cache, { ...strategyView(strategy), worker });
    this.#store = new Store(strategy, new HostStorage(cache.source, { cache, lightOnly: true }), storeOptions);
    this.#worker = worker;
  }

  /** Lists show an object that another writer has stored under the fallback name, so a get must find it too. */
  async get(context: RequestContext, name: string, options: GetOptions): Promise<Item> {
    try {
      return await this.#cached.get(context, name, options);
    } catch (error) {
      const fallbackName = this.#mapping.fallbackName?.(name);
      if (!hasCode(error, 404) || fallbackName === undefined) throw error;
      // Such objects are rare, so the cache is believed when it has none.
      const cached = this.#cache.peek(context.namespace, fallbackName)?.isIn(this.#mapping.labelSelector, '');
      if (!cached && this.#cache.state === 'current') throw error;
      return this.#cached.get(context, name, {}, fallbackName);
    }
  }

  list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    return this.#cached.list(context, options);
  }

  watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    return this.#cached.watch(context, options);
  }

  write(context: RequestContext, call: WriteCall): Promise<WriteResult> {
    return writeOnEitherThread({ store: this.#store, worker: this.#worker, observer: this.#cache }, context, call);
  }

  async deleteCollection(context: RequestContext, selection: ListOptions, options: DeleteOptions): Promise<ItemList> {
    const { metadata, items: listed } = await this.#cached.liveList(context, selection);
    const bytes = listed.reduce((sum, { entry }) => sum + entry.size, 0);
    const namesObjects = bytes <= MAX_DELETED_BYTES_SHOWN;
    if (namesObjects) await context.reserve?.(2 * bytes);
    else context.warn('the deleted objects are too large to be repeated in the answer, so its list is empty');

    const items: Item[] = [];
    await deleteAll(context, this.info, listed, async ({ entry, namespace, name }) => {
      const call = { verb: 'delete', name, options, listed: entry.json } as const;
      const { item } = await this.write(contextWith(context, { namespace }), call);
      if (!namesObjects) return;
      // The answer holds every object at once, so it keeps them in the cache's compact form.
      items.push(item instanceof PackedItem ? item : compactItem(textOf(item.object(), this.info), entry.size));
    });
    return { metadata, items };
  }

  /** Ends its watches with a 410. */
  close(): void {
    this.#cached.close();
  }
}

/** Starts on the main thread, and starts again in a worker thread if it meets anything heavy. */
export async function writeOnEitherThread<B extends KubeObject>(
  { store, worker, observer }: { store: Store<B>; worker: ResourceWorker; observer?: WriteObserver<B> },
  context: RequestContext,
  call: WriteCall,
): Promise<WriteResult> {
  try {
    return await store.write(contextWith(context, { lightOnly: true }), call);
  } catch (error) {
    if (error instanceof TooHeavy) return worker.write(context, call, observer);
    throw error;
  }
}

export function strategyView<B extends KubeObject>({ info, mapping }: Strategy<B>): View<B> {
  return viewOf(info, mapping, (backing, lightOnly) => formsOf(mapping, backing, lightOnly).served);
}

/** The part of a mapping that a resource needs even if it is only read. */
export type Naming<B extends KubeObject> = Pick<Mapping<B>, 'labelSelector' | 'records' | 'backingName' | 'nameOf'>;

export function viewOf<B extends KubeObject>(
  info: ResourceInfo,
  naming: Naming<B>,
  present: View<B>['present'],
): View<B> {
  const { labelSelector: partition, records, backingName, nameOf } = naming;
  return {
    info,
    partition,
    hostSelector: partition,
    unreadableAnnotation: records.unreadableKey,
    backingName,
    nameOf,
    present,
  };
}
