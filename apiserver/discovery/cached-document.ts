import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { stringify } from '../../apis/meta/json.js';
import type { PublishedGroup } from '../../openapi/documents.js';
import type { ApiGroup, Resource } from '../../registry/generic/resource.js';
import { send, type Answer } from '../endpoints/respond.js';

export interface DocumentRequest {
  request: IncomingMessage;
  response: ServerResponse;
  query: URLSearchParams;
  signal: AbortSignal;
}

export type Endpoint = (asked: DocumentRequest) => Promise<void>;

export interface Edition {
  json: Buffer;
  /** Of the content alone, so that all replicas agree. */
  hash: string;
}

export function editionOf(document: unknown): Edition {
  const json = Buffer.from(stringify(document));
  return { json, hash: createHash('sha512').update(json).digest('hex').toUpperCase() };
}

/** A document about some groups. It is built when it is first asked for, and again only once their resources change. */
export class Publication {
  readonly #groups: readonly ApiGroup[];
  readonly #build: (groups: PublishedGroup[]) => unknown;
  #latest?: { sources: (readonly Resource[])[]; edition: Edition };

  constructor(groups: readonly ApiGroup[], build: (groups: PublishedGroup[]) => unknown) {
    this.#groups = groups;
    this.#build = build;
  }

  static of(group: ApiGroup, build: (group: PublishedGroup) => unknown): Publication {
    return new Publication([group], ([published]) => build(published as PublishedGroup));
  }

  /** Fails while any group is loading: a document without it would say that its resources do not exist. */
  async current(signal: AbortSignal): Promise<Edition> {
    const sources = await Promise.all(this.#groups.map((group) => group.resources(signal)));
    if (this.#latest?.sources.every((source, i) => source === sources[i])) return this.#latest.edition;
    const published = this.#groups.map(({ name, version }, i) => {
      return { name, version, resources: (sources[i] ?? []).map(({ info }) => info) };
    });
    const edition = editionOf(this.#build(published));
    this.#latest = { sources, edition };
    return edition;
  }
}

/** Sends an edition under its ETag, or a 304 to a caller that has it. */
export async function sendEdition(
  { request, response, signal }: DocumentRequest,
  { json, hash }: Edition,
  form: Pick<Answer, 'representation' | 'contentType'>,
): Promise<void> {
  const tag = `"${hash}"`;
  response.setHeader('ETag', tag).setHeader('Vary', 'Accept');
  if (request.headers['if-none-match']?.includes(tag)) response.writeHead(304).end();
  else await send(response, { ...form, code: 200, payload: [json] }, signal);
}
