import { buildV2, buildV3, type DocumentNames } from '../../openapi/documents.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { JSON_TYPE, negotiate, type Offer, type Representation } from '../endpoints/negotiation.js';
import { editionOf, Publication, sendEdition, type DocumentRequest, type Endpoint } from './cached-document.js';

const YEAR_MS = 365 * 24 * 60 * 60 * 1000;

/** The aggregator makes the protobuf form of v2, and clients ask for v3 as JSON. */
const JSON_ONLY: Offer = { types: [JSON_TYPE], conversions: [] };

function compactJson({ request }: DocumentRequest): { representation: Representation } {
  return { representation: { ...negotiate(request, JSON_ONLY), pretty: false } };
}

/** A stale hash gets the current document, not a redirect: the aggregator would turn that into a 502. */
function v3Endpoint(publication: Publication): Endpoint {
  return async (asked) => {
    const form = compactJson(asked);
    const edition = await publication.current(asked.signal);
    if (asked.query.get('hash') === edition.hash) {
      asked.response.setHeader('Cache-Control', 'public, immutable');
      asked.response.setHeader('Expires', new Date(Date.now() + YEAR_MS).toUTCString());
    }
    return sendEdition(asked, edition, form);
  };
}

function v3IndexEndpoint(publications: ReadonlyMap<string, Publication>): Endpoint {
  return async (asked) => {
    const paths: Record<string, { serverRelativeURL: string }> = {};
    for (const [key, publication] of publications) {
      const { hash } = await publication.current(asked.signal);
      paths[key] = { serverRelativeURL: `/openapi/v3/${key}?hash=${hash}` };
    }
    return sendEdition(asked, editionOf({ paths }), compactJson(asked));
  };
}

/** OpenAPI v2 and v3, by path. */
export function openApiEndpoints(groups: readonly ApiGroup[], names: DocumentNames): Map<string, Endpoint> {
  const v2 = new Publication(groups, (published) => buildV2(published, names));
  const v3 = new Map(
    groups.map((group) => [
      `apis/${group.name}/${group.version}`,
      Publication.of(group, (published) => buildV3(published, names)),
    ]),
  );
  const endpoints = new Map<string, Endpoint>([
    ['/openapi/v2', async (asked) => sendEdition(asked, await v2.current(asked.signal), compactJson(asked))],
    ['/openapi/v3', v3IndexEndpoint(v3)],
  ]);
  for (const [key, publication] of v3) endpoints.set(`/openapi/v3/${key}`, v3Endpoint(publication));
  return endpoints;
}
