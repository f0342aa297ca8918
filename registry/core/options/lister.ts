import { DEFINITIONS } from '../../../apis/cozystack/types.js';
import { flowOf } from '../../../apis/flowcontrol/fair-queue.js';
import { Turn } from '../../../apis/flowcontrol/turns.js';
import { notFound } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { HostResource } from '../../../client/resource.js';
import type { DefinitionCatalog } from '../../apps/definitions/catalog.js';
import { contextWith, type ApiGroup, type RequestContext } from '../../generic/resource.js';
import type { Listing } from './sources.js';

export interface ListerParts {
  host: HostClient;
  catalog: DefinitionCatalog;
  /** Absent if this server does not serve the applications' group. */
  apps?: ApiGroup;
}

/** Lists what an option's source needs: definitions and applications from memory, and the rest from the host. */
export async function listFor(
  { host, catalog, apps }: ListerParts,
  context: RequestContext,
  { type, namespace = context.namespace, metadataOnly }: Listing,
): Promise<KubeObject[]> {
  // With no namespace, the host would list the objects of every tenant.
  if (type.namespaced && !namespace) return [];
  if (type === DEFINITIONS && catalog.current) return catalog.sources;
  if (type.group !== apps?.name) {
    return (await new HostResource(host, type).list(namespace, { signal: context.signal, metadataOnly })).items;
  }
  const served = (await apps.resources(context.signal)).find(({ info }) => info.plural === type.plural);
  if (!served) throw notFound(DEFINITIONS, type.kind);
  const { items } = await served.reader.list(contextWith(context, { namespace }), {
    labelSelector: [],
    fieldSelector: [],
  });
  const turn = new Turn(flowOf(context.user));
  const objects: KubeObject[] = [];
  for (const item of items) {
    if (turn.isOver) await turn.next();
    // A dropdown can do with the name of an object that is too heavy to parse here.
    objects.push(item.heavy ? { metadata: item.identity() } : item.object());
  }
  return objects;
}
