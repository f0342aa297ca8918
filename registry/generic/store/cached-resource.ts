import { hasCode } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';
import { CachedReader } from '../cacher/reader.js';
import type { View } from '../cacher/view.js';
import type { WatchCache } from '../cacher/watch-cache.js';
import type { Reader, Resource, Writer } from '../resource.js';
import { HostStorage } from '../storage/host.js';
import { formsOf } from './forms.js';
import type { StoreOptions } from './pipeline.js';
import { Store } from './store.js';
import type { Mapping, Strategy } from './strategy.js';

/** A writable resource, made from its strategy alone: reads come from a watch cache, and writes go to the host. */
export class CachedResource<B extends KubeObject> implements Resource {
  readonly info: ResourceInfo;
  readonly reader: Reader;
  readonly writer: Writer;
  readonly #cached: CachedReader<B>;

  /** With `predecessor`, which must render objects in the same way, the watches that are open on it stay open. */
  constructor(strategy: Strategy<B>, cache: WatchCache<B>, options: StoreOptions, predecessor?: CachedResource<B>) {
    const view = viewOf(strategy.info, strategy.mapping, (backing) => formsOf(strategy.mapping, backing).served);
    const cached = predecessor ? predecessor.#cached : new CachedReader(cache, view);
    const store = new Store(strategy, new HostStorage(cache.source, cache), options);
    this.#cached = cached;
    this.info = strategy.info;
    this.reader = {
      get: (context, name, options) =>
        cached.get(context, name, options).catch(async (error: unknown) => {
          const item = hasCode(error, 404) && (await store.getByFallbackName(context, name));
          if (!item) throw error;
          return item;
        }),
      list: (...call) => cached.list(...call),
      watch: (...call) => cached.watch(...call),
    };
    this.writer = {
      create: (...call) => store.create(...call),
      update: (...call) => store.update(...call),
      patch: (...call) => store.patch(...call),
      delete: (...call) => store.delete(...call),
      async deleteCollection(context, selection, options) {
        const { metadata, items } = await cached.liveList(context, selection);
        return { metadata, items: await store.deleteAll(context, items, options) };
      },
    };
  }

  /** Ends its watches with a 410. */
  close(): void {
    this.#cached.close();
  }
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
