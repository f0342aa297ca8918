/** Which proxy leads to a cluster, by the rules of client-go. */
import { BlockList, isIP } from 'node:net';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];
const LOOPBACK = ['127.0.0.0/8', '::1'];

/** `source` says where the text comes from. No error quotes the text, which can hold a password. */
export function parseProxyUrl(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // A bare slash in a password ends the host early, and the start of the password would pass for the port.
  if (!url?.hostname || /\/\/.*[/?#].*@/.test(text) || !isDecodable(url.username) || !isDecodable(url.password)) {
    throw new Error(`${source} is not a URL such as http://proxy:3128; in a password, write /, ?, # and % as %XX`);
  }
  if (!SCHEMES.includes(url.protocol)) {
    throw new Error(`${source} has the unsupported scheme "${url.protocol.slice(0, -1)}": use http, https or socks5`);
  }
  return url;
}

/** `HTTPS_PROXY`, or `HTTP_PROXY` for an `http:` server, unless the server is on loopback or `NO_PROXY` names it. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const secure = server.protocol === 'https:';
  const variable = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const text = read(variable);
  const host = server.hostname.replace(/^\[|\]$/g, '');
  const port = server.port || (secure ? '443' : '80');
  const exceptions = [...LOOPBACK, ...read('NO_PROXY').toLowerCase().split(',')];
  if (!text || host === 'localhost' || exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return parseProxyUrl(text.includes('://') ? text : `http://${text}`, variable);
}

/** An entry of `NO_PROXY` is `*`, a CIDR block, or an address or a domain with an optional port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInSubnet(host, network, Number(bits));
  const [, name = entry, onlyPort = port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(name) || isIP(host)) return isInSubnet(host, name);
  // With a leading dot, a domain stands for its subdomains alone.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

/** Without `bits`, the subnet is that one address. */
function isInSubnet(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, allBits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (!version || version !== isIP(host) || (bits ?? 0) > allBits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, bits ?? allBits, family);
  return subnet.check(host, family);
}

function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}
