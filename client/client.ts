import type { Agent, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { parseJson } from '../apis/codec/json-codec.js';
import { stringify, type Json } from '../apis/meta/json.js';
import { messageOf } from '../apis/meta/status.js';
import { createAgent } from './agent.js';
import type { Credentials } from './credentials.js';
import { HostError, HostUnreachable } from './errors.js';
import { retryAfterOf, warningsOf } from './headers.js';
import { NoResponse, readBytes, send } from './http.js';
import type { TlsIdentity } from './server-trust.js';

export type Query = Record<string, string | number | boolean | undefined>;

export interface HostRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Already escaped. */
  path: string;
  query?: Query;
  body?: unknown;
  headers?: OutgoingHttpHeaders;
  signal: AbortSignal;
  /** The ID under which the cluster's audit log records the request. Without it, the cluster makes one. */
  auditId?: string;
  /** Safe to send again if a kept-alive connection turns out to be dead. By default, only a GET is. */
  repeatable?: boolean;
  /** Reads a successful answer, in place of the JSON parser. */
  decode?: (json: Buffer) => unknown;
  /** Gets the text of each `Warning` header, also of a refusal. */
  onWarning?: (text: string) => void;
}

/** Go's servers close an idle connection after 90 s. We close ours first, so that no write is sent on a dying one. */
const IDLE_TIMEOUT_MS = 60_000;
const MAX_DEAD_CONNECTIONS = 3;

/** Sends requests to the host cluster's kube-apiserver, over kept-alive connections. Throws only `HostFailure`. */
export class HostClient {
  readonly credentials: Credentials;
  readonly #headers: OutgoingHttpHeaders;
  readonly #denialListeners: ((error: HostError) => void)[] = [];
  #pool?: { agent: Promise<Agent>; tls: TlsIdentity };

  /** `headers` go with every request, such as `Impersonate-User`. */
  constructor(credentials: Credentials, headers: OutgoingHttpHeaders = {}) {
    this.credentials = credentials;
    this.#headers = { 'user-agent': 'cozy-apiserver', accept: 'application/json', ...headers };
  }

  /** Calls the listener whenever the host refuses the server's own account, with a 401 or an RBAC 403. */
  onAccessDenied(listener: (error: HostError) => void): void {
    this.#denialListeners.push(listener);
  }

  /** The decoded body of a successful answer. */
  async request<T = Json>(request: HostRequest): Promise<T> {
    const body = await readJson(request, await this.open(request), request.decode);
    if (body === undefined) throw new HostUnreachable(describe(request), 'the answer is not JSON', true);
    return body as T;
  }

  /** A successful answer whose body is still to be read, such as a watch. */
  async open(request: HostRequest): Promise<IncomingMessage> {
    const response = await this.#send(request);
    const code = response.statusCode ?? 0;
    if (request.onWarning) for (const text of warningsOf(response)) request.onWarning(text);
    if (code >= 200 && code < 300) return response;
    const body = (await readJson(request, response)) as Json;
    const error = new HostError(describe(request), code, body, retryAfterOf(response));
    if (error.isAccessDenied) for (const listener of this.#denialListeners) listener(error);
    throw error;
  }

  close(): void {
    this.#pool?.agent.then((agent) => agent.destroy()).catch(() => {});
  }

  async #send(request: HostRequest): Promise<IncomingMessage> {
    const { method = 'GET', signal, repeatable = method === 'GET' } = request;
    const { server } = this.credentials;
    const { agent, headers } = await this.#agentAndHeaders().catch((cause: unknown) => {
      throw new HostUnreachable(describe(request), `cannot load credentials: ${messageOf(cause)}`, false, { cause });
    });
    if (signal.aborted) throw new HostUnreachable(describe(request), 'no time was left to ask', false);
    const body = request.body === undefined ? undefined : Buffer.from(stringify(request.body));
    const content = body && { 'content-type': 'application/json', 'content-length': body.length };
    const audit = request.auditId ? { 'audit-id': request.auditId } : undefined;
    try {
      return await send(server, {
        method,
        path: server.pathname.replace(/\/$/, '') + request.path + encodeQuery(request.query),
        headers: { ...this.#headers, ...headers, ...content, ...audit, ...request.headers },
        body,
        agent,
        signal,
        shouldResend: (_, resends) => repeatable && resends < MAX_DEAD_CONNECTIONS,
      });
    } catch (error) {
      throw error instanceof NoResponse ? unreachable(request, error, error.sent) : error;
    }
  }

  async #agentAndHeaders(): Promise<{ agent: Agent; headers: OutgoingHttpHeaders }> {
    const { server, proxy } = this.credentials;
    const { tls, headers } = await this.credentials.current();
    // The old agent is not destroyed: its watches go on, and its idle connections time out.
    if (!this.#pool || !isDeepStrictEqual(this.#pool.tls, tls)) {
      const settings = { tls: server.protocol === 'https:' ? tls : undefined, proxy, idleMs: IDLE_TIMEOUT_MS };
      this.#pool = { tls, agent: createAgent(settings) };
    }
    this.#pool.tls = tls;
    return { agent: await this.#pool.agent, headers };
  }
}

function describe({ method = 'GET', path }: HostRequest): string {
  return `${method} ${path}`;
}

function unreachable(request: HostRequest, cause: unknown, sent: boolean): HostUnreachable {
  const why = request.signal.aborted
    ? 'the cluster did not answer in time'
    : `no answer from the cluster (${messageOf(cause)})`;
  return new HostUnreachable(describe(request), why, sent, { cause });
}

function encodeQuery(query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== '') parameters.set(name, String(value));
  }
  return parameters.size ? `?${parameters.toString()}` : '';
}

async function readJson(
  request: HostRequest,
  response: IncomingMessage,
  decode = (json: Buffer): unknown => parseJson(json.toString()),
): Promise<unknown> {
  const json = await readBytes(response).catch((cause: unknown) => {
    throw unreachable(request, cause, true);
  });
  try {
    return decode(json);
  } catch {
    // The parser's message would quote the body.
    return undefined;
  }
}
