import { once } from 'node:events';
import { STATUS_CODES, type AgentOptions, type ClientRequest } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { connect, type ConnectionOptions } from 'node:tls';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { messageOf } from '../apis/meta/status.js';
import { withTimeout } from './concurrency/deadline.js';

/** As long as the SOCKS library waits. */
const TUNNEL_TIMEOUT_MS = 30_000;

type Target = AgentConnectOpts & { secureEndpoint: false };

/**
 * Connects through an HTTP, HTTPS or SOCKS5 proxy. The libraries only open the tunnel: left to start TLS in it, they
 * would check the certificate of a server that is named by its IP address against another name.
 */
export class ProxyAgent extends Agent {
  readonly #proxy: URL;
  readonly #tls: ConnectionOptions;

  /** As in client-go, `tls` holds for an HTTPS proxy as well as for the server. */
  constructor(proxy: URL, tls: ConnectionOptions, pooling: AgentOptions) {
    super(pooling);
    this.#proxy = proxy;
    this.#tls = tls;
  }

  async connect(request: ClientRequest, { host = '', port, secureEndpoint }: AgentConnectOpts): Promise<Socket> {
    const { protocol, host: address } = this.#proxy;
    const target: Target = { host, port, secureEndpoint: false };
    const tunnel = protocol.startsWith('socks')
      ? this.#socksTunnel(request, target)
      : this.#httpTunnel(request, target);
    const socket = await tunnel.catch((error: unknown) => {
      // The library's error is not kept as the cause, since it can hold the proxy's password.
      throw new Error(`cannot connect through the proxy ${protocol}//${address}: ${messageOf(error)}`);
    });
    socket.setNoDelay();
    return secureEndpoint ? this.#startTls(socket, host) : socket;
  }

  /** Waits for the handshake, since Node 24 drops a socket that has unread bytes when it is given to a request. */
  async #startTls(tunnel: Socket, host: string): Promise<Socket> {
    const servername = this.#tls.servername ?? (isIP(host) ? undefined : host);
    const socket = connect({ ...this.#tls, socket: tunnel, host, servername });
    try {
      await once(socket, 'secureConnect', { signal: AbortSignal.timeout(TUNNEL_TIMEOUT_MS) });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  #socksTunnel(request: ClientRequest, target: Target): Promise<Socket> {
    // Go leaves it to the proxy to resolve the server's name, which the library does only for this scheme.
    const agent = new SocksProxyAgent(this.#proxy.href.replace(/^socks5:/, 'socks5h:'));
    agent.proxy.host = this.#proxy.hostname.replace(/^\[|\]$/g, '');
    return agent.connect(request, target);
  }

  #httpTunnel(request: ClientRequest, target: Target): Promise<Socket> {
    return withTimeout(undefined, TUNNEL_TIMEOUT_MS, async (signal) => {
      const agent = new HttpsProxyAgent<string>(this.#proxy, { ...this.#tls, keepAlive: true, signal });
      let status = 0;
      agent.once('proxyConnect', ({ statusCode }: { statusCode: number }) => (status = statusCode));
      const socket = await agent.connect(request, target);
      // The library would replay a refusal as if it were the server's answer, and a 404 must not read as "gone".
      if (status !== 200) throw new Error(`it answered ${status} ${STATUS_CODES[status] ?? ''}`.trim());
      return socket;
    });
  }
}
