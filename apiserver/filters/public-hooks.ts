import { decodeBody } from '../../apis/codec/body.js';
import { stringify, type Json } from '../../apis/meta/json.js';
import { readBody } from '../endpoints/request-body.js';
import type { HttpContext } from '../request/context.js';
import { methodNotAllowed } from '../request/errors.js';
import type { Middleware } from '../request/middleware.js';
import type { Limits } from './limits.js';

/** A JSON POST endpoint that is served with no authentication or authorization. Its path is never logged. */
export interface PublicHook {
  matches(path: string): boolean;
  handle(body: Json, signal: AbortSignal): Promise<Json>;
}

/** An AdmissionReview holds two objects of up to 3 MiB each. */
const MAX_REVIEW_BYTES = 7 * 1024 * 1024;

async function serveHook(hook: PublicHook, context: HttpContext): Promise<void> {
  const { method, response, signal } = context;
  if (method !== 'POST') throw methodNotAllowed(method);
  const { value } = decodeBody(await readBody(context, MAX_REVIEW_BYTES), 'json');
  const answer = await hook.handle(value, signal);
  response.setHeader('Content-Type', 'application/json').end(stringify(answer));
}

/** Serves the hooks that anybody may call. Their requests never reach the later filters. */
export function withPublicHooks(hooks: readonly PublicHook[], limits: Limits): Middleware {
  return async ({ context }, _response, next) => {
    const hook = !context.info.resource && hooks.find((one) => one.matches(context.info.path));
    if (!hook) return next();
    await limits.admitHook(context);
    return serveHook(hook, context);
  };
}
