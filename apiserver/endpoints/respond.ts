import { pipeline } from 'node:stream/promises';
import { constants, createGzip } from 'node:zlib';
import { flowOf, type Flow } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import type { StatusError } from '../../apis/meta/status.js';
import { SWITCHING_PROTOCOLS, type HttpContext } from '../request/context.js';
import { wantsGzip } from './compression.js';
import { negotiateError, type Representation } from './negotiation.js';
import { cachedGzip, CHUNK_BYTES, encode, payloadOf, type Payload } from './payload.js';

const GZIP_OPTIONS = { level: constants.Z_BEST_SPEED, chunkSize: CHUNK_BYTES / 2 };

/** What a long answer holds at once: its chunks in each stage of encoding, and the state of gzip and of TLS. */
const STREAM_BYTES = 2 ** 20;

export interface ResponseContent {
  code: number;
  representation: Representation;
  payload: Payload;
  /** Replaces `representation.type`, for a Content-Type that needs parameters. */
  contentType?: string;
}

/** Sends a small response in one write, and a large one in chunks, as fast as the client reads. */
export async function writeResponse(context: HttpContext, content: ResponseContent): Promise<void> {
  const { response } = context;
  // The deadline may have sent a 504 already.
  if (response.headersSent) return;
  const chunks = encode(content.payload, content.representation);
  const first = chunks.next().value as Buffer;
  const isLong = first.length > CHUNK_BYTES;
  if (isLong) context.onClose(context.holdObjects());
  // A write that has been stored must not end in a 429, and a read that holds a share could wait for itself.
  if (isLong && context.info.verb === 'list' && context.reservedBytes < STREAM_BYTES)
    await context.reserve(STREAM_BYTES);
  response.statusCode = content.code;
  response.setHeader('Content-Type', content.contentType ?? content.representation.type);
  if (isLong) await writeChunks(context, content, paced(first, chunks, flowOf(context.user)));
  else response.setHeader('Content-Length', first.length).end(first);
}

/** Lets other requests run between the chunks, however fast the client reads. */
async function* paced(first: Buffer, rest: Iterable<Buffer>, flow: Flow): AsyncGenerator<Buffer> {
  yield first;
  await takeTurn(flow);
  for (const chunk of rest) {
    yield chunk;
    await takeTurn(flow);
  }
}

async function writeChunks(
  { request, response, signal, user }: HttpContext,
  { payload, representation }: ResponseContent,
  chunks: AsyncIterable<Buffer>,
): Promise<void> {
  response.appendHeader('Vary', 'Accept-Encoding');
  try {
    if (!wantsGzip(request)) return await pipeline(chunks, response, { signal });
    response.setHeader('Content-Encoding', 'gzip');
    const cached = cachedGzip(payload, representation, flowOf(user));
    if (cached) await pipeline(cached, response, { signal });
    else await pipeline(chunks, createGzip(GZIP_OPTIONS), response, { signal });
  } catch (error) {
    // A client that leaves, or is too slow for the deadline, is not an error of the server.
    const clientLeft = (error as NodeJS.ErrnoException).code === 'ERR_STREAM_PREMATURE_CLOSE';
    if (!signal.aborted && !clientLeft) throw error;
  }
}

/** Sends the error's Status. If the response has begun, closes the connection so that it does not look complete. */
export function writeError(context: HttpContext, error: StatusError): void {
  const { response } = context;
  if (response.writableEnded || response.statusCode === SWITCHING_PROTOCOLS) return;
  if (response.headersSent) return void response.destroy();
  const representation = negotiateError(context);
  const body = Buffer.concat([...encode(payloadOf(error.toStatus()), representation)]);
  const retryAfter = error.details?.retryAfterSeconds;
  if (retryAfter) response.setHeader('Retry-After', retryAfter);
  response.removeHeader('Content-Encoding');
  response.statusCode = error.code;
  response.setHeader('Content-Type', representation.type).setHeader('Content-Length', body.length).end(body);
}
