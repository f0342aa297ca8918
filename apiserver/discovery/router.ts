import { apiVersionOf } from '../../apis/meta/types.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { negotiate, PLAIN, type Conversion } from '../endpoints/negotiation.js';
import { fragmentsOf, type Fragments } from '../endpoints/payload.js';
import { send } from '../endpoints/respond.js';
import { Publication, sendEdition, type DocumentRequest, type Endpoint } from './cached-document.js';
import { apiGroup, apiGroupDiscoveryList, apiGroupList, apiResourceList } from './documents.js';

const AGGREGATED: Conversion[] = ['v2', 'v2beta1'].map((version) => {
  return { group: 'apidiscovery.k8s.io', version, kind: 'APIGroupDiscoveryList' };
});

/** Has no ETag: the aggregator may send the aggregated document's with this request, and takes a 304 for a failure. */
function sendLegacy({ request, response, signal }: DocumentRequest, payload: Fragments): Promise<void> {
  return send(response, { code: 200, representation: negotiate(request, PLAIN), payload }, signal);
}

function rootEndpoint(groups: readonly ApiGroup[]): Endpoint {
  const publications = new Map<Conversion | undefined, Publication>(
    AGGREGATED.map((to) => [to, new Publication(groups, (all) => apiGroupDiscoveryList(apiVersionOf(to), all))]),
  );
  return async (asked) => {
    const representation = negotiate(asked.request, { ...PLAIN, conversions: AGGREGATED });
    const { type, conversion } = representation;
    const edition = await publications.get(conversion)?.current(asked.signal);
    if (!conversion || !edition) return sendLegacy(asked, fragmentsOf(apiGroupList(groups)));
    // Clients tell the aggregated document from the legacy one by these parameters alone.
    const contentType = `${type};g=${conversion.group};v=${conversion.version};as=${conversion.kind}`;
    asked.response.setHeader('Cache-Control', 'public');
    return sendEdition(asked, edition, { representation, contentType });
  };
}

/** Legacy and aggregated discovery, by path. */
export function discoveryEndpoints(groups: readonly ApiGroup[]): Map<string, Endpoint> {
  const endpoints = new Map([['/apis', rootEndpoint(groups)]]);
  for (const group of groups) {
    const resources = Publication.of(group, apiResourceList);
    endpoints.set(`/apis/${group.name}`, (asked) => sendLegacy(asked, fragmentsOf(apiGroup(group))));
    endpoints.set(`/apis/${group.name}/${group.version}`, async (asked) => {
      return sendLegacy(asked, [(await resources.current(asked.signal)).json]);
    });
  }
  return endpoints;
}
