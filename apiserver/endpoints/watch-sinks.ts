import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex, Writable } from 'node:stream';
import type { WebSocket } from 'ws';
import { badRequest } from '../../apis/meta/status.js';
import { JSON_TYPE } from './negotiation.js';
import { SWITCHING_PROTOCOLS } from './respond.js';

/** Where the lines of a watch go. */
export interface WatchSink {
  /** Tells when the consumer is behind, and closes when it has gone. */
  stream: Writable;
  write(lines: readonly Buffer[]): void;
  end(): void;
}

/** What a consumer sends is ignored. */
const MAX_INPUT_BYTES = 4096;
const TOKEN_PROTOCOL = 'base64url.bearer.authorization.k8s.io.';

export function httpSink(response: ServerResponse): WatchSink {
  // Sends the headers at once. `flushHeaders` would encode a Warning's UTF-8 bytes a second time.
  response.setHeader('Content-Type', JSON_TYPE).write(Buffer.alloc(0));
  return {
    stream: response,
    write: (lines) => response.write(lines.length === 1 ? lines[0] : Buffer.concat(lines)),
    end: () => response.end(),
  };
}

async function handshake(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<WebSocket> {
  const { WebSocketServer } = await import('ws');
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: MAX_INPUT_BYTES,
    // Browsers hang up unless one of their subprotocols comes back. A credential must not.
    handleProtocols: (offered) => [...offered].find((protocol) => !protocol.startsWith(TOKEN_PROTOCOL)) ?? false,
  });
  return new Promise((resolve, reject) => {
    const refuse = (why: string): void => reject(badRequest(`the WebSocket handshake failed: ${why}`));
    server.on('wsClientError', (error) => refuse(error.message));
    server.handleUpgrade(request, socket, head, resolve);
    // Without a `verifyClient` the handshake is synchronous, and silent only if the caller has gone.
    refuse('the connection is closed');
  });
}

/** One text message for each event. */
export async function webSocketSink(response: ServerResponse, socket: Duplex, head: Buffer): Promise<WatchSink> {
  const webSocket = await handshake(response.req, socket, head);
  response.statusCode = SWITCHING_PROTOCOLS;
  // After a protocol error the library closes the connection, which ends the watch.
  webSocket.on('error', () => undefined);
  // Pongs must not pile up for a consumer that pings and does not read.
  webSocket.on('ping', (data) => socket.writableNeedDrain || webSocket.pong(data));
  return {
    stream: socket,
    write(lines) {
      socket.cork();
      for (const line of lines) webSocket.send(line, { binary: false });
      socket.uncork();
    },
    end: () => webSocket.close(1000),
  };
}
