import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { constants, createGzip } from 'node:zlib';
import type { StatusError } from '../../apis/meta/status.js';
import { parseAccept } from './media-type.js';
import { negotiateError, type Representation } from './negotiation.js';
import { encode, fragmentsOf, PIECE_BYTES, sharedGzip, type Payload } from './payload.js';

export const SWITCHING_PROTOCOLS = 101;

const GZIP_OPTIONS = { level: constants.Z_BEST_SPEED, chunkSize: PIECE_BYTES / 2 };

export interface Answer {
  code: number;
  representation: Representation;
  payload: Payload;
  /** Where it must say more than the representation's type. */
  contentType?: string;
}

/**
 * The aggregator asks for gzip even when its own client did not, and then inflates the answer at once, which takes
 * longer than sending it plain. Go writes that header last, after the sorted ones that it forwards.
 */
function askedByProxyAlone({ rawHeaders }: IncomingMessage): boolean {
  return rawHeaders.at(-2) === 'Accept-Encoding' && rawHeaders.at(-4)?.startsWith('X-') === true;
}

function wantsGzip(request: IncomingMessage): boolean {
  const codings = parseAccept(request.headers['accept-encoding']);
  return codings.some(({ type }) => type === 'gzip') && !askedByProxyAlone(request);
}

/** Lets other requests run between the pieces, however fast the caller reads. */
async function* paced(first: Buffer, rest: Iterable<Buffer>): AsyncGenerator<Buffer> {
  yield first;
  for (const piece of rest) {
    yield piece;
    await nextTurn();
  }
}

async function sendLarge(
  response: ServerResponse,
  answer: Answer,
  pieces: AsyncIterable<Buffer>,
  signal: AbortSignal,
): Promise<void> {
  response.appendHeader('Vary', 'Accept-Encoding');
  try {
    if (wantsGzip(response.req)) {
      response.setHeader('Content-Encoding', 'gzip');
      const shared = sharedGzip(answer.payload, answer.representation);
      if (shared) await pipeline(shared, response, { signal });
      else await pipeline(pieces, createGzip(GZIP_OPTIONS), response, { signal });
    } else {
      await pipeline(pieces, response, { signal });
    }
  } catch (error) {
    // A caller that leaves, or is too slow for the deadline, has lost its connection. That is no fault of ours.
    const callerLeft = (error as NodeJS.ErrnoException).code === 'ERR_STREAM_PREMATURE_CLOSE';
    if (!signal.aborted && !callerLeft) throw error;
  }
}

/** Sends a small answer in one write, and a large one in pieces, as fast as the caller reads. */
export async function send(response: ServerResponse, answer: Answer, signal: AbortSignal): Promise<void> {
  // The deadline may have been answered already.
  if (response.headersSent) return;
  const pieces = encode(answer.payload, answer.representation);
  const first = pieces.next().value as Buffer;
  response.statusCode = answer.code;
  response.setHeader('Content-Type', answer.contentType ?? answer.representation.type);
  if (first.length > PIECE_BYTES) return sendLarge(response, answer, paced(first, pieces), signal);
  response.setHeader('Content-Length', first.length).end(first);
}

/** Once an answer has begun, all that an error can do is to keep it from looking complete. */
export function writeError(request: IncomingMessage, response: ServerResponse, error: StatusError): void {
  if (response.writableEnded || response.statusCode === SWITCHING_PROTOCOLS) return;
  if (response.headersSent) return void response.destroy();
  const representation = negotiateError(request);
  const body = Buffer.concat([...encode(fragmentsOf(error.toStatus()), representation)]);
  const retryAfter = error.details?.retryAfterSeconds;
  if (retryAfter) response.setHeader('Retry-After', retryAfter);
  response.removeHeader('Content-Encoding');
  response.statusCode = error.code;
  response.setHeader('Content-Type', representation.type).setHeader('Content-Length', body.length).end(body);
}
