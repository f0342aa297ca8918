import fs from 'node:fs';
import http2 from 'node:http2';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { KeyPair } from '../../apiserver/serving/issue-certificates.js';
import type { ApiClient } from '../../controlplane/api-client.js';
import { listen, LOOPBACK } from '../../controlplane/ports.js';

type Request = http2.Http2ServerRequest;
type Response = http2.Http2ServerResponse;

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};
const FORWARDED = ['accept', 'content-type', 'user-agent'];

/**
 * Serves the built console, and passes its API requests on with the credentials of `api`.
 * It speaks HTTP/2, because a page holds more watches than the six connections that a browser gives to HTTP/1.1.
 */
export async function serveConsole(folder: string, api: ApiClient, { cert, key }: KeyPair) {
  const server = http2.createSecureServer({ cert, key }, (request, response) => {
    if (!/^\/apis?(\/|$)/.test(request.url)) return sendFile(folder, request, response);
    forward(api, request, response).catch(() => response.destroy());
  });
  return { url: `https://${LOOPBACK}:${await listen(server)}`, close: () => server.close() };
}

async function forward(api: ApiClient, request: Request, response: Response) {
  const names = FORWARDED.filter((name) => name in request.headers);
  const headers = Object.fromEntries(names.map((name) => [name, request.headers[name]]));
  const body = await buffer(request);
  const reply = await api.open(request.method, request.url, body.length ? body : undefined, headers);
  response.writeHead(reply.statusCode!, { 'content-type': reply.headers['content-type'] ?? 'text/plain' });
  await pipeline(reply, response.stream);
}

/** Any path that is no file is a route of the page. */
function sendFile(folder: string, request: Request, response: Response) {
  const asked = path.join(folder, new URL(request.url, 'https://console').pathname);
  const file = fs.statSync(asked, { throwIfNoEntry: false })?.isFile() ? asked : path.join(folder, 'index.html');
  response.writeHead(200, { 'content-type': TYPES[path.extname(file)] ?? 'application/octet-stream' });
  response.end(fs.readFileSync(file));
}
