import { DEFINITIONS } from '../../../apis/cozystack/types.js';
import { flowOf } from '../../../apis/flowcontrol/fair-queue.js';
import { Turn } from '../../../apis/flowcontrol/turns.js';
import { isDns1123Subdomain } from '../../../apis/meta/names.js';
import { notFound } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { listBatches } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import type { DefinitionCatalog } from '../../apps/definitions/catalog.js';
import { isHeavyText } from '../../generic/heavy.js';
import { contextWith, type ApiGroup, type RequestContext } from '../../generic/resource.js';
import type { Lister, Listing } from './sources.js';

export interface ListerParts {
  host: HostClient;
  catalog: DefinitionCatalog;
  /** Absent if this server does not serve the applications' group. */
  apps?: ApiGroup;
}

/** A tenant's objects can name any number of choices. No dropdown could show more than this. */
const MAX_SELECTED = 10_000;
/** Well within the time that the whole source has. */
const DISPENSABLE_TIMEOUT_MS = 2000;

/** Lists what an option's source needs: definitions and applications from memory, and the rest from the host. */
export function listerFor(parts: ListerParts, context: RequestContext): Lister {
  return (listing, select) => {
    if (!listing.dispensable) return selectFrom(objectsOf(parts, context, listing), select);
    return withTimeout(context.signal, DISPENSABLE_TIMEOUT_MS, (signal) =>
      selectFrom(objectsOf(parts, contextWith(context, { signal }), listing), select),
    ).catch(() => []);
  };
}

async function selectFrom<T>(objects: AsyncIterable<KubeObject>, select: (object: KubeObject) => T[]): Promise<T[]> {
  const selected: T[] = [];
  for await (const object of objects) {
    selected.push(...select(object).slice(0, MAX_SELECTED - selected.length));
    if (selected.length >= MAX_SELECTED) break;
  }
  return selected;
}

/** An object that is too heavy to parse here is given with its name alone. */
async function* objectsOf(
  { host, catalog, apps }: ListerParts,
  context: RequestContext,
  { type, namespace = context.namespace, metadataOnly, name }: Listing,
): AsyncGenerator<KubeObject> {
  // With no namespace, the host would list the objects of every tenant.
  if (type.namespaced && !namespace) return;
  if (name !== undefined) {
    const { signal } = context;
    const object = isDns1123Subdomain(name) && (await new HostResource(host, type).get(namespace, name, { signal }));
    if (object) yield object;
    return;
  }
  if (type === DEFINITIONS && catalog.current) return yield* catalog.sources;
  if (type.group !== apps?.name) {
    // Only operators write cluster-scoped objects and those of the platform's namespaces.
    const lightOnly = type.namespaced && namespace === context.namespace;
    const selection = { namespace: type.namespaced ? namespace : '', metadataOnly };
    for await (const batch of listBatches(new HostResource(host, type), selection, context.signal)) {
      for (const object of batch) {
        yield lightOnly && isHeavyText(object.json) ? { metadata: { name: object.metadata.name } } : object.decode();
      }
    }
    return;
  }

  const served = (await apps.resources(context.signal)).find(({ info }) => info.plural === type.plural);
  if (!served) throw notFound(DEFINITIONS, type.kind);
  const everything = { labelSelector: [], fieldSelector: [] };
  const { items } = await served.reader.list(contextWith(context, { namespace }), everything);
  const turn = new Turn(flowOf(context.user));
  for (const item of items) {
    if (turn.isOver) await turn.next();
    yield item.heavy ? { metadata: item.identity() } : item.object();
  }
}
