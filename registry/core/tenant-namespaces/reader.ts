import { CORE_GROUP, CORE_VERSION } from '../../../apis/core/types.js';
import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { matchesFields } from '../../../apis/meta/field-selector.js';
import { matchesLabels } from '../../../apis/meta/label-selector.js';
import { isDns1123Label } from '../../../apis/meta/names.js';
import type { GetOptions, ListOptions, Selectors, WatchOptions } from '../../../apis/meta/options.js';
import type { ResourceInfo } from '../../../apis/meta/resource-info.js';
import { forbidden, hasCode, notFound, qualifiedName, StatusError } from '../../../apis/meta/status.js';
import { apiVersionOf, type ObjectMeta } from '../../../apis/meta/types.js';
import { readFailure } from '../../../client/unavailable.js';
import { isTenantPicker } from '../../console/tenant-picker.js';
import { initialEvents, refusedWatch, tooLargeVersion, tooOld } from '../../generic/cacher/protocol.js';
import { AGE_COLUMN, NAME_COLUMN } from '../../generic/columns.js';
import { itemOf, type Item } from '../../generic/item.js';
import type { ItemList, Reader, RequestContext, Resource, WatchEvent, WatchStream } from '../../generic/resource.js';
import { READ_VERBS } from '../../marked/resource.js';
import type { Journal, TenantChange } from './journal.js';
import { audienceOf, bindingFact, membership, namespaceFact, type Tenant } from './tenant.js';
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

type Sight = (tenant: Tenant | undefined) => boolean;

/** The tenants' Namespaces, each shown only to its own people. */
export class TenantNamespaces implements Resource, Reader {
  readonly info = INFO;
  readonly reader: Reader = this;
  readonly #tracker: TenantTracker;

  constructor(tracker: TenantTracker) {
    this.#tracker = tracker;
  }

  /** Read live, so that it is right from the moment of a grant. */
  async get({ user, signal }: RequestContext, name: string): Promise<Item> {
    if (!name.startsWith(TENANT_PREFIX)) throw notFound(INFO, name);
    const { namespaces, bindings } = this.#tracker;
    const isIn = membership(user);
    const [namespace, granted] = await Promise.all([
      isDns1123Label(name) ? namespaces.get('', name, { signal, metadataOnly: true }) : undefined,
      isDns1123Label(name) && !isIn(new Set()) ? bindings.list(name, { signal }) : undefined,
    ]).catch(fail);
    if (!isIn(audienceOf(granted?.items.map(bindingFact) ?? []))) throw forbidden(INFO, name, 'access denied');
    const metadata = namespace && namespaceFact(namespace)?.metadata;
    if (!metadata) throw notFound(INFO, name);
    return itemFor(metadata);
  }

  async list(context: RequestContext, options: ListOptions): Promise<ItemList> {
    const asked = await this.#askedVersion(context, options);
    const journal = await this.#tracker.current(asked, this.#tracker.listPolicy.prefersHost(options)).catch(fail);
    const version = options.resourceVersionMatch === 'Exact' ? asked : journal.version;
    if (version < journal.floor) throw tooOld(version, journal.floor);
    const labelSelector = isTenantPicker(options.labelSelector) ? [] : options.labelSelector;
    const items = itemsAt(journal, version, sightOf(context, { ...options, labelSelector }));
    return { metadata: { resourceVersion: String(version) }, items };
  }

  async watch(context: RequestContext, options: WatchOptions): Promise<WatchStream> {
    try {
      const asked = await this.#askedVersion(context, options);
      // A watch that resumes ahead of the journal can wait for it. Only one that starts with the state cannot.
      const journal = await this.#tracker.current(options.sendInitialEvents ? asked : 0).catch(fail);
      return this.#events(context, options, journal);
    } catch (error) {
      if (hasCode(error, 504)) return refusedWatch(error);
      throw error;
    }
  }

  /** Zero for none. Throws a 504 for one from the future. */
  async #askedVersion({ signal }: RequestContext, { resourceVersion }: GetOptions): Promise<number> {
    const asked = Number(resourceVersion ?? 0);
    const reached = await this.#tracker.reached(asked, signal).catch(fail);
    if (reached < asked) throw tooLargeVersion(asked, reached);
    return asked;
  }

  /** The journal is exact, so what a watcher has seen follows from its version alone. */
  async *#events(context: RequestContext, options: WatchOptions, journal: Journal): WatchStream {
    const [tracker, sees, { signal }] = [this.#tracker, sightOf(context, options), context];
    const endsAt = performance.now() + options.timeoutMs;
    const asked = Number(options.resourceVersion ?? 0);
    const initial = options.sendInitialEvents ?? !asked;
    let position = initial || !asked ? journal.version : asked;
    const leave = tracker.attend();
    try {
      if (initial) yield initialEvents(itemsAt(journal, position, sees), options, position);
      const hasNews = (): boolean => journal.version > position || this.#interruption(journal, position) !== undefined;
      let bookmarkAt = Math.min(endsAt, performance.now() + BOOKMARK_MS);
      for (;;) {
        const woken = await tracker.progress.until(hasNews, signal, bookmarkAt - performance.now());
        if (signal.aborted) return;
        const error = this.#interruption(journal, position);
        if (error) {
          tracker.listPolicy.noteWatchEnd();
          yield [{ type: 'ERROR', error }];
          return;
        }
        const events = journal.changesAfter(position).flatMap((change) => eventFor(change, sees) ?? []);
        position = Math.max(position, journal.version);
        if (events.length) yield events;
        if (woken && performance.now() < bookmarkAt) continue;
        if (options.allowWatchBookmarks) yield [{ type: 'BOOKMARK', resourceVersion: String(position) }];
        if (bookmarkAt === endsAt) return tracker.listPolicy.noteWatchEnd();
        bookmarkAt = Math.min(endsAt, performance.now() + BOOKMARK_MS);
      }
    } finally {
      leave();
    }
  }

  /** Why a watcher cannot go on from its position, if it cannot. */
  #interruption(journal: Journal, position: number): StatusError | undefined {
    const { journal: current, failure } = this.#tracker;
    if (current !== journal || position < journal.floor) return tooOld(position, current.floor);
    const error = failure && readFailure(qualifiedName(INFO), failure);
    return error instanceof StatusError ? error : undefined;
  }
}

function fail(error: unknown): never {
  throw readFailure(qualifiedName(INFO), error);
}

function sightOf({ user }: RequestContext, { labelSelector, fieldSelector }: Selectors): Sight {
  const isIn = membership(user);
  return (tenant) =>
    tenant !== undefined &&
    isIn(tenant.audience) &&
    matchesLabels(labelSelector, tenant.metadata.labels) &&
    matchesFields(fieldSelector, { name: tenant.metadata.name ?? '', namespace: '' });
}

function itemFor(metadata: ObjectMeta): Item {
  return itemOf({ apiVersion: apiVersionOf(INFO), kind: INFO.kind, metadata }, INFO.columns);
}

function itemsAt(journal: Journal, version: number, sees: Sight): Item[] {
  return journal
    .tenantsAt(version)
    .filter(sees)
    .map(({ metadata }) => itemFor(metadata));
}

/** An event carries the version of its cause, which may be a RoleBinding, since clients resume from that. */
function eventFor({ version, before, after }: TenantChange, sees: Sight): WatchEvent | undefined {
  const [old, current] = [sees(before) ? before : undefined, sees(after) ? after : undefined];
  const shown = current ?? old;
  if (!shown || old?.metadata === current?.metadata) return undefined;
  const type = current ? (old ? 'MODIFIED' : 'ADDED') : 'DELETED';
  return { type, item: itemFor({ ...shown.metadata, resourceVersion: String(version) }) };
}
