import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Writable } from 'node:stream';
import type { WebSocket } from 'ws';
import { joined } from '../../apis/codec/buffers.js';
import { badRequest } from '../../apis/meta/status.js';
import { TOKEN_PROTOCOL_PREFIX } from '../authentication/tokens.js';
import { SWITCHING_PROTOCOLS } from '../request/context.js';
import { JSON_TYPE } from './negotiation.js';
import { endsEvent } from './watch-events.js';

/** Where the lines of a watch go. */
export interface WatchSink {
  /** Tells when the client is behind, and closes when it has gone. */
  stream: Writable;
  /** Each fragment is a line, or a part of one. */
  write(fragments: readonly Buffer[]): void;
  end(): void;
}

/** Messages from a WebSocket client are ignored, so they may as well be small. */
const MAX_INPUT_BYTES = 4096;

export function httpSink(response: ServerResponse): WatchSink {
  // Sends the headers at once. `flushHeaders` would encode a Warning's UTF-8 bytes a second time.
  response.setHeader('Content-Type', JSON_TYPE).write(Buffer.alloc(0));
  return {
    stream: response,
    write: (fragments) => response.write(joined(fragments)),
    end: () => response.end(),
  };
}

async function handshake(request: IncomingMessage, head: Buffer): Promise<WebSocket> {
  const { WebSocketServer } = await import('ws');
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: MAX_INPUT_BYTES,
    // Browsers hang up unless one of their subprotocols is echoed. Never echo the one that holds a token.
    handleProtocols: (offered) => [...offered].find((protocol) => !protocol.startsWith(TOKEN_PROTOCOL_PREFIX)) ?? false,
  });
  return new Promise((resolve, reject) => {
    const refuse = (why: string): void => reject(badRequest(`the WebSocket handshake failed: ${why}`));
    server.on('wsClientError', (error) => refuse(error.message));
    server.handleUpgrade(request, request.socket, head, resolve);
    // Without a `verifyClient` the handshake is synchronous. If it has not settled the promise, the client has gone.
    refuse('the connection is closed');
  });
}

/** One text message for each event, in several frames if it is long. */
export async function webSocketSink(response: ServerResponse, head: Buffer): Promise<WatchSink> {
  const { socket } = response.req;
  const webSocket = await handshake(response.req, head);
  response.statusCode = SWITCHING_PROTOCOLS;
  // After a protocol error the library closes the connection, which ends the watch.
  webSocket.on('error', () => undefined);
  // Pongs must not pile up for a client that pings and does not read.
  webSocket.on('ping', (data) => socket.writableNeedDrain || webSocket.pong(data));
  return {
    stream: socket,
    write(fragments) {
      socket.cork();
      for (const fragment of fragments) webSocket.send(fragment, { binary: false, fin: endsEvent(fragment) });
      socket.uncork();
    },
    end: () => webSocket.close(1000),
  };
}
