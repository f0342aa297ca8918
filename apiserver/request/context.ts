import { setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import type { StatusError } from '../../apis/meta/status.js';
import type { UserInfo, Verb } from '../../apis/meta/types.js';
import type { Budget, Release } from '../../client/budget.js';
import type { RequestContext } from '../../registry/generic/resource.js';
import { requirePermission, type Authorizer } from '../authorization/authorizer.js';
import type { RequestInfo } from './request-info.js';
import type { SlowClients } from './slow-clients.js';
import { Warnings } from './warnings.js';

export const SWITCHING_PROTOCOLS = 101;

/** Fewer bytes than this cost no more than the request's own connection, which its seat already accounts for. */
const UNCOUNTED_BYTES = 32 * 1024;

export interface MemoryLimits {
  buffers: Budget;
  slowClients: SlowClients;
}

/**
 * The state of one request, until its response has ended or its client has left. The filters fill it in, the endpoints
 * read it, and the registry sees it as a `RequestContext`.
 */
export class HttpContext implements RequestContext {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly method: string;
  /** As the client sent it. `withRequestInfo` normalizes `request.url`. */
  readonly rawUrl: string;
  readonly startedAt = performance.now();
  auditId = '';
  /** Has an empty path until the URL has been parsed. */
  info: RequestInfo;
  /** Has no name and no groups until the caller has been authenticated. */
  user: UserInfo = { username: '', groups: [] };
  /** The front proxy has passed the request on, and so has authorized it. */
  proxied = false;
  /** The authenticated caller, if `user` is impersonated. */
  impersonator?: UserInfo;
  /** Present if the client asks for a WebSocket: the bytes that followed its headers. */
  webSocketHead?: Buffer;
  annotations?: Map<string, string>;
  /** Why the request failed. */
  error?: StatusError;
  /** The server refused the request or cut it short, to protect itself. */
  terminated = false;
  closed = false;
  /** What `reserve` has taken. */
  reservedBytes = 0;
  /** Gives back the request's seat before it ends, as a watch does once it has started. */
  leaveSeat?: Release;

  readonly #authorizer: Authorizer;
  readonly #memory: MemoryLimits;
  readonly #controller = new AbortController();
  readonly #cleanups: (() => void)[] = [];
  #warnings?: Warnings;

  constructor(request: IncomingMessage, response: ServerResponse, authorizer: Authorizer, memory: MemoryLimits) {
    this.request = request;
    this.response = response;
    this.method = request.method ?? '';
    this.rawUrl = request.url ?? '';
    this.info = { path: '', query: new URLSearchParams(), verb: this.method.toLowerCase() };
    this.#authorizer = authorizer;
    this.#memory = memory;
    // Validating webhooks are called in parallel, and each call listens to the signal.
    setMaxListeners(0, this.signal);
    response.on('close', () => this.#close());
  }

  get namespace(): string {
    return this.info.resource?.namespace ?? '';
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The status code that the client got, or 499, as proxies log it, if the client left first. */
  get statusCode(): number {
    const { headersSent, statusCode } = this.response;
    return headersSent || statusCode === SWITCHING_PROTOCOLS ? statusCode : 499;
  }

  warn(text: string): void {
    if (this.response.headersSent) return;
    this.#warnings ??= new Warnings();
    this.#warnings.add(text);
    this.response.setHeader('Warning', this.#warnings.lines);
  }

  annotate(key: string, value: string): void {
    (this.annotations ??= new Map()).set(key, value);
  }

  authorize(verb: Verb, name: string): Promise<void> {
    const { group = '', version, plural = '' } = this.info.resource ?? {};
    const attributes = { verb, group, version, resource: plural, namespace: this.namespace, name };
    return requirePermission(this.#authorizer, this.user, attributes, this.signal);
  }

  async reserve(bytes: number, { wait } = { wait: true }): Promise<void> {
    if (bytes < UNCOUNTED_BYTES) return;
    const [{ buffers }, flow] = [this.#memory, flowOf(this.user)];
    this.onClose(wait ? await buffers.acquire(flow, bytes, this.signal) : buffers.acquireNow(flow, bytes));
    this.reservedBytes += bytes;
  }

  /** The response holds objects of the cache until the returned function is called. */
  holdObjects(): () => void {
    return this.#memory.slowClients.track(this.namespace, () => {
      this.terminated = true;
      this.request.socket.destroy();
    });
  }

  /** Stops the work on this request. If nothing has been sent yet, the client gets `reason`. */
  abort(reason: StatusError): void {
    this.#controller.abort(reason);
  }

  onClose(cleanup: () => void): void {
    if (this.closed) cleanup();
    else this.#cleanups.push(cleanup);
  }

  #close(): void {
    if (this.closed) return;
    this.closed = true;
    // A client that leaves may close thousands of watches at once.
    if (this.info.verb === 'watch') void takeTurn(flowOf(this.user)).then(() => this.#cleanUp());
    else this.#cleanUp();
  }

  #cleanUp(): void {
    // Aborting builds an exception with a stack, so skip it for a request whose work has already finished.
    if (!this.response.writableEnded || this.info.verb === 'watch') this.#controller.abort();
    for (const cleanup of this.#cleanups) cleanup();
  }
}
