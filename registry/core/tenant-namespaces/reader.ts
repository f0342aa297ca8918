import { LRUCache } from 'lru-cache';
import { CORE_GROUP, CORE_VERSION } from '../../../apis/core/types.js';
import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { takeTurn } from '../../../apis/flowcontrol/turns.js';
import { toMilliseconds } from '../../../apis/meta/duration.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import { isDns1123Label } from '../../../apis/meta/names.js';
import type { GetOptions, ListOptions, Selectors, WatchOptions } from '../../../apis/meta/options.js';
import { expired, forbidden, hasCode, notFound, qualifiedName, StatusError } from '../../../apis/meta/status.js';
import { apiVersionOf, type ObjectMeta, type ResourceInfo } from '../../../apis/meta/types.js';
import { readFailure } from '../../../client/errors.js';
import { listObjects } from '../../../client/pager.js';
import { READ_VERBS } from '../../backing/marked-resource.js';
import { TenantListPolicy } from '../../console/list-versions.js';
import { isTenantPicker } from '../../console/tenant-picker.js';
import { initialEvents, refusedWatch, tooLargeVersion, tooOld } from '../../generic/cacher/protocol.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';
import { itemOf, type Item } from '../../generic/item.js';
import type { ItemList, RequestContext, Resource, WatchEvent, WatchStream } from '../../generic/resource.js';
import { isGranted, type TenantChange, type TenantHistory } from './history.js';
import { bindingPart, namespacePart, namesViewer, viewerOf, type Viewer } from './tenant.js';
import type { TenantTracker } from './tracker.js';
import { Viewers, type NamespaceAuthorizer } from './viewers.js';

export const TENANT_NAMESPACE_INFO: ResourceInfo = {
  group: CORE_GROUP,
  version: CORE_VERSION,
  kind: 'TenantNamespace',
  plural: 'tenantnamespaces',
  singular: 'tenantnamespace',
  namespaced: false,
  verbs: READ_VERBS,
  columns: [NAME_COLUMN, AGE_COLUMN],
  schema: {
    type: 'object',
    description:
      "TenantNamespace is a tenant's Namespace, shown to those whom a RoleBinding in it names, and to those who may list namespaces.",
    properties: {},
  },
};

const BOOKMARK_MS = 60_000;
const MAX_USERS = 10_000;
const MIN_REVIEW_INTERVAL_MS = 1000;

export interface TenantNamespaceOptions {
  consistentLists: boolean;
  authorizationWebhookCacheAuthorizedTtl: bigint;
  authorizationWebhookCacheUnauthorizedTtl: bigint;
}

/** Serves each tenant's Namespace to the subjects of the RoleBindings in it, and to whoever may list namespaces. */
export function tenantNamespaces(
  tracker: TenantTracker,
  authorizer: NamespaceAuthorizer,
  flags: TenantNamespaceOptions,
): Resource {
  const viewers = new Viewers(authorizer);
  const listPolicy = new TenantListPolicy();
  // The users whose next list must carry a newer version. `max` would preallocate every slot.
  const watchEnded = new LRUCache<string, true>({ maxSize: MAX_USERS, sizeCalculation: () => 1 });

  const wantsMostRecent = ({ resourceVersion }: GetOptions): boolean => flags.consistentLists && !resourceVersion;

  /** No event tells of the right to list namespaces, so a watch asks twice in the time that a verdict is cached. */
  function nextReviewAt({ seesAll }: Viewer): number {
    const ttl = seesAll ? flags.authorizationWebhookCacheAuthorizedTtl : flags.authorizationWebhookCacheUnauthorizedTtl;
    return performance.now() + Math.max(MIN_REVIEW_INTERVAL_MS, toMilliseconds(ttl) / 2);
  }

  /** Read from the host, so that a new RoleBinding takes effect at once. */
  async function get(context: RequestContext, name: string): Promise<Item> {
    const { user, signal } = context;
    if (!name.startsWith(TENANT_PREFIX)) throw notFound(TENANT_NAMESPACE_INFO, name);
    const viewer = viewerOf(user);
    const [namespace, granted] = await Promise.all([
      isDns1123Label(name) ? tracker.namespaces.get('', name, { signal, metadataOnly: true }) : undefined,
      viewer.seesAll || (isDns1123Label(name) && isNamedIn(name, viewer, signal)),
    ]).catch(fail);
    if (!granted && !(await viewers.review(context)).seesAll)
      throw forbidden(TENANT_NAMESPACE_INFO, name, 'access denied');
    const metadata = namespace && namespacePart(namespace)?.metadata;
    if (!metadata) throw notFound(TENANT_NAMESPACE_INFO, name);
    return itemFor(metadata);
  }

  async function isNamedIn(namespace: string, viewer: Viewer, signal: AbortSignal): Promise<boolean> {
    for await (const binding of listObjects(tracker.bindings, { namespace }, signal)) {
      if (namesViewer(bindingPart(binding), viewer)) return true;
    }
    return false;
  }

  async function list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    const asked = await askedVersion(context, options);
    const viewer = await viewers.review(context);
    const atHostVersion =
      watchEnded.delete(context.user.username) || listPolicy.prefersHost(options) || wantsMostRecent(options);
    const history = await tracker.current(viewer, asked, atHostVersion).catch(fail);
    if (atHostVersion) listPolicy.noteSyncEnd();
    const version = options.resourceVersionMatch === 'Exact' ? asked : history.version;
    if (version < history.oldestVersion) throw tooOld(version, history.oldestVersion);
    const labelSelector = isTenantPicker(options.labelSelector) ? [] : options.labelSelector;
    const items = itemsAt(history, version, viewer, { ...options, labelSelector });
    viewers.noteServed(viewer);
    return { metadata: { resourceVersion: String(version) }, items };
  }

  async function watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    try {
      const asked = await askedVersion(context, options);
      const viewer = await viewers.review(context);
      // A watch that resumes ahead of the history just waits for later events. Initial events must be as new as asked.
      const history = await tracker
        .current(viewer, options.sendInitialEvents ? asked : 0, wantsMostRecent(options))
        .catch(fail);
      const rightChanged = viewers.noteServed(viewer);
      if (!rightChanged || !asked || options.sendInitialEvents) return watchEvents(context, options, history, viewer);
      // The version does not tell whether the client has seen every tenant, or only its own.
      watchEnded.set(context.user.username, true);
      return refusedWatch(expired(`your right to list namespaces has changed, so version ${asked} cannot be resumed`));
    } catch (error) {
      if (hasCode(error, 504)) return refusedWatch(error);
      throw error;
    }
  }

  /** Zero for none. Throws a 504 for one from the future. */
  async function askedVersion({ signal }: RequestContext, { resourceVersion }: GetOptions): Promise<number> {
    const asked = Number(resourceVersion ?? 0);
    const reached = await tracker.reached(asked, signal).catch(fail);
    if (reached < asked) throw tooLargeVersion(asked, reached);
    return asked;
  }

  /** The history has no gaps, so a watcher needs no state but its version, and whether it sees every tenant. */
  async function* watchEvents(
    context: RequestContext,
    options: WatchOptions,
    history: Readonly<TenantHistory>,
    firstViewer: Viewer,
  ): WatchStream {
    const { signal } = context;
    const { dispatcher } = tracker;
    let viewer = firstViewer;
    const endsAt = performance.now() + options.timeoutMs;
    const asked = Number(options.resourceVersion ?? 0);
    const initial = options.sendInitialEvents ?? !asked;
    let position = initial || !asked ? history.version : asked;
    const removeWatcher = tracker.addWatcher();
    try {
      if (initial) yield initialEvents(itemsAt(history, position, viewer, options), options, position);
      let bookmarkAt = Math.min(endsAt, performance.now() + BOOKMARK_MS);
      let reviewAt = nextReviewAt(viewer);
      for (;;) {
        const waitMs = Math.min(bookmarkAt, reviewAt) - performance.now();
        if (history.version > position || watchError(history, position)) await takeTurn(viewer.flow);
        else position = Math.max(position, await dispatcher.wait(viewer, signal, waitMs));
        if (signal.aborted) return;

        const before = viewer;
        if (performance.now() >= reviewAt) {
          viewer = await viewers.reviewAgain(context, viewer);
          reviewAt = nextReviewAt(viewer);
        }
        const rightChanged = viewer.seesAll !== before.seesAll;
        // A watch that resumed from another replica may be ahead of the history.
        if (rightChanged) await tracker.current(viewer, position).catch(fail);
        const error = watchError(history, position);
        if (error) throw error;
        if (rightChanged) viewers.noteServed(viewer);

        const events = [
          ...(rightChanged ? eventsForRight(history, position, viewer, options) : []),
          ...history.changesAfter(position).flatMap((change) => eventFor(change, viewer, options) ?? []),
        ];
        position = Math.max(position, history.version);
        if (events.length) yield events;
        if (performance.now() < bookmarkAt) continue;
        if (options.allowWatchBookmarks) yield [{ type: 'BOOKMARK', resourceVersion: String(position) }];
        if (bookmarkAt === endsAt) return void watchEnded.set(context.user.username, true);
        bookmarkAt = Math.min(endsAt, performance.now() + BOOKMARK_MS);
      }
    } catch (error) {
      if (!(error instanceof StatusError) || signal.aborted) throw error;
      watchEnded.set(context.user.username, true);
      yield [{ type: 'ERROR', error }];
    } finally {
      removeWatcher();
    }
  }

  /** The error that ends a watch at this version, if there is one. */
  function watchError(history: Readonly<TenantHistory>, position: number): StatusError | undefined {
    const { history: current, failure } = tracker;
    if (current !== history || position < history.oldestVersion) return tooOld(position, current.oldestVersion);
    const error = failure && readFailure(qualifiedName(TENANT_NAMESPACE_INFO), failure);
    return error instanceof StatusError ? error : undefined;
  }

  return { info: TENANT_NAMESPACE_INFO, reader: { get, list, watch } };
}

function fail(error: unknown): never {
  throw readFailure(qualifiedName(TENANT_NAMESPACE_INFO), error);
}

function isSelected({ name = '', labels }: ObjectMeta, { labelSelector, fieldSelector }: Selectors): boolean {
  return matchesLabels(labelSelector, labels) && matchesFields(fieldSelector, { name, namespace: '' });
}

function itemFor(metadata: ObjectMeta): Item {
  return itemOf(
    { apiVersion: apiVersionOf(TENANT_NAMESPACE_INFO), kind: TENANT_NAMESPACE_INFO.kind, metadata },
    TENANT_NAMESPACE_INFO.columns,
  );
}

function itemsAt(history: Readonly<TenantHistory>, version: number, viewer: Viewer, selectors: Selectors): Item[] {
  return history
    .visibleAt(version, viewer)
    .filter((metadata) => isSelected(metadata, selectors))
    .map(itemFor);
}

/** For a viewer who has just gained or lost the right to see every tenant: an event for each that is not its own. */
function eventsForRight(
  history: Readonly<TenantHistory>,
  version: number,
  viewer: Viewer,
  selectors: Selectors,
): WatchEvent[] {
  const own = new Set(history.visibleAt(version, { ...viewer, seesAll: false }));
  const type = viewer.seesAll ? 'ADDED' : 'DELETED';
  return history
    .visibleAt(version, { ...viewer, seesAll: true })
    .filter((metadata) => !own.has(metadata) && isSelected(metadata, selectors))
    .map((metadata) => ({ type, item: itemFor({ ...metadata, resourceVersion: String(version) }) }));
}

/** An event carries the version of the change behind it, even a RoleBinding's, since clients resume from that. */
function eventFor(change: TenantChange, viewer: Viewer, selectors: Selectors): WatchEvent | undefined {
  const { version, before, after, grants } = change;
  const ifVisible = (metadata: ObjectMeta | undefined, at: number): ObjectMeta | undefined =>
    metadata && isGranted(grants, viewer, at) && isSelected(metadata, selectors) ? metadata : undefined;
  const [old, current] = [ifVisible(before, version - 1), ifVisible(after, version)];
  const shown = current ?? old;
  if (!shown || old === current) return undefined;
  const type = current ? (old ? 'MODIFIED' : 'ADDED') : 'DELETED';
  return { type, item: itemFor({ ...shown, resourceVersion: String(version) }) };
}
