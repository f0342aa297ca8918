import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { listen, LOOPBACK } from '../../controlplane/ports.js';
import { afterRun } from './cleanup.js';

export const PROXY_PASSWORD = 'hush/@:%é';
const LOGIN = `ada:${PROXY_PASSWORD}`;

/**
 * A proxy that wants a password, and leads every name to loopback. `targets` has the `host:port` of each tunnel.
 * An HTTPS proxy needs `pair`.
 */
export async function startTunnelProxy(scheme: 'http' | 'https' | 'socks5', pair?: { cert: string; key: string }) {
  const targets: string[] = [];
  const tunnel = (client: net.Socket, target: string, greeting: string | Buffer) => {
    targets.push(target);
    const upstream = net.connect(Number(target.split(':').at(-1)), LOOPBACK);
    client.write(greeting);
    upstream.on('error', () => client.destroy());
    client.on('error', () => {}).on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  };

  const onConnect = ({ url, headers }: http.IncomingMessage, client: net.Socket) => {
    const known = headers['proxy-authorization'] === `Basic ${Buffer.from(LOGIN).toString('base64')}`;
    if (known) tunnel(client, url!, 'HTTP/1.1 200 OK\r\n\r\n');
    else client.on('error', () => {}).end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
  };

  /** The client waits for each answer, so each of its messages arrives by itself. */
  const onSocks = async (client: net.Socket) => {
    const next = async (): Promise<Buffer> => (await once(client, 'data'))[0];
    await next();
    client.write(Buffer.from([5, 2]));
    const login = await next();
    const userEnd = 2 + login[1]!;
    if (`${login.subarray(2, userEnd)}:${login.subarray(userEnd + 1)}` !== LOGIN)
      return client.end(Buffer.from([1, 1]));
    client.write(Buffer.from([1, 0]));
    const request = await next();
    const host = request[3] === 1 ? request.subarray(4, 8).join('.') : request.subarray(5, -2);
    tunnel(client, `${host}:${request.readUInt16BE(request.length - 2)}`, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  };

  const server =
    scheme === 'socks5'
      ? net.createServer((client) => onSocks(client).catch(() => client.destroy()))
      : (scheme === 'https' ? https.createServer({ cert: pair?.cert, key: pair?.key }) : http.createServer()).on(
          'connect',
          onConnect,
        );
  const port = await listen(server);
  afterRun(() => void server.close());
  const url = (password = PROXY_PASSWORD) => `${scheme}://ada:${encodeURIComponent(password)}@${LOOPBACK}:${port}`;
  return { url, targets };
}
