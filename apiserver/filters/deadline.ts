import { parseDuration, toMilliseconds } from '../../apis/meta/duration.js';
import { badRequest, messageOf, timeout } from '../../apis/meta/status.js';
import type { Call } from '../request/context.js';
import type { RequestInfo } from '../request/exchange.js';
import { fail } from './errors.js';

/** Kubernetes' limit, which leaves room for an admission webhook's 30 s. */
const SINGLE_WRITE_MS = 34_000;
const SINGLE_WRITES = new Set(['create', 'update', 'patch', 'delete']);

/** How long the request may take. A caller can only shorten that. */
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

/** At the deadline, answers 504 and stops the request's work, its calls to the host included. */
export function startDeadline(call: Call, ms: number): void {
  const timer = setTimeout(() => {
    const { request, response } = call;
    const error = timeout('request did not complete within the allotted timeout');
    call.terminated = true;
    // The answer is ready, and its reader is too slow.
    if (response.writableEnded) return void request.socket.destroy();
    if (!request.complete) response.shouldKeepAlive = false;
    // The route may still try to write.
    response.on('error', () => {});
    fail(call, error);
    call.abort(error);
  }, ms);
  call.onClose(() => clearTimeout(timer));
}
