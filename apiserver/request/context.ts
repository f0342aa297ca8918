import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Request, Response } from 'express';
import type { StatusError } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import { SWITCHING_PROTOCOLS } from '../endpoints/respond.js';
import type { RequestInfo } from './exchange.js';
import { Warnings } from './warnings.js';

const AUDIT_ID = /^[ -~]{1,128}$/;

/** One request, from its first header until its answer has gone or its caller has left. */
export class Call {
  readonly request: Request;
  readonly response: Response;
  readonly auditId: string;
  readonly startedAt = performance.now();
  /** Each is set once a filter has worked it out. */
  info?: RequestInfo;
  user?: UserInfo;
  impersonator?: UserInfo;
  annotations?: Map<string, string>;
  /** Why the request failed. */
  error?: StatusError;
  /** The server turned the request away or cut it short, to protect itself. */
  terminated = false;
  closed = false;

  readonly #controller = new AbortController();
  readonly #cleanups: (() => void)[] = [];
  readonly #bytesBefore: number;
  #warnings?: Warnings;

  constructor(request: Request, response: Response) {
    this.request = request;
    this.response = response;
    this.#bytesBefore = request.socket.bytesWritten;
    const given = request.headers['audit-id'];
    this.auditId = typeof given === 'string' && AUDIT_ID.test(given) ? given : randomUUID();
    // A deletecollection has many calls to the host under way at once.
    setMaxListeners(0, this.signal);
    response.locals['call'] = this;
    response.setHeader('Audit-Id', this.auditId);
    response.setHeader('Cache-Control', 'no-cache, private');
    response.on('close', () => this.#close());
  }

  static of(response: Response): Call {
    return response.locals['call'] as Call;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get bytesSent(): number {
    return this.request.socket.bytesWritten - this.#bytesBefore;
  }

  /** The status code that the caller got: 499, as proxies log it, if the caller left first. */
  get code(): number {
    const { headersSent, statusCode } = this.response;
    return headersSent || statusCode === SWITCHING_PROTOCOLS ? statusCode : 499;
  }

  /** Stops the work on this request. If nothing has been sent yet, the reason is the answer. */
  abort(reason: StatusError): void {
    this.#controller.abort(reason);
  }

  onClose(cleanup: () => void): void {
    if (this.closed) cleanup();
    else this.#cleanups.push(cleanup);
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

  #close(): void {
    if (this.closed) return;
    this.closed = true;
    // Aborting builds an exception, which is too dear for a request whose work is over anyway.
    if (!this.response.writableEnded || this.info?.verb === 'watch') this.#controller.abort();
    for (const cleanup of this.#cleanups) cleanup();
  }
}
