import http from 'node:http';
import https from 'node:https';
import { tlsOptionsFor, type TlsIdentity } from './server-trust.js';

export interface AgentSettings {
  /** Absent for a plain `http:` server. */
  tls?: TlsIdentity;
  proxy?: URL;
  /** An idle connection is closed after this long. */
  idleMs: number;
}

/** A pool of kept-alive connections. The host and webhooks are called through no other kind. */
export async function createAgent({ tls, proxy, idleMs }: AgentSettings): Promise<http.Agent> {
  const pooling = { keepAlive: true, noDelay: true, timeout: idleMs };
  if (proxy) {
    // The libraries for proxies are loaded only where one is used.
    const { ProxyAgent } = await import('./proxy-agent.js');
    return new ProxyAgent(proxy, tlsOptionsFor(tls ?? {}), pooling);
  }
  // A resumed session is not verified again, so it would outlive an expired certificate.
  return tls ? new https.Agent({ ...pooling, ...tlsOptionsFor(tls), maxCachedSessions: 0 }) : new http.Agent(pooling);
}
