import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { listen, LOOPBACK } from '../../controlplane/ports.js';

export interface ProxiedRequest {
  method: string;
  /** With the query. */
  url: string;
  path: string;
  query: URLSearchParams;
  watch: boolean;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A string matches part of the URL. `{}` matches every request. */
export type Match =
  | string
  | RegExp
  | { method?: string; path?: string | RegExp; watch?: boolean }
  | ((request: ProxiedRequest) => boolean);

export type Fault =
  /** Answers in the host's place: with a Status of that code, unless `body` is given. */
  | { code: number; reason?: string; message?: string; headers?: OutgoingHttpHeaders; body?: string | object }
  /** Runs first, and then forwards the request: for a delay, or for a rival write. */
  | { before: (request: ProxiedRequest) => unknown }
  /** Drops the connection, and forwards nothing. */
  | 'reset'
  /** Never answers, and forwards nothing. */
  | 'hang'
  /** Forwards the request and the answer's headers, and holds back its body until `resume()`. */
  | 'stall'
  /** Lets the host act on the request, and then drops the connection. */
  | 'lose-reply';

interface Exchange {
  request: ProxiedRequest;
  response: ServerResponse;
  upstream?: IncomingMessage;
  stalled?: boolean;
}

const REASONS: Record<number, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  409: 'Conflict',
  410: 'Expired',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
  504: 'Timeout',
};

/** Stands between a client and kube-apiserver, on loopback. It passes bearer tokens on, but no client certificates. */
export class FaultProxy {
  /** Every request so far, in order of arrival. */
  readonly requests: ProxiedRequest[] = [];
  port = 0;
  readonly #hostPort: number;
  readonly #agent: https.Agent;
  readonly #server: https.Server;
  readonly #rules = new Set<{ match: Match; fault: Fault; times: number; hits: number }>();
  readonly #open = new Set<Exchange>();

  static async start(plane: ControlPlane) {
    const proxy = new FaultProxy(plane);
    proxy.port = await listen(proxy.#server);
    return proxy;
  }

  private constructor({ pki, port }: ControlPlane) {
    this.#hostPort = port;
    this.#agent = new https.Agent({ keepAlive: true, ca: pki.ca.cert });
    this.#server = https.createServer({ cert: pki.serving.cert, key: pki.serving.key }, (incoming, response) => {
      this.#handle(incoming, response).catch(() => response.destroy());
    });
    // Closing an idle connection would be a fault that no test asked for.
    this.#server.keepAliveTimeout = 0;
  }

  get url() {
    return `https://${LOOPBACK}:${this.port}`;
  }

  /** Applies the fault to the next `times` matching requests. Of several rules that match, the oldest wins. */
  inject(match: Match, fault: Fault, times = Infinity) {
    const rule = { match, fault, times, hits: 0 };
    this.#rules.add(rule);
    return { hits: () => rule.hits, remove: () => void this.#rules.delete(rule) };
  }

  /** The recorded requests that match. */
  seen(match: Match) {
    return this.requests.filter((request) => matches(match, request));
  }

  /** The matching requests whose answer has not ended, such as watches. */
  pending(match: Match = {}) {
    return this.#exchanges(match).map(({ request }) => request);
  }

  /** Drops the connections of matching requests that are under way. */
  cut(match: Match = {}) {
    for (const { response } of this.#exchanges(match)) response.destroy();
  }

  /** Holds back the bodies of matching answers that are under way. */
  stall(match: Match = {}) {
    for (const exchange of this.#exchanges(match)) {
      exchange.stalled = true;
      exchange.upstream?.unpipe().pause();
    }
  }

  /** Delivers what was held back. */
  resume() {
    for (const exchange of [...this.#open].filter(({ stalled }) => stalled)) {
      exchange.stalled = false;
      exchange.upstream?.pipe(exchange.response);
    }
  }

  /** Removes every rule and resumes stalled answers. A request that hangs stays so, until `cut()`. */
  clear() {
    this.#rules.clear();
    this.resume();
  }

  stop() {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  #exchanges(match: Match) {
    return [...this.#open].filter(({ request }) => matches(match, request));
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse) {
    const body = await buffer(incoming);
    const exchange: Exchange = { request: describe(incoming, body), response };
    this.requests.push(exchange.request);
    this.#open.add(exchange);
    response.once('close', () => this.#open.delete(exchange));

    const fault = this.#faultFor(exchange.request);
    if (fault === 'hang') return;
    if (fault === 'reset') return void response.destroy();
    if (fault === 'stall') exchange.stalled = true;
    if (typeof fault === 'object') {
      if ('code' in fault) return answer(response, fault);
      await fault.before(exchange.request);
    }

    const upstream = await this.#forward(exchange.request, body);
    if (fault === 'lose-reply' || response.destroyed) {
      upstream.destroy();
      return void response.destroy();
    }
    exchange.upstream = upstream.on('error', () => response.destroy());
    response.once('close', () => upstream.destroy());
    response.writeHead(upstream.statusCode!, upstream.rawHeaders).flushHeaders();
    if (!exchange.stalled) upstream.pipe(response);
  }

  #faultFor(request: ProxiedRequest) {
    const rule = [...this.#rules].find(({ match, hits, times }) => hits < times && matches(match, request));
    if (rule) rule.hits++;
    return rule?.fault;
  }

  #forward({ method, url, headers }: ProxiedRequest, body: Buffer) {
    const options = { host: LOOPBACK, port: this.#hostPort, agent: this.#agent, method, path: url, headers };
    return new Promise<IncomingMessage>((resolve, reject) =>
      https.request(options, resolve).on('error', reject).end(body),
    );
  }
}

function describe({ method, url, headers }: IncomingMessage, body: Buffer): ProxiedRequest {
  const { pathname: path, searchParams: query } = new URL(url!, `https://${LOOPBACK}`);
  const watch = ['true', '1'].includes(query.get('watch') ?? '');
  return { method: method!, url: url!, path, query, watch, headers, body: body.toString() };
}

function matches(match: Match, request: ProxiedRequest): boolean {
  if (typeof match === 'function') return match(request);
  if (typeof match === 'string' || match instanceof RegExp) return contains(request.url, match);
  const { method = request.method, watch = request.watch, path = '' } = match;
  return method === request.method && watch === request.watch && contains(request.path, path);
}

function contains(text: string, part: string | RegExp) {
  return typeof part === 'string' ? text.includes(part) : part.test(text);
}

function answer(response: ServerResponse, fault: Extract<Fault, { code: number }>) {
  const { code, reason = REASONS[code], message = 'an injected fault', headers } = fault;
  const body = fault.body ?? { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message };
  response.writeHead(code, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}
