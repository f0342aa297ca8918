import { namespaceFlow } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import { exactValue } from '../../../apis/meta/field-selector.js';
import { isDns1123Label } from '../../../apis/meta/names.js';
import type { GetOptions, ListOptions, Selectors, WatchOptions } from '../../../apis/meta/options.js';
import {
  badRequest,
  expired,
  hasCode,
  internalError,
  notFound,
  qualifiedName,
  StatusError,
  subjectOf,
  unavailable,
} from '../../../apis/meta/status.js';
import type { KubeObject, ListMeta } from '../../../apis/meta/types.js';
import { explainToCaller, hostAnswered, HostError, HostFailure, readFailure } from '../../../client/errors.js';
import type { Item } from '../item.js';
import type { ItemList, Reader, RequestContext, WatchStream } from '../resource.js';
import { decodeToken, encodeToken, type ContinueToken } from './continue-token.js';
import { Converter, selectsByContent, type ServedObject } from './converter.js';
import { Delegator, LOAD_WAIT_MS } from './delegator.js';
import { Dispatcher } from './dispatcher.js';
import { refusedWatch, tooOld } from './protocol.js';
import { indexAfter, type Snapshot } from './sorted-index.js';
import type { View } from './view.js';
import type { WatchCache } from './watch-cache.js';
import { CacheWatcher, type WatchSource } from './watcher.js';

/** An object from the host is in memory as chunks and then whole, with managedFields that may be as large as itself. */
const READ_COPIES = 4;

/** The 404 for a backing object that exists, but in a partition that the view does not cover. */
export class OutsideView extends StatusError {
  constructor({ code, reason, message, details }: StatusError) {
    super(code, reason, message, { details });
  }
}

/** Serves get, list and watch for one resource: from the watch cache where that is exact, and else from the host. */
export class CachedReader<B extends KubeObject> implements Reader {
  readonly #cache: WatchCache<B>;
  readonly #view: View<B>;
  readonly #converter: Converter<B>;
  readonly #delegator: Delegator<B>;
  readonly #watchSource: WatchSource<B>;

  constructor(cache: WatchCache<B>, view: View<B>) {
    const converter = new Converter(view, cache.telemetry);
    const delegator = new Delegator(cache, view, converter);
    this.#cache = cache;
    this.#view = view;
    this.#converter = converter;
    this.#delegator = delegator;
    this.#watchSource = { cache, view, converter, delegator, dispatcher: new Dispatcher(cache, view.partition) };
  }

  /** A miss in the cache is confirmed with the host, because a false 404 makes the garbage collector act. */
  async get(
    context: RequestContext,
    name: string,
    { resourceVersion }: GetOptions,
    backingName = this.#view.backingName(name),
  ): Promise<Item> {
    const [cache, view] = [this.#cache, this.#view];
    const { namespace, signal } = context;
    let entry =
      resourceVersion === '0' && cache.state === 'current' ? cache.entryAt(namespace, backingName) : undefined;
    if (!entry?.isIn(view.partition, '')) {
      await context.reserve?.(READ_COPIES * (cache.peek(namespace, backingName)?.size ?? 0));
      try {
        await this.#delegator.host.requireVersion(namespace, parseResourceVersion(resourceVersion), signal);
        const backing = await cache.source.getEncoded(namespace, backingName, { signal });
        entry = backing && cache.entryOf(backing);
      } catch (error) {
        if (this.#isMissingOptionalType(error)) throw notFound(view.info, name);
        throw readFailure(subjectOf(view.info, name), error);
      }
    }
    if (!entry) throw notFound(view.info, name);
    if (!entry.isIn(view.partition, '')) throw new OutsideView(notFound(view.info, name));

    const served = this.#converter.served(entry);
    if (!served.item) await takeTurn(namespaceFlow(namespace));
    const item = await this.#converter.item(served, signal);
    // A placeholder might be edited and written back.
    if (item.unreadable) throw internalError(`${subjectOf(view.info, name)} is stored in a form that cannot be read`);
    return item;
  }

  async list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    const namespace = this.#namespaceOf(context, options);
    const token = continueTokenOf(options);
    // As in Kubernetes, a list that accepts any version is not paged.
    const limit = options.resourceVersion === '0' && !token ? undefined : options.limit;
    await this.#cache.confirmAbsence(context.signal);
    const snapshot = await this.#snapshotFor(namespace, options, token, context.signal);
    await context.reserve?.(snapshot.uncachedBytes ?? 0, { wait: false });
    const start = token ? indexAfter(snapshot.objects, token.after) : 0;
    const { items, end } = await this.#converter.select(snapshot.objects, options, context, start, limit);
    return { metadata: this.#listMeta(namespace, snapshot, end, options), items };
  }

  /** The backing objects as the host has them now. For a deletecollection. */
  async liveList(
    context: RequestContext,
    options: ListOptions,
  ): Promise<{ metadata: ListMeta; items: ServedObject<B>[] }> {
    const namespace = this.#namespaceOf(context, options);
    const token = continueTokenOf(options);
    const snapshot = await this.#delegator.host.read(namespace, undefined, context.signal).catch((error: unknown) => {
      if (this.#isMissingOptionalType(error)) return this.#delegator.latest(namespace, 0, context.signal);
      throw readFailure(qualifiedName(this.#view.info), error);
    });
    const start = token ? indexAfter(snapshot.objects, token.after) : 0;
    const { items, end } = await this.#converter.select(snapshot.objects, options, context, start, options.limit);
    // A placeholder has no fields and may lack labels, so no selector on those selects it for deletion.
    const selected = new Set(items.filter(({ unreadable }) => !unreadable || !selectsByContent(options)));
    const objects = snapshot.objects.filter(({ item }) => item && selected.has(item));
    return { metadata: this.#listMeta(namespace, snapshot, end, options), items: objects };
  }

  async watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    const { signal } = context;
    const namespace = this.#namespaceOf(context, options);
    const version = parseResourceVersion(options.resourceVersion);
    await this.#requireCurrentCache(signal);
    if (version && !options.sendInitialEvents) {
      const { outdatedThrough } = this.#cache.partition(this.#view.partition);
      if (version <= outdatedThrough) return refusedWatch(tooOld(version, outdatedThrough + 1));
      if (this.#cache.skippedByRelist(version)) return refusedWatch(tooOld(version, this.#cache.history.oldestVersion));
      return new CacheWatcher(this.#watchSource, namespace, options, version).events(signal);
    }
    try {
      const snapshot = await (this.#wantsMostRecent(options)
        ? this.#delegator.mostRecent(namespace, signal)
        : this.#delegator.latest(namespace, version, signal));
      const initial = options.sendInitialEvents === false ? undefined : snapshot;
      return new CacheWatcher(this.#watchSource, namespace, options, snapshot.version).events(signal, initial);
    } catch (error) {
      if (hasCode(error, 504)) return refusedWatch(error);
      throw readFailure(qualifiedName(this.#view.info), error);
    }
  }

  /** The view has changed or gone. Its watches end with 410, and the next reader refuses to resume them. */
  close(): void {
    this.#delegator.close();
    this.#watchSource.dispatcher.close();
    this.#converter.clear();
  }

  /** The namespace that the path or the field selector confines the request to. Empty for all of them. */
  #namespaceOf({ namespace }: RequestContext, { fieldSelector }: Selectors): string {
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
    const version = token?.version ?? parseResourceVersion(resourceVersion);
    const exact = version > 0 && (token ?? (resourceVersionMatch ? resourceVersionMatch === 'Exact' : limit));
    try {
      if (exact) return await this.#delegator.exact(namespace, version, signal);
      if (this.#wantsMostRecent(options)) return await this.#delegator.mostRecent(namespace, signal);
      return await this.#delegator.latest(namespace, version, signal, options);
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

  #wantsMostRecent({ resourceVersion }: GetOptions): boolean {
    return resourceVersion === undefined && this.#cache.options.consistentLists === true;
  }

  /** `end` is the index in the snapshot at which the next page starts. */
  #listMeta(namespace: string, snapshot: Snapshot<B>, end: number, selectors: Selectors): ListMeta {
    const { version, objects } = snapshot;
    const [resourceVersion, after] = [String(version), objects[end - 1]];
    if (!after || end === objects.length) return { resourceVersion };
    this.#delegator.keepForPaging(namespace, snapshot);
    const countable = !selectors.labelSelector.length && !selectors.fieldSelector.length;
    return {
      resourceVersion,
      continue: encodeToken({ version, after }),
      remainingItemCount: countable ? objects.length - end : undefined,
    };
  }

  /** While the cache has no watch on the host, a client's watch would stay silent although objects change. */
  async #requireCurrentCache(signal: AbortSignal): Promise<void> {
    const cache = this.#cache;
    await cache.confirmAbsence(signal);
    if (await cache.progress.until(() => cache.state === 'current' || cache.notInstalled, signal, LOAD_WAIT_MS)) return;
    const why = cache.lastError instanceof HostFailure ? explainToCaller(cache.lastError) : 'they are still loading';
    throw unavailable(`cannot watch ${qualifiedName(this.#view.info)}: ${why}`, { cause: cache.lastError });
  }

  #isMissingOptionalType(error: unknown): boolean {
    return error instanceof HostError && error.isMissingType && this.#cache.notInstalled;
  }
}

/** Zero for none. A number that is too large to hold is capped, and is still refused as being in the future. */
function parseResourceVersion(resourceVersion = '0'): number {
  return Math.min(Number(resourceVersion), Number.MAX_SAFE_INTEGER);
}

function continueTokenOf(options: ListOptions): ContinueToken | undefined {
  if (!options.continue) return undefined;
  if (parseResourceVersion(options.resourceVersion)) {
    throw badRequest('specifying resource version is not allowed when using continue');
  }
  return decodeToken(options.continue);
}
