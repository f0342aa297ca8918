import { constants } from 'node:crypto';
import { once } from 'node:events';
import { ServerResponse, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { SecureContextOptions } from 'node:tls';
import { messageOf, unavailable } from '../../apis/meta/status.js';
import { poll } from '../../client/concurrency/poll.js';
import type { ServingCertificate } from './certificate.js';

export type Handler = (request: IncomingMessage, response: ServerResponse) => void;

export interface ListenerOptions extends Pick<SecureContextOptions, 'minVersion' | 'ciphers'> {
  requestTimeoutMs: number;
}

/** How long an early request waits for the server to load. The aggregator's own probes give up after 5 s. */
export const STARTUP_WAIT_MS = 4000;
/** Longer than Go's 90 s, so the client closes an idle connection. If we did, a request could be on its way. */
const KEEP_ALIVE_MS = 120_000;
const HANDSHAKE_TIMEOUT_MS = 10_000;
const HEADERS_TIMEOUT_MS = 30_000;
const MAX_HEADER_BYTES = 1024 * 1024;
const MAX_PIPELINED = 32;
/** At shutdown, how long an idle connection may still bring one last request. */
const LINGER_MS = 1000;
const MAX_DRAIN_MS = 60_000;

/** The HTTPS port and its graceful shutdown. It imports little, so that the port is bound before the rest loads. */
export class Listener {
  readonly #server: https.Server;
  readonly #connections = new Set<Socket>();
  readonly #lateConnections = new WeakSet<Socket>();
  readonly #pipelined = new WeakMap<Socket, Set<ServerResponse>>();
  readonly #upgrades = new WeakMap<IncomingMessage, Buffer>();
  readonly #open = new Set<ServerResponse>();
  readonly #early = new Map<ServerResponse, NodeJS.Timeout>();
  #handler?: Handler;
  #phase: 'serving' | 'winding down' | 'draining' = 'serving';

  constructor(certificate: ServingCertificate, { requestTimeoutMs, ...tls }: ListenerOptions) {
    const secureContext = (): SecureContextOptions => ({
      ...tls,
      ...certificate.pair,
      ca: [],
      // A resumed session has forgotten the peer's intermediates, and a renegotiated one could change its certificate.
      secureOptions: constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION,
    });
    this.#server = https.createServer({
      ...secureContext(),
      // The authenticator verifies certificates, against each CA separately.
      requestCert: true,
      rejectUnauthorized: false,
      handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
      headersTimeout: Math.min(HEADERS_TIMEOUT_MS, Math.ceil(requestTimeoutMs)),
      // Later than the deadline filter's 504. This only disconnects a client that is still sending its body after that.
      requestTimeout: Math.ceil(requestTimeoutMs) + 5000,
      connectionsCheckingInterval: 1000,
      keepAliveTimeout: KEEP_ALIVE_MS,
      maxHeaderSize: MAX_HEADER_BYTES,
      noDelay: true,
      // TCP keep-alive ends the watches of clients that vanished without closing the connection.
      keepAlive: true,
      keepAliveInitialDelay: 30_000,
    });
    // By default Node drops header lines past a count in silence, and each group of a user is one line.
    this.#server.maxHeadersCount = 0;
    this.#server.on('secureConnection', (socket) => this.#onConnection(socket));
    this.#server.on('request', (request, response) => this.#onRequest(request, response));
    this.#server.on('upgrade', (request, _, head) => this.#onUpgrade(request, head));
    certificate.onChange(() => this.#server.setSecureContext(secureContext()));
  }

  async listen(address: string, port: number): Promise<void> {
    // As in Go, the unspecified IPv4 address means both families.
    this.#server.listen({ host: address === '0.0.0.0' ? undefined : address, port, backlog: 4096 });
    await once(this.#server, 'listening').catch((cause: unknown) => {
      throw new Error(`cannot listen on port ${port} of ${address}: ${messageOf(cause)}`, { cause });
    });
  }

  onError(listener: (error: Error) => void): void {
    this.#server.on('error', listener);
  }

  /** Hands requests to the handler from now on, beginning with those that have waited. */
  serve(handler: Handler): void {
    this.#handler = handler;
    for (const [response, timer] of this.#early) {
      clearTimeout(timer);
      if (this.#open.has(response)) handler(response.req, response);
    }
    this.#early.clear();
  }

  /** For a request that asks to change protocol, the bytes that came after its headers. */
  upgradeHead(request: IncomingMessage): Buffer | undefined {
    return this.#upgrades.get(request);
  }

  get windingDown(): boolean {
    return this.#phase !== 'serving';
  }

  connectedDuringDrain(request: IncomingMessage): boolean {
    return this.#lateConnections.has(request.socket);
  }

  /** Makes each response say `Connection: close`, so that clients move to other replicas and lose no request. */
  windDown(): void {
    this.#phase = 'winding down';
    for (const response of this.#open) if (!response.headersSent) response.shouldKeepAlive = false;
  }

  /** Waits for the open requests, then closes the port and every connection. */
  async drain(): Promise<void> {
    this.#phase = 'draining';
    const deadline = performance.now() + MAX_DRAIN_MS;
    const answered = (): Promise<unknown> =>
      poll(() => this.#open.size === 0, { intervalMs: 10, timeoutMs: deadline - performance.now() });
    await answered();
    // A busy client reuses each idle connection within this time, and the response then tells it to close that one.
    await poll(() => this.#connections.size === 0, { intervalMs: 10, timeoutMs: LINGER_MS });
    await answered();
    let closed = false;
    this.#server.close(() => (closed = true));
    await poll(() => closed, { intervalMs: 10, timeoutMs: LINGER_MS });
    for (const socket of this.#connections) socket.destroy();
  }

  #onConnection(socket: Socket): void {
    if (this.#phase === 'draining') this.#lateConnections.add(socket);
    this.#connections.add(socket);
    socket.once('close', () => this.#connections.delete(socket));
  }

  #onRequest(request: IncomingMessage, response: ServerResponse): void {
    keepParsing(request.socket);
    if (response.socket) return this.#dispatch(request, response);
    // A pipelined request waits for the socket. Without one it gets no `close` event and stays in flight forever.
    const { socket } = request;
    const waiting = this.#pipelined.get(socket) ?? new Set();
    this.#pipelined.set(socket, waiting.add(response));
    if (waiting.size > MAX_PIPELINED) socket.destroy();
    response.once('socket', () => {
      waiting.delete(response);
      process.nextTick(() => this.#dispatch(request, response));
    });
  }

  /** Gives an upgrade a response of its own, so that it passes the same filters as any other request. */
  #onUpgrade(request: IncomingMessage, head: Buffer): void {
    const { socket } = request;
    socket.on('error', () => socket.destroy());
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    try {
      response.assignSocket(socket);
    } catch {
      // The socket still carries the answer to an earlier request.
      socket.destroy();
      return;
    }
    socket.on('drain', () => response.emit('drain'));
    response.once('finish', () => socket.destroySoon());
    this.#upgrades.set(request, head);
    this.#dispatch(request, response);
  }

  #dispatch(request: IncomingMessage, response: ServerResponse): void {
    if (request.socket.destroyed) return;
    if (this.windingDown) response.shouldKeepAlive = false;
    this.#open.add(response);
    response.on('close', () => this.#open.delete(response));
    if (this.#handler) return this.#handler(request, response);
    const giveUp = (): void => {
      this.#early.delete(response);
      response.writeHead(503, { 'Content-Type': 'application/json', 'Retry-After': '1' });
      response.end(JSON.stringify(unavailable('the server is still starting').toStatus()));
    };
    this.#early.set(response, setTimeout(giveUp, STARTUP_WAIT_MS));
  }
}

/**
 * Node pauses its parser if a request comes while the socket has not yet drained of the last answer, which a quick client
 * can bring about without pipelining. TLS goes on delivering the body all the same, and the paused parser then resets the
 * connection. The pause is meant against a flood of pipelined requests, which `MAX_PIPELINED` bounds already.
 */
function keepParsing(socket: Socket & { _paused?: boolean }): void {
  if (!socket._paused) return;
  socket._paused = false;
  socket.resume();
}
