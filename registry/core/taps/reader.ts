import type { Tap } from '../../../apis/core/taps.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import type { ListOptions, Selectors, WatchOptions } from '../../../apis/meta/options.js';
import { expired, hasCode, notFound, qualifiedName, subjectOf } from '../../../apis/meta/status.js';
import type { HostClient } from '../../../client/client.js';
import { explainToCaller, readFailure } from '../../../client/errors.js';
import { initialEvents, refusedWatch, tooLargeVersion } from '../../generic/cacher/protocol.js';
import { itemOf, type Item } from '../../generic/item.js';
import type { ItemList, Reader, RequestContext, WatchEvent, WatchStream } from '../../generic/resource.js';
import { eventsBetween } from './events.js';
import { TAP_INFO } from './info.js';
import { revisionsAfter } from './revisions.js';
import { isDenied, isUnavailable, PARTS, readSnapshot, type Part, type Snapshot } from './snapshot.js';

/** How often a quiet watch is compared with the host, and gets a bookmark. etcd keeps a version for five minutes. */
const RESYNC_MS = 120_000;

const LEFT_OUT: Record<Part, string> = {
  packageSources: 'all taps',
  sources: 'pending taps',
  definitions: 'packages',
};

/**
 * Reads Taps from the host for each request, and caches nothing: they are few, and so are those who may read them. So
 * the resource costs nothing on a cluster that lacks its CRDs or rights, and works as soon as those appear.
 */
export function tapReader(host: HostClient): Reader {
  async function get(context: RequestContext, name: string): Promise<Item> {
    const { taps, unread } = await readSnapshot(host, context.signal);
    if (isDenied(unread.packageSources)) throw readFailure(subjectOf(TAP_INFO, name), unread.packageSources);
    const found = taps.get(name);
    // A 503 would fail every get of a new name on Cozystack 1.6, where no Tap can be pending.
    warnOfUnread(context, found ? { definitions: unread.definitions } : { sources: unread.sources });
    if (!found) throw notFound(TAP_INFO, name);
    return itemFor(found.tap);
  }

  async function list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    const snapshot = await snapshotFor(context, options, options.resourceVersionMatch === 'Exact');
    warnOfUnread(context, snapshot.unread);
    // A watch from version 0 starts with every Tap, and so brings what this list lacks, once that can be read.
    const isPartial = passingFailure(snapshot) !== undefined || Object.values(snapshot.unread).some(isDenied);
    const version = isPartial ? 0 : snapshot.version;
    return { metadata: { resourceVersion: String(version) }, items: itemsOf(snapshot, options) };
  }

  async function watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    const initial = options.sendInitialEvents ?? !Number(options.resourceVersion ?? 0);
    try {
      return watchEvents(context, options, complete(await snapshotFor(context, options, !initial)), initial);
    } catch (error) {
      if (hasCode(error, 410) || hasCode(error, 504)) return refusedWatch(error);
      throw error;
    }
  }

  /** At the version that the request names, if it must be `exact`. Otherwise the latest. */
  async function snapshotFor(
    { signal }: RequestContext,
    { resourceVersion = '0' }: ListOptions | WatchOptions,
    exact: boolean,
  ): Promise<Snapshot> {
    const asked = Number(resourceVersion);
    const latest = await readSnapshot(host, signal);
    if (asked > latest.version) throw tooLargeVersion(asked, latest.version);
    return exact && asked && asked < latest.version ? readSnapshot(host, signal, asked) : latest;
  }

  async function* watchEvents(
    { signal }: RequestContext,
    options: WatchOptions,
    start: Snapshot,
    initial: boolean,
  ): WatchStream {
    const endsAt = performance.now() + options.timeoutMs;
    let shown = start;

    /** Without a version, to the latest. */
    async function advance(version?: number): Promise<WatchEvent[]> {
      const next = complete(await readSnapshot(host, signal, version));
      checkContinuity(shown, next);
      const events = eventsBetween(shown, next, (name) => selects(options, name));
      shown = next;
      return events.map(({ type, tap }) => ({ type, item: itemFor(tap) }));
    }

    if (initial) yield initialEvents(itemsOf(shown, options), options, shown.version);
    do {
      const ms = Math.max(1, Math.min(RESYNC_MS, endsAt - performance.now()));
      for await (const version of revisionsAfter(host, shown, signal, ms)) yield await advance(version);
      if (signal.aborted) return;
      yield await advance();
      if (options.allowWatchBookmarks) yield [{ type: 'BOOKMARK', resourceVersion: String(shown.version) }];
    } while (performance.now() < endsAt);
  }

  return { get, list, watch };
}

/** The failure for which a snapshot has no packages, if the next read may well have them. */
function passingFailure({ unread: { definitions } }: Snapshot): Error | undefined {
  return isUnavailable(definitions) ? undefined : definitions;
}

/** A watch must not report such a failure as a change. */
function complete(snapshot: Snapshot): Snapshot {
  const failure = passingFailure(snapshot);
  if (failure) throw readFailure(qualifiedName(TAP_INFO), failure);
  return snapshot;
}

/** Taps that can no longer be read are not deleted, and a restore of etcd is no change. The client must list again. */
function checkContinuity(before: Snapshot, after: Snapshot): void {
  const lost = partsOf(after.unread).find((part) => !before.unread[part]);
  if (lost) throw expired(`${qualifiedName(PARTS[lost].type)} can no longer be read`);
  if (after.version < before.version) throw expired(`the cluster is behind the resource version ${before.version}`);
}

/** A missing CRD has no objects, so nothing is left out for it. */
function warnOfUnread(context: RequestContext, unread: Snapshot['unread']): void {
  for (const part of partsOf(unread)) {
    const failure = unread[part];
    if (!failure || (isUnavailable(failure) && !isDenied(failure))) continue;
    const type = qualifiedName(PARTS[part].type);
    context.warn(`${LEFT_OUT[part]} are left out, since ${type} cannot be read: ${explainToCaller(failure)}`);
  }
}

function partsOf(unread: Snapshot['unread']): Part[] {
  return Object.keys(unread) as Part[];
}

/** A Tap has no labels. */
function selects({ labelSelector, fieldSelector }: Selectors, name: string): boolean {
  return matchesLabels(labelSelector, undefined) && matchesFields(fieldSelector, { name, namespace: '' });
}

function itemsOf({ taps }: Snapshot, selectors: Selectors): Item[] {
  return [...taps].filter(([name]) => selects(selectors, name)).map(([, { tap }]) => itemFor(tap));
}

function itemFor(tap: Tap): Item {
  return itemOf(tap, TAP_INFO.columns);
}
