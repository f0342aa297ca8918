import { CORE_GROUP, CORE_VERSION } from '../../../apis/core/types.js';
import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import { isDns1123Label } from '../../../apis/meta/names.js';
import type { GetOptions, ListOptions, Selectors, WatchOptions } from '../../../apis/meta/options.js';
import { forbidden, hasCode, notFound, qualifiedName, StatusError } from '../../../apis/meta/status.js';
import { apiVersionOf, type ObjectMeta, type ResourceInfo } from '../../../apis/meta/types.js';
import { readFailure } from '../../../client/errors.js';
import { READ_VERBS } from '../../backing/marked-resource.js';
import { isTenantPicker } from '../../console/tenant-picker.js';
import { initialEvents, refusedWatch, tooLargeVersion, tooOld } from '../../generic/cacher/protocol.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';
import { itemOf, type Item } from '../../generic/item.js';
import type { ItemList, RequestContext, Resource, WatchEvent, WatchStream } from '../../generic/resource.js';
import type { TenantChange, TenantHistory } from './history.js';
import { bindingPart, namespacePart, subjectMatcher, subjectsOf, type Tenant } from './tenant.js';
import type { TenantTracker } from './tracker.js';

const INFO: ResourceInfo = {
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
    description: "TenantNamespace is a tenant's Namespace, shown to those whom a RoleBinding in it names.",
    properties: {},
  },
};

const BOOKMARK_MS = 60_000;

type TenantFilter = (tenant: Tenant | undefined) => boolean;

/** Serves each tenant's Namespace to the subjects of the RoleBindings in it. */
export function tenantNamespaces(tracker: TenantTracker): Resource {
  /** Read from the host, so that a new RoleBinding takes effect at once. */
  async function get({ user, signal }: RequestContext, name: string): Promise<Item> {
    if (!name.startsWith(TENANT_PREFIX)) throw notFound(INFO, name);
    const { namespaces, bindings } = tracker;
    const isAmong = subjectMatcher(user);
    const [namespace, granted] = await Promise.all([
      isDns1123Label(name) ? namespaces.get('', name, { signal, metadataOnly: true }) : undefined,
      isDns1123Label(name) && !isAmong(new Set()) ? bindings.list(name, { signal }) : undefined,
    ]).catch(fail);
    if (!isAmong(subjectsOf(granted?.items.map(bindingPart) ?? []))) throw forbidden(INFO, name, 'access denied');
    const metadata = namespace && namespacePart(namespace)?.metadata;
    if (!metadata) throw notFound(INFO, name);
    return itemFor(metadata);
  }

  async function list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    const asked = await askedVersion(context, options);
    const history = await tracker.current(asked, tracker.listPolicy.prefersHost(options)).catch(fail);
    const version = options.resourceVersionMatch === 'Exact' ? asked : history.version;
    if (version < history.oldestVersion) throw tooOld(version, history.oldestVersion);
    const labelSelector = isTenantPicker(options.labelSelector) ? [] : options.labelSelector;
    const items = itemsAt(history, version, visibleTo(context, { ...options, labelSelector }));
    return { metadata: { resourceVersion: String(version) }, items };
  }

  async function watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    try {
      const asked = await askedVersion(context, options);
      // A watch that resumes ahead of the history just waits for later events. Initial events must be as new as asked.
      const history = await tracker.current(options.sendInitialEvents ? asked : 0).catch(fail);
      return watchEvents(context, options, history);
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

  /** The history has no gaps, so a watcher needs no state but its version. */
  async function* watchEvents(
    context: RequestContext,
    options: WatchOptions,
    history: Readonly<TenantHistory>,
  ): WatchStream {
    const { signal } = context;
    const isVisible = visibleTo(context, options);
    const endsAt = performance.now() + options.timeoutMs;
    const asked = Number(options.resourceVersion ?? 0);
    const initial = options.sendInitialEvents ?? !asked;
    let position = initial || !asked ? history.version : asked;
    const removeWatcher = tracker.addWatcher();
    try {
      if (initial) yield initialEvents(itemsAt(history, position, isVisible), options, position);
      const hasMoved = (): boolean => history.version > position || watchError(history, position) !== undefined;
      let bookmarkAt = Math.min(endsAt, performance.now() + BOOKMARK_MS);
      for (;;) {
        const woken = await tracker.progress.until(hasMoved, signal, bookmarkAt - performance.now());
        if (signal.aborted) return;
        const error = watchError(history, position);
        if (error) {
          tracker.listPolicy.noteWatchEnd();
          yield [{ type: 'ERROR', error }];
          return;
        }
        const events = history.changesAfter(position).flatMap((change) => eventFor(change, isVisible) ?? []);
        position = Math.max(position, history.version);
        if (events.length) yield events;
        if (woken && performance.now() < bookmarkAt) continue;
        if (options.allowWatchBookmarks) yield [{ type: 'BOOKMARK', resourceVersion: String(position) }];
        if (bookmarkAt === endsAt) return tracker.listPolicy.noteWatchEnd();
        bookmarkAt = Math.min(endsAt, performance.now() + BOOKMARK_MS);
      }
    } finally {
      removeWatcher();
    }
  }

  /** The error that ends a watch at this version, if there is one. */
  function watchError(history: Readonly<TenantHistory>, position: number): StatusError | undefined {
    const { history: current, failure } = tracker;
    if (current !== history || position < history.oldestVersion) return tooOld(position, current.oldestVersion);
    const error = failure && readFailure(qualifiedName(INFO), failure);
    return error instanceof StatusError ? error : undefined;
  }

  return { info: INFO, reader: { get, list, watch } };
}

function fail(error: unknown): never {
  throw readFailure(qualifiedName(INFO), error);
}

function visibleTo({ user }: RequestContext, { labelSelector, fieldSelector }: Selectors): TenantFilter {
  const isAmong = subjectMatcher(user);
  return (tenant) =>
    tenant !== undefined &&
    isAmong(tenant.subjects) &&
    matchesLabels(labelSelector, tenant.metadata.labels) &&
    matchesFields(fieldSelector, { name: tenant.metadata.name ?? '', namespace: '' });
}

function itemFor(metadata: ObjectMeta): Item {
  return itemOf({ apiVersion: apiVersionOf(INFO), kind: INFO.kind, metadata }, INFO.columns);
}

function itemsAt(history: Readonly<TenantHistory>, version: number, isVisible: TenantFilter): Item[] {
  return history
    .tenantsAt(version)
    .filter(isVisible)
    .map(({ metadata }) => itemFor(metadata));
}

/** An event carries the version of the change behind it, even a RoleBinding's, since clients resume from that. */
function eventFor({ version, before, after }: TenantChange, isVisible: TenantFilter): WatchEvent | undefined {
  const [old, current] = [isVisible(before) ? before : undefined, isVisible(after) ? after : undefined];
  const shown = current ?? old;
  if (!shown || old?.metadata === current?.metadata) return undefined;
  const type = current ? (old ? 'MODIFIED' : 'ADDED') : 'DELETED';
  return { type, item: itemFor({ ...shown.metadata, resourceVersion: String(version) }) };
}
