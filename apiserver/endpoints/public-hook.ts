import { decodeBody } from '../../apis/codec/body.js';
import { stringify, type Json } from '../../apis/meta/json.js';
import type { HttpContext } from '../request/context.js';
import { methodNotAllowed } from '../request/errors.js';
import { readBody } from './request-body.js';

/** A JSON POST endpoint that is served with no authentication or authorization. Its path is never logged. */
export interface PublicHook {
  matches(path: string): boolean;
  handle(body: Json, signal: AbortSignal): Promise<Json>;
}

/** An AdmissionReview holds two objects of up to 3 MiB each. */
const MAX_REVIEW_BYTES = 7 * 1024 * 1024;

export async function serveHook(hook: PublicHook, { method, request, response, signal }: HttpContext): Promise<void> {
  if (method !== 'POST') throw methodNotAllowed(method);
  const { value } = decodeBody(await readBody(request, MAX_REVIEW_BYTES), 'json');
  const answer = await hook.handle(value, signal);
  response.setHeader('Content-Type', 'application/json').end(stringify(answer));
}
