import { exactValue } from '../../../apis/meta/field-selector.js';
import { isDns1123Label } from '../../../apis/meta/names.js';
import type { GetOptions, ListOptions, Selectors, WatchOptions } from '../../../apis/meta/options.js';
import { badRequest, expired, hasCode, notFound, qualifiedName, unavailable } from '../../../apis/meta/status.js';
import type { KubeObject, ListMeta } from '../../../apis/meta/types.js';
import { hostAnswered, HostError, HostFailure } from '../../../client/errors.js';
import { explainToCaller, readFailure } from '../../../client/unavailable.js';
import { itemOf, type Item } from '../item.js';
import type { ItemList, Reader, RequestContext, WatchStream } from '../resource.js';
import { decodeToken, encodeToken, type ContinueToken } from './continue-token.js';
import { Dispatcher } from './dispatcher.js';
import { refusedWatch, tooOld } from './protocol.js';
import { indexAfter, type Snapshot } from './row-index.js';
import { Rows } from './row.js';
import { LOAD_WAIT_MS, Snapshots } from './snapshots.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';
import { Watcher, type WatchSource } from './watcher.js';

/** Serves one view of a cache: from memory where that is exact, and otherwise from the host. */
export class CachedReader<B extends KubeObject> implements Reader {
  readonly #cache: WatchCache<B>;
  readonly #view: View<B>;
  readonly #rows: Rows<B>;
  readonly #snapshots: Snapshots<B>;
  readonly #watchSource: WatchSource<B>;

  constructor(cache: WatchCache<B>, view: View<B>) {
    const rows = new Rows(view, cache.telemetry);
    const snapshots = new Snapshots(cache, view, rows);
    this.#cache = cache;
    this.#view = view;
    this.#rows = rows;
    this.#snapshots = snapshots;
    this.#watchSource = { cache, view, rows, snapshots, dispatcher: new Dispatcher(cache, view.partition) };
  }

  /** Only the host is believed that an object does not exist. */
  async get({ namespace, signal }: RequestContext, name: string, { resourceVersion }: GetOptions): Promise<Item> {
    const [cache, view] = [this.#cache, this.#view];
    const backingName = view.backingName(name);
    let entry =
      resourceVersion === '0' && cache.state === 'current' ? cache.entryAt(namespace, backingName) : undefined;
    if (!entry?.isIn(view.partition, '')) {
      try {
        await this.#snapshots.host.requireVersion(namespace, versionFrom(resourceVersion), signal);
        const backing = await cache.source.get(namespace, backingName, { signal });
        entry = backing && cache.entryOf(backing);
      } catch (error) {
        if (this.#isNotInstalled(error)) throw notFound(view.info, name);
        throw readFailure(`${qualifiedName(view.info)} ${JSON.stringify(name)}`, error);
      }
    }
    if (!entry?.isIn(view.partition, '')) throw notFound(view.info, name);
    const item = this.#rows.item(this.#rows.of(entry));
    // A stand-in is for lists. Here it might be edited and written back, so the caller gets the failure instead.
    return item.unreadable ? itemOf(view.present(entry.backing()), view.info.columns) : item;
  }

  async list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    const namespace = this.#scopeOf(context, options);
    const token = tokenOf(options);
    // As in Kubernetes, a list that accepts any version is not paged.
    const limit = options.resourceVersion === '0' && !token ? undefined : options.limit;
    const snapshot = await this.#snapshotFor(namespace, options, token, context.signal);
    const start = token ? indexAfter(snapshot.rows, token.after) : 0;
    const { items, end } = await this.#rows.select(snapshot.rows, options, start, limit);
    return { metadata: this.#listMeta(namespace, snapshot, end, options), items };
  }

  /** What the host holds at this moment, for a deletecollection. The objects lack their own managedFields. */
  async liveList(context: RequestContext, options: ListOptions): Promise<{ metadata: ListMeta; items: B[] }> {
    const namespace = this.#scopeOf(context, options);
    const token = tokenOf(options);
    const snapshot = await this.#snapshots.host.read(namespace, undefined, context.signal).catch((error: unknown) => {
      if (this.#isNotInstalled(error)) return this.#snapshots.latest(namespace, 0, context.signal);
      throw readFailure(qualifiedName(this.#view.info), error);
    });
    const start = token ? indexAfter(snapshot.rows, token.after) : 0;
    const { end } = await this.#rows.select(snapshot.rows, options, start, options.limit);
    const items = snapshot.rows
      .slice(start, end)
      .filter((row) => this.#rows.selects(options, row))
      // Labels that cannot be read are no ground for deleting.
      .filter((row) => !options.labelSelector.length || !this.#rows.item(row).unreadable)
      .map(({ entry }) => entry.backing());
    return { metadata: this.#listMeta(namespace, snapshot, end, options), items };
  }

  async watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    const { signal } = context;
    const namespace = this.#scopeOf(context, options);
    const version = versionFrom(options.resourceVersion);
    await this.#requireWatch(signal);
    if (version && !options.sendInitialEvents) {
      const { outdatedThrough } = this.#cache.partition(this.#view.partition);
      if (version <= outdatedThrough) return refusedWatch(tooOld(version, outdatedThrough + 1));
      if (this.#cache.skipped(version)) return refusedWatch(tooOld(version, this.#cache.history.floor));
      return new Watcher(this.#watchSource, namespace, options, version).events(signal);
    }
    try {
      const snapshot = await this.#snapshots.latest(namespace, version, signal);
      const initial = options.sendInitialEvents === false ? undefined : snapshot;
      return new Watcher(this.#watchSource, namespace, options, snapshot.version).events(signal, initial);
    } catch (error) {
      if (hasCode(error, 504)) return refusedWatch(error);
      throw readFailure(qualifiedName(this.#view.info), error);
    }
  }

  /** The definition has changed or gone. Watches end with 410, as does one that resumes from before on the next reader. */
  close(): void {
    this.#snapshots.close();
    this.#watchSource.dispatcher.close();
    this.#rows.clear();
  }

  /** The one namespace that can hold a match, or empty. */
  #scopeOf({ namespace }: RequestContext, { fieldSelector }: Selectors): string {
    if (namespace || !this.#view.info.namespaced) return namespace;
    const selected = exactValue(fieldSelector, 'metadata.namespace') ?? '';
    return isDns1123Label(selected) ? selected : '';
  }

  async #snapshotFor(
    namespace: string,
    options: ListOptions,
    token: ContinueToken | undefined,
    signal: AbortSignal,
  ): Promise<Snapshot<B>> {
    const { resourceVersion, resourceVersionMatch, limit } = options;
    const version = token?.version ?? versionFrom(resourceVersion);
    const exact = version > 0 && (token ?? (resourceVersionMatch ? resourceVersionMatch === 'Exact' : limit));
    try {
      if (exact) return await this.#snapshots.exact(namespace, version, signal);
      return await this.#snapshots.latest(namespace, version, signal, options);
    } catch (error) {
      if (!exact || !hostAnswered(error, 410)) throw readFailure(qualifiedName(this.#view.info), error);
      if (!token) throw expired('The resourceVersion for the provided list is too old.');
      throw expired(
        'The provided continue parameter is too old to display a consistent list result. Start a new list, or go on ' +
          'with the token in this answer and miss what has changed in the pages before.',
        { continue: encodeToken({ ...token, version: 0 }) },
      );
    }
  }

  /** `end` is where the page left off. */
  #listMeta(namespace: string, snapshot: Snapshot<B>, end: number, selectors: Selectors): ListMeta {
    const { version, rows } = snapshot;
    const [resourceVersion, after] = [String(version), rows[end - 1]];
    if (!after || end === rows.length) return { resourceVersion };
    this.#snapshots.keep(namespace, snapshot);
    const countable = !selectors.labelSelector.length && !selectors.fieldSelector.length;
    return {
      resourceVersion,
      continue: encodeToken({ version, after }),
      remainingItemCount: countable ? rows.length - end : undefined,
    };
  }

  /** A watch from a cache that is not following the host would look quiet while things change. */
  async #requireWatch(signal: AbortSignal): Promise<void> {
    const cache = this.#cache;
    if (await cache.progress.until(() => cache.state === 'current' || cache.vacant, signal, LOAD_WAIT_MS)) return;
    const why = cache.lastError instanceof HostFailure ? explainToCaller(cache.lastError) : 'they are still loading';
    throw unavailable(`cannot watch ${qualifiedName(this.#view.info)}: ${why}`, { cause: cache.lastError });
  }

  #isNotInstalled(error: unknown): boolean {
    return error instanceof HostError && error.isMissingType && this.#cache.vacant;
  }
}

/** Zero for none. Anything too large to hold is equally far in the future. */
function versionFrom(resourceVersion = '0'): number {
  return Math.min(Number(resourceVersion), Number.MAX_SAFE_INTEGER);
}

function tokenOf(options: ListOptions): ContinueToken | undefined {
  if (!options.continue) return undefined;
  if (versionFrom(options.resourceVersion)) {
    throw badRequest('specifying resource version is not allowed when using continue');
  }
  return decodeToken(options.continue);
}
