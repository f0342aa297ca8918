import { createHash } from 'node:crypto';
import { stringify } from '../../apis/meta/json.js';
import type { PublishedGroup } from '../../openapi/publish/documents.js';
import type { ApiGroup, Resource } from '../../registry/generic/resource.js';
import { writeResponse, type ResponseContent } from '../endpoints/respond.js';
import type { HttpContext } from '../request/context.js';

export interface EncodedDocument {
  json: Buffer;
  /** Depends on the content alone, so that all replicas give the same ETag. */
  hash: string;
}

export function encodeDocument(document: unknown): EncodedDocument {
  const json = Buffer.from(stringify(document));
  return { json, hash: createHash('sha512').update(json).digest('hex').toUpperCase() };
}

type Build = (...groups: PublishedGroup[]) => unknown;

/** Fails while any of its groups is loading: a document without one would say that its resources do not exist. */
export type CachedDocument = (signal: AbortSignal) => Promise<EncodedDocument>;

/** A discovery or OpenAPI document. It is built on first use, and again only after its groups' resources change. */
export function cachedDocument(groups: readonly ApiGroup[], build: Build): CachedDocument {
  let latest: { sources: (readonly Resource[])[]; document: EncodedDocument } | undefined;
  return async (signal) => {
    const sources = await Promise.all(groups.map((group) => group.resources(signal)));
    if (latest?.sources.every((source, i) => source === sources[i])) return latest.document;
    const published = groups.map(({ name, version }, i) => {
      return { name, version, resources: (sources[i] ?? []).map(({ info }) => info) };
    });
    latest = { sources, document: encodeDocument(build(...published)) };
    return latest.document;
  };
}

/** Sends the document with its ETag, or a 304 to a client that already has it. */
export async function writeWithETag(
  context: HttpContext,
  { json, hash }: EncodedDocument,
  format: Pick<ResponseContent, 'representation' | 'contentType'>,
): Promise<void> {
  const { request, response } = context;
  const tag = `"${hash}"`;
  response.setHeader('ETag', tag).setHeader('Vary', 'Accept');
  if (request.headers['if-none-match']?.includes(tag)) response.writeHead(304).end();
  else await writeResponse(context, { ...format, code: 200, payload: { json: [json] } });
}
