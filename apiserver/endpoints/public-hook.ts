import type { Request, Response } from 'express';
import { decodeBody } from '../../apis/codec/body.js';
import { stringify, type Json } from '../../apis/meta/json.js';
import { tooLarge } from '../../apis/meta/status.js';
import { methodNotAllowed } from '../request/errors.js';

/** A JSON POST endpoint that is served with no authentication or authorization. Its path is never logged. */
export interface PublicHook {
  matches(path: string): boolean;
  handle(body: Json, signal: AbortSignal): Promise<Json>;
}

/** An AdmissionReview holds two objects of up to 3 MiB each. */
const MAX_BODY_BYTES = 7 * 1024 * 1024;

export async function serveHook(
  hook: PublicHook,
  request: Request,
  response: Response,
  signal: AbortSignal,
): Promise<void> {
  if (request.method !== 'POST') throw methodNotAllowed(`${request.method} is not allowed on this URL`);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    // The rest is read and dropped, since a caller who is still sending would not see the answer.
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) throw tooLarge(`limit is ${MAX_BODY_BYTES}`);
  const answer = await hook.handle(decodeBody(Buffer.concat(chunks), 'json').value, signal);
  response.setHeader('Content-Type', 'application/json');
  response.end(stringify(answer));
}
