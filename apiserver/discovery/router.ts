import type { Router } from 'express';
import { apiVersionOf } from '../../apis/meta/types.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { negotiate, PLAIN, type Conversion } from '../endpoints/negotiation.js';
import { payloadOf, type Payload } from '../endpoints/payload.js';
import { writeResponse } from '../endpoints/respond.js';
import type { HttpContext } from '../request/context.js';
import { readOnlyRouter, type Middleware } from '../request/middleware.js';
import { cachedDocument, writeWithETag } from './cached-document.js';
import { apiGroup, apiGroupDiscoveryList, apiGroupList, apiResourceList } from './documents.js';

const AGGREGATED: Conversion[] = ['v2', 'v2beta1'].map((version) => {
  return { group: 'apidiscovery.k8s.io', version, kind: 'APIGroupDiscoveryList' };
});

/** Legacy and aggregated discovery. */
export function discoveryRouter(groups: readonly ApiGroup[]): Router {
  const routes: Record<string, Middleware> = { '/apis': allGroups(groups) };
  for (const group of groups) {
    const resourceList = cachedDocument([group], apiResourceList);
    routes[`/apis/${group.name}`] = ({ context }) => writeLegacy(context, payloadOf(apiGroup(group)));
    routes[`/apis/${group.name}/${group.version}`] = async ({ context }) =>
      writeLegacy(context, { json: [(await resourceList(context.signal)).json] });
  }
  return readOnlyRouter(routes);
}

/** The aggregated document for a client that asks for it, and otherwise the legacy list of groups. */
function allGroups(groups: readonly ApiGroup[]): Middleware {
  const documents = new Map(
    AGGREGATED.map((to) => [to, cachedDocument(groups, (...all) => apiGroupDiscoveryList(apiVersionOf(to), all))]),
  );
  return async ({ context }, response) => {
    const representation = negotiate(context, { ...PLAIN, conversions: AGGREGATED });
    const { type, conversion } = representation;
    const document = conversion && (await documents.get(conversion)?.(context.signal));
    if (!document) return writeLegacy(context, payloadOf(apiGroupList(groups)));
    // Clients tell the aggregated document from the legacy one by these parameters alone.
    const contentType = `${type};g=${conversion.group};v=${conversion.version};as=${conversion.kind}`;
    response.setHeader('Cache-Control', 'public');
    return writeWithETag(context, document, { representation, contentType });
  };
}

/** Never answers 304. The aggregator may send the aggregated document's ETag here, and treats a 304 as a failure. */
function writeLegacy(context: HttpContext, payload: Payload): Promise<void> {
  return writeResponse(context, { code: 200, representation: negotiate(context, PLAIN), payload });
}
