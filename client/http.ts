import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { messageOf } from '../apis/meta/status.js';

/** A request got no response. */
export class NoResponse extends Error {
  /** False only if no connection was made, so that the server cannot have seen the request. */
  readonly sent: boolean;

  constructor(cause: Error, sent: boolean) {
    // A connection that failed on several addresses has no message of its own.
    super(cause instanceof AggregateError ? cause.errors.map(messageOf).join('; ') : cause.message, { cause });
    this.sent = sent;
  }
}

export interface Outgoing extends RequestOptions {
  body?: Buffer | string;
  /**
   * A server may close a kept-alive connection just as it is reused. This says whether to send the request again after
   * such an error, given how often that has been done already.
   */
  shouldResend: (error: NodeJS.ErrnoException, resends: number) => boolean;
}

/** Sends one request, and gives the response with its body still unread. Throws `NoResponse`. */
export function send(url: URL, outgoing: Outgoing, resends = 0): Promise<IncomingMessage> {
  // A pooled socket keeps the options of the request that opened it, so the body must not be among them.
  const { body, shouldResend, ...options } = outgoing;
  const secure = url.protocol === 'https:';
  return new Promise((resolve, reject) => {
    const request = (secure ? https : http).request(url, options);
    let connected = false;
    let answered = false;
    // Node reports an abort only once the request has a socket, which a silent proxy holds back.
    const giveUp = (): void => reject(new NoResponse(new Error('no connection was made in time'), false));
    options.signal?.addEventListener('abort', giveUp);
    request.once('close', () => options.signal?.removeEventListener('abort', giveUp));
    request.once('socket', (socket) => {
      options.signal?.removeEventListener('abort', giveUp);
      // A kept-alive socket is open already, and so is one that goes through a proxy.
      if (request.reusedSocket || socket.readyState === 'open') connected = true;
      else socket.once(secure ? 'secureConnect' : 'connect', () => (connected = true));
    });
    request.once('response', (response) => {
      answered = true;
      resolve(response);
    });
    request.on('error', (error) => {
      if (answered) return;
      const resend = request.reusedSocket && !options.signal?.aborted && shouldResend(error, resends);
      if (resend) resolve(send(url, outgoing, resends + 1));
      else reject(new NoResponse(error, connected));
    });
    request.end(body);
  });
}

/** The whole body. Past `maxBytes` it closes the connection and throws. */
export function readBytes(response: IncomingMessage, maxBytes = Infinity): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    response.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBytes) return void chunks.push(chunk);
      reject(new Error(`the reply is larger than ${maxBytes / 2 ** 20} MiB`));
      response.destroy();
    });
    response.on('end', () => resolve(Buffer.concat(chunks)));
    response.on('error', reject);
  });
}
