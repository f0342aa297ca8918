import https from 'node:https';
import { messageOf } from '../../../apis/meta/status.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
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

/** Gives the body of a successful answer. Throws only `WebhookCallError`. */
export type PostReview = (spec: WebhookSpec, body: string, signal: AbortSignal) => Promise<string>;

/** Posts to webhooks over kept-alive connections. It follows no redirect, and sends no credentials. */
export function webhookClient(resolver: EndpointResolver): PostReview {
  // One agent is safe for all webhooks: it pools connections by host, server name and CA bundle.
  const agent = new https.Agent({ keepAlive: true, noDelay: true, timeout: IDLE_TIMEOUT_MS });
  return ({ clientConfig, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS }, body, signal) => {
    const ca = clientConfig.caBundle ? Buffer.from(clientConfig.caBundle, 'base64').toString() : undefined;
    return withTimeout(signal, timeoutSeconds * 1000, async (limit) => {
      let call = '';
      try {
        const endpoint = await resolver.resolve(clientConfig);
        endpoint.url.search = `timeout=${timeoutSeconds}s`;
        call = `Post "${endpoint.url.href}": `;
        return await post(endpoint, body, { agent, ca, signal: limit });
      } catch (error) {
        const why = limit.aborted ? 'context deadline exceeded' : messageOf(error);
        const code = error instanceof WebhookCallError ? error.code : undefined;
        throw new WebhookCallError(`failed to call webhook: ${call}${why}`, code);
      }
    });
  };
}

async function post({ url, externalName }: Endpoint, body: string, options: https.RequestOptions): Promise<string> {
  const response = await send(url, {
    ...options,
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
  const { statusCode = 0 } = response;
  if (statusCode >= 200 && statusCode <= 206) return (await readBytes(response, MAX_REPLY_BYTES)).toString();
  response.destroy();
  throw new WebhookCallError(`the webhook answered with status ${statusCode}`, statusCode);
}
