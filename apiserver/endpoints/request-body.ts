import type { IncomingMessage } from 'node:http';
import { parse as parseContentType } from 'content-type';
import type { EncodedBody } from '../../apis/codec/body.js';
import { show } from '../../apis/meta/field-errors.js';
import type { PatchType } from '../../apis/meta/options.js';
import { badRequest, tooLarge, unsupportedMediaType, type StatusError } from '../../apis/meta/status.js';
import type { HttpContext } from '../request/context.js';
import { JSON_TYPE, YAML_TYPE } from './negotiation.js';

export const MAX_BODY_BYTES = 3 * 1024 * 1024;

/** A client that is still sending often sees a reset instead of the 413, so it gets this long to finish. */
const DISCARD_MS = 2000;

const OBJECT_FORMATS = new Map<string, 'json' | 'yaml'>([
  [JSON_TYPE, 'json'],
  [YAML_TYPE, 'yaml'],
]);

const PATCH_TYPES = new Map<string, PatchType>([
  ['application/json-patch+json', 'json'],
  ['application/merge-patch+json', 'merge'],
  ['application/strategic-merge-patch+json', 'strategic'],
  ['application/apply-patch+yaml', 'apply'],
]);

/** Reads the whole body, once the caller's share of buffers has room for it. */
export async function readBody(context: HttpContext, limit = MAX_BODY_BYTES): Promise<Buffer> {
  const { 'content-length': length = 0, 'transfer-encoding': chunked } = context.request.headers;
  await context.reserve(chunked ? limit : Math.min(Number(length), limit));
  return readUpTo(context.request, limit);
}

function readUpTo(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let discarding: NodeJS.Timeout | undefined;
    const fail = (error: StatusError): void => {
      clearTimeout(discarding);
      reject(error);
    };
    const refuse = (): void => fail(tooLarge(`limit is ${limit}`));
    const cutShort = (): void => fail(badRequest('the connection closed before the end of the request body'));

    if (request.destroyed) return cutShort();
    if (Number(request.headers['content-length']) > limit) discarding = setTimeout(refuse, DISCARD_MS);
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > limit) discarding ??= setTimeout(refuse, DISCARD_MS);
      if (!discarding) chunks.push(chunk);
    });
    // The listeners live as long as the request, so the chunks are taken away from them.
    request.on('end', () => (discarding ? refuse() : resolve(Buffer.concat(chunks.splice(0), size))));
    request.on('close', () => request.readableEnded || cutShort());
  });
}

function byContentType<T>(request: IncomingMessage, supported: ReadonlyMap<string, T>): T {
  const found = supported.get(parseContentType(request.headers['content-type'] || JSON_TYPE).type);
  if (found !== undefined) return found;
  const accepted = [...supported.keys()].join(', ');
  throw unsupportedMediaType(
    `the body of the request was in an unknown format - accepted media types include: ${accepted}`,
  );
}

function bodyOf({ headers }: IncomingMessage, bytes: Buffer, format: 'json' | 'yaml'): EncodedBody {
  const coding = headers['content-encoding'] ?? '';
  if (/gzip|deflate|compress|br|zstd/i.test(coding)) {
    throw badRequest(`the request body has Content-Encoding ${show(coding)}; send it uncompressed`);
  }
  return { bytes, format, charset: parseContentType(headers['content-type'] ?? '').parameters['charset'] };
}

export function objectBody(request: IncomingMessage, bytes: Buffer): EncodedBody {
  return bodyOf(request, bytes, byContentType(request, OBJECT_FORMATS));
}

export function patchTypeOf(request: IncomingMessage): PatchType {
  return byContentType(request, PATCH_TYPES);
}

export function patchBody(request: IncomingMessage, bytes: Buffer, type: PatchType): EncodedBody {
  return bodyOf(request, bytes, type === 'apply' ? 'yaml' : 'json');
}
