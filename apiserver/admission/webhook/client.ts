import type { Agent, IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../../apis/meta/status.js';
import { createAgent } from '../../../client/agent.js';
import { MAX_TIMER_MS, withTimeout } from '../../../client/concurrency/deadline.js';
import { retryAfterOf } from '../../../client/headers.js';
import { readBytes, send } from '../../../client/http.js';
import type { WebhookSpec } from '../generic/types.js';
import type { Endpoint, EndpointResolver } from './endpoint.js';

/** A webhook gave no usable response. Its `failurePolicy` decides what follows. */
export class WebhookCallError extends Error {
  /** For the metrics. */
  readonly code: number;

  constructor(message: string, code = 503) {
    super(message);
    this.code = code;
  }
}

/** Room for a patch, in base64, that replaces the largest object that a request may carry. */
const MAX_REPLY_BYTES = 8 * 2 ** 20;
const DEFAULT_TIMEOUT_SECONDS = 10;
const IDLE_TIMEOUT_MS = 30_000;
/** As in client-go. */
const MAX_RETRIES = 10;
const MAX_AGENTS = 256;

/** Gives the body of a successful answer. Throws only `WebhookCallError`. */
export type PostReview = (spec: WebhookSpec, body: string, signal: AbortSignal) => Promise<string>;

/** Posts to webhooks over kept-alive connections. It follows no redirect, and sends no credentials. */
export function webhookClient(resolver: EndpointResolver): PostReview {
  // One agent for each CA bundle. The connections of one that is dropped time out.
  const agents = new LRUCache<string, Promise<Agent>>({
    max: MAX_AGENTS,
    memoMethod: (bundle) =>
      createAgent({ tls: { ca: Buffer.from(bundle, 'base64').toString() }, idleMs: IDLE_TIMEOUT_MS }),
  });
  return ({ clientConfig, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS }, body, signal) => {
    return withTimeout(signal, timeoutSeconds * 1000, async (limit) => {
      let call = '';
      try {
        const endpoint = await resolver.resolve(clientConfig);
        endpoint.url.search = `timeout=${timeoutSeconds}s`;
        call = `Post "${endpoint.url.href}": `;
        return await postWithRetries(endpoint, body, await agents.memo(clientConfig.caBundle ?? ''), limit);
      } catch (error) {
        const why = limit.aborted ? 'context deadline exceeded' : messageOf(error);
        const code = error instanceof WebhookCallError ? error.code : undefined;
        throw new WebhookCallError(`failed to call webhook: ${call}${why}`, code);
      }
    });
  };
}

/** As in client-go, a 429 or a 5xx is tried again if it says when. The waits count against the webhook's timeout. */
async function postWithRetries(endpoint: Endpoint, body: string, agent: Agent, signal: AbortSignal): Promise<string> {
  for (let retries = 0; ; retries++) {
    const response = await post(endpoint, body, agent, signal);
    const { statusCode = 0 } = response;
    if (statusCode >= 200 && statusCode <= 206) return (await readBytes(response, MAX_REPLY_BYTES)).toString();
    response.destroy();
    const seconds = statusCode === 429 || statusCode >= 500 ? retryAfterOf(response) : undefined;
    if (seconds === undefined || retries === MAX_RETRIES) {
      throw new WebhookCallError(`the webhook answered with status ${statusCode}`, statusCode);
    }
    await sleep(Math.min(seconds * 1000, MAX_TIMER_MS), undefined, { signal });
  }
}

function post(
  { url, externalName }: Endpoint,
  body: string,
  agent: Agent,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  return send(url, {
    agent,
    signal,
    ...(externalName && { hostname: externalName, servername: url.hostname }),
    method: 'POST',
    headers: {
      host: url.host,
      'user-agent': 'cozy-apiserver-admission',
      accept: 'application/json',
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(body),
    },
    body,
    // The webhook closed a kept-alive connection. Each resend discards one such connection, so this cannot loop.
    shouldResend: ({ code }) => code === 'ECONNRESET' || code === 'EPIPE',
  });
}
