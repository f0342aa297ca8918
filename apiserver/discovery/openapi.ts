import type { Router } from 'express';
import { buildV2, buildV3, type DocumentNames } from '../../openapi/publish/documents.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { JSON_TYPE, negotiate, type Offer, type Representation } from '../endpoints/negotiation.js';
import type { HttpContext } from '../request/context.js';
import { readOnlyRouter, type Middleware } from '../request/middleware.js';
import { cachedDocument, encodeDocument, writeWithETag, type CachedDocument } from './cached-document.js';

const YEAR_MS = 365 * 24 * 60 * 60 * 1000;

/** JSON is enough: the aggregator makes the protobuf form of v2, and clients ask for v3 as JSON. */
const JSON_ONLY: Offer = { types: [JSON_TYPE], conversions: [] };

export function openApiRouter(groups: readonly ApiGroup[], names: DocumentNames): Router {
  const v2 = cachedDocument(groups, (...all) => buildV2(all, names));
  const v3 = new Map(
    groups.map((group) => [
      `apis/${group.name}/${group.version}`,
      cachedDocument([group], (published) => buildV3(published, names)),
    ]),
  );
  const routes: Record<string, Middleware> = {
    '/openapi/v2': async ({ context }) => writeWithETag(context, await v2(context.signal), compactJson(context)),
    '/openapi/v3': v3Index(v3),
  };
  for (const [key, document] of v3) routes[`/openapi/v3/${key}`] = v3Group(document);
  return readOnlyRouter(routes);
}

function v3Index(documents: ReadonlyMap<string, CachedDocument>): Middleware {
  return async ({ context }) => {
    const paths: Record<string, { serverRelativeURL: string }> = {};
    for (const [key, document] of documents) {
      const { hash } = await document(context.signal);
      paths[key] = { serverRelativeURL: `/openapi/v3/${key}?hash=${hash}` };
    }
    return writeWithETag(context, encodeDocument({ paths }), compactJson(context));
  };
}

/** A stale hash gets the current document. Kubernetes redirects, but the aggregator would turn that into a 502. */
function v3Group(cached: CachedDocument): Middleware {
  return async ({ context }, response) => {
    const format = compactJson(context);
    const document = await cached(context.signal);
    if (context.info.query.get('hash') === document.hash) {
      response.setHeader('Cache-Control', 'public, immutable');
      response.setHeader('Expires', new Date(Date.now() + YEAR_MS).toUTCString());
    }
    return writeWithETag(context, document, format);
  };
}

function compactJson(context: HttpContext): { representation: Representation } {
  return { representation: { ...negotiate(context, JSON_ONLY), pretty: false } };
}
