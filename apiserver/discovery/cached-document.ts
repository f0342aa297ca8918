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

/** A discovery or OpenAPI document. It is built on first use, and again only after its groups' resources change. */
export class CachedDocument {
  readonly #groups: readonly ApiGroup[];
  readonly #build: (groups: PublishedGroup[]) => unknown;
  #latest?: { sources: (readonly Resource[])[]; document: EncodedDocument };

  constructor(groups: readonly ApiGroup[], build: (groups: PublishedGroup[]) => unknown) {
    this.#groups = groups;
    this.#build = build;
  }

  static of(group: ApiGroup, build: (group: PublishedGroup) => unknown): CachedDocument {
    return new CachedDocument([group], ([published]) => build(published as PublishedGroup));
  }

  /** Fails while any group is loading: a document without it would say that its resources do not exist. */
  async current(signal: AbortSignal): Promise<EncodedDocument> {
    const sources = await Promise.all(this.#groups.map((group) => group.resources(signal)));
    if (this.#latest?.sources.every((source, i) => source === sources[i])) return this.#latest.document;
    const published = this.#groups.map(({ name, version }, i) => {
      return { name, version, resources: (sources[i] ?? []).map(({ info }) => info) };
    });
    const document = encodeDocument(this.#build(published));
    this.#latest = { sources, document };
    return document;
  }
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
  else await writeResponse(context, { ...format, code: 200, payload: [json] });
}
