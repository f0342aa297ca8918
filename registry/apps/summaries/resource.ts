import type { HelmRelease } from '../../../apis/helm/types.js';
import { jsonEqual } from '../../../apis/meta/json.js';
import type { GetOptions, ListOptions, WatchOptions } from '../../../apis/meta/options.js';
import { revisionOf } from '../../../client/list-watch.js';
import { CachedReader, OutsideView } from '../../generic/cacher/reader.js';
import type { WatchCache } from '../../generic/cacher/watch-cache.js';
import type { Item } from '../../generic/item.js';
import type { ItemList, Reader, RequestContext, Resource, WatchStream } from '../../generic/resource.js';
import type { Workers } from '../../generic/store/cached-resource.js';
import type { DefinitionCatalog } from '../definitions/catalog.js';
import { SUMMARY_INFO } from './info.js';
import { summaryView, type SummarizedKinds } from './view.js';

interface SummariesParts {
  catalog: DefinitionCatalog;
  cache: WatchCache<HelmRelease>;
  workers: Workers;
}

/** `applicationsummaries`, for the kinds that the catalog serves. */
export class Summaries implements Resource, Reader {
  readonly info = SUMMARY_INFO;
  readonly reader: Reader = this;
  readonly #parts: SummariesParts;
  #kinds: SummarizedKinds;
  #cached: CachedReader<HelmRelease>;

  constructor(parts: SummariesParts) {
    this.#parts = parts;
    this.#kinds = kindsOf(parts.catalog);
    this.#cached = this.#newReader();
  }

  /** When a kind comes or goes, its summaries do so with no event of their own. So the watches end with 410. */
  followCatalog(): void {
    const kinds = kindsOf(this.#parts.catalog);
    if (jsonEqual(kinds, this.#kinds)) return this.#outdate();
    this.#cached.close();
    this.#kinds = kinds;
    this.#cached = this.#newReader();
  }

  /** A release of an unknown kind is "not found" only once it is certain that the kind has no definition. */
  async get(context: RequestContext, name: string, options: GetOptions): Promise<Item> {
    try {
      return await this.#cached.get(context, name, options);
    } catch (error) {
      if (!(error instanceof OutsideView)) throw error;
      await this.#parts.catalog.catchUp(context.signal);
      return this.#cached.get(context, name, options);
    }
  }

  list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    return this.#cached.list(context, options);
  }

  watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    return this.#cached.watch(context, options);
  }

  /**
   * A client may have listed on another replica before a kind came. A definition does not tell at which version it was
   * created, so no watch may resume from before its last write. Every replica keeps to that, or one could list at a
   * version that another refuses.
   */
  #outdate(): void {
    const { catalog, cache } = this.#parts;
    const newest = Math.max(0, ...catalog.definitions.map(({ source }) => revisionOf(source)));
    cache.partition(summaryView(this.#kinds).partition).outdate(newest - 1);
  }

  #newReader(): CachedReader<HelmRelease> {
    const { cache, workers } = this.#parts;
    const view = { ...summaryView(this.#kinds), worker: workers.forResource(SUMMARY_INFO, this.#kinds) };
    this.#outdate();
    return new CachedReader(cache, view);
  }
}

function kindsOf({ definitions }: DefinitionCatalog): SummarizedKinds {
  return { metadata: {}, prefixes: Object.fromEntries(definitions.map(({ kind, prefix }) => [kind, prefix])) };
}
