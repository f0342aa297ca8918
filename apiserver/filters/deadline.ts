import { parseDuration, toMilliseconds } from '../../apis/meta/duration.js';
import { badRequest, messageOf, timeout } from '../../apis/meta/status.js';
import type { HttpContext } from '../request/context.js';
import type { Middleware } from '../request/middleware.js';
import type { RequestInfo } from '../request/request-info.js';
import { failRequest } from './errors.js';

/** Kubernetes' limit for a write of one object, which leaves room for an admission webhook's 30 s. */
const SINGLE_WRITE_MS = 34_000;
const SINGLE_WRITES = new Set(['create', 'update', 'patch', 'delete']);

/** At the deadline, answers 504 and stops the request's work, its calls to the host included. A watch has none. */
export function withDeadline(requestTimeoutMs: number): Middleware {
  return ({ context }, response, next) => {
    if (context.info.verb === 'watch') {
      // On a kept-alive connection, a watch that a shutdown ends would be reopened on the same replica.
      response.shouldKeepAlive = false;
    } else {
      const timer = setTimeout(expire, allowedMs(context.info, requestTimeoutMs), context);
      context.onClose(() => clearTimeout(timer));
    }
    next();
  };
}

/** How long the request may take. The `timeout` parameter can only shorten that. */
export function allowedMs({ verb, query, resource }: RequestInfo, requestTimeoutMs: number): number {
  const limit = resource && SINGLE_WRITES.has(verb) ? Math.min(SINGLE_WRITE_MS, requestTimeoutMs) : requestTimeoutMs;
  const text = query.get('timeout');
  if (!text) return limit;
  try {
    const asked = parseDuration(text);
    return asked > 0n ? Math.min(toMilliseconds(asked), limit) : limit;
  } catch (cause) {
    throw badRequest(`invalid timeout specified in the request URL: ${messageOf(cause)}`, { cause });
  }
}

function expire(context: HttpContext): void {
  const { request, response } = context;
  context.terminated = true;
  // The whole response has been written, and the client is too slow to read it.
  if (response.writableEnded) return void request.socket.destroy();
  if (!request.complete) response.shouldKeepAlive = false;
  // The endpoint may still write to the response after the 504 has ended it.
  response.on('error', () => {});
  const error = timeout('request did not complete within the allotted timeout');
  failRequest(context, error);
  context.abort(error);
}
