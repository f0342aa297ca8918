import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { stringify, type JsonObject } from '../apis/meta/json.js';
import { LOOPBACK } from './ports.js';

export const MERGE_PATCH = 'application/merge-patch+json';
export const APPLY_PATCH = 'application/apply-patch+yaml';

export type TlsOptions = Pick<https.AgentOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

export interface Reply<T = JsonObject> {
  code: number;
  headers: IncomingHttpHeaders;
  /** The Warning headers, as they were sent. */
  warnings: string[];
  text: string;
  /** Undefined unless the response is JSON. Integers above 2^53 are rounded here, and exact in `text`. */
  body: T;
}

type Method = 'get' | 'post' | 'put' | 'patch' | 'delete';

/**
 * A plain client for an API server on loopback, which exposes the whole response and never retries.
 * A body that is a string or a Buffer is sent as it is; anything else as JSON.
 */
export class ApiClient {
  readonly port: number;
  readonly tls: TlsOptions;
  readonly headers: OutgoingHttpHeaders;
  readonly #agent: https.Agent;

  constructor(port: number, tls: TlsOptions, headers: OutgoingHttpHeaders = {}, agent?: https.Agent) {
    this.port = port;
    this.tls = tls;
    this.headers = headers;
    // Only an agent with a timeout obeys the server's Keep-Alive header, and drops an idle connection before it does.
    this.#agent = agent ?? new https.Agent({ keepAlive: true, timeout: 60_000, ...tls });
  }

  /** A client that shares these connections and sends more headers, such as `Impersonate-User`. */
  with(headers: OutgoingHttpHeaders): ApiClient {
    return new ApiClient(this.port, this.tls, { ...this.headers, ...headers }, this.#agent);
  }

  get<T = JsonObject>(path: string, headers?: OutgoingHttpHeaders): Promise<Reply<T>> {
    return this.send('GET', path, undefined, headers);
  }

  post<T = JsonObject>(path: string, body: unknown, headers?: OutgoingHttpHeaders): Promise<Reply<T>> {
    return this.send('POST', path, body, headers);
  }

  put<T = JsonObject>(path: string, body: unknown, headers?: OutgoingHttpHeaders): Promise<Reply<T>> {
    return this.send('PUT', path, body, headers);
  }

  patch<T = JsonObject>(
    path: string,
    body: unknown,
    type = MERGE_PATCH,
    headers?: OutgoingHttpHeaders,
  ): Promise<Reply<T>> {
    return this.send('PATCH', path, body, { 'content-type': type, ...headers });
  }

  delete<T = JsonObject>(path: string, body?: unknown, headers?: OutgoingHttpHeaders): Promise<Reply<T>> {
    return this.send('DELETE', path, body, headers);
  }

  /** The body of a request that has to succeed; any other answer throws. */
  async must<T = JsonObject, V extends Method = Method>(verb: V, ...args: Parameters<ApiClient[V]>): Promise<T> {
    const send = this[verb] as (...args: unknown[]) => Promise<Reply<T>>;
    const reply = await send.apply(this, args);
    if (reply.code >= 300) throw new Error(`${verb.toUpperCase()} ${args[0]}: ${reply.code} ${reasonOf(reply)}`);
    return reply.body;
  }

  async send<T = JsonObject>(
    method: string,
    path: string,
    body?: unknown,
    headers?: OutgoingHttpHeaders,
  ): Promise<Reply<T>> {
    const response = await this.open(method, path, body, headers);
    const text = (await buffer(response)).toString();
    const isJson = text !== '' && /json/.test(response.headers['content-type'] ?? '');
    return {
      code: response.statusCode ?? 0,
      headers: response.headers,
      warnings: response.headersDistinct.warning ?? [],
      text,
      body: (isJson ? JSON.parse(text) : undefined) as T,
    };
  }

  /** Sends a request, and returns the response with its body still unread. */
  open(method: string, path: string, body?: unknown, headers?: OutgoingHttpHeaders): Promise<IncomingMessage> {
    const payload = body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : stringify(body);
    const content =
      payload === undefined ? {} : { 'content-type': 'application/json', 'content-length': Buffer.byteLength(payload) };
    const options = { host: LOOPBACK, port: this.port, agent: this.#agent, method, path };
    return new Promise((resolve, reject) => {
      https
        .request({ ...options, headers: { ...content, ...this.headers, ...headers } }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  /** Ends its connections, open watches included. */
  close(): void {
    this.#agent.destroy();
  }
}

/** The message of a Status, or else the start of the answer. */
export function reasonOf({ body, text }: Reply<unknown>): string {
  return (body as { message?: string } | undefined)?.message ?? text.slice(0, 1000);
}
