import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { inspect } from 'node:util';
import { expect } from 'chai';
import fc from 'fast-check';
import { HostClient } from '../../client/client.js';
import { HostUnreachable } from '../../client/errors.js';
import { parseProxyUrl, proxyFromEnvironment } from '../../client/proxy-url.js';
import { listen, LOOPBACK } from '../../controlplane/ports.js';
import { certify } from '../apiserver/authentication/pki.js';
import { afterRun } from '../support/cleanup.js';
import { startTunnelProxy } from '../support/tunnel-proxy.js';

describe('a host behind a proxy', () => {
  let ca: any;
  let pair: any;
  let port: number;
  const serve = (server: http.Server) => {
    afterRun(() => server.close().closeAllConnections());
    return listen(server.on('request', (_, response) => response.end('"hello"')));
  };
  const serveTls = ({ cert, key }: any) => serve(https.createServer({ cert, key }));
  before(async () => {
    ca = await certify('middle', { ca: true, issuer: await certify('root', { ca: true }) });
    pair = await certify('host', { issuer: ca, names: ['cluster.test', LOOPBACK] });
    port = await serveTls(pair);
  });

  const clientOf = (server: string, proxy: string, tls = {}) =>
    new HostClient({
      server: new URL(server),
      proxy: new URL(proxy),
      current: async () => ({ tls: { ca: ca.pem, ...tls }, headers: {} }),
    });
  const call = (client: HostClient, signal = AbortSignal.timeout(30_000)) =>
    client.request({ path: '/', signal }).catch((error) => error);

  for (const scheme of ['http', 'https', 'socks5'] as const) {
    it(`is reached over ${scheme}, by a name that only the proxy knows, on one connection`, async () => {
      const { url, targets } = await startTunnelProxy(scheme, pair);
      const client = clientOf(`https://cluster.test:${port}`, url());
      expect([await call(client), await call(client)]).to.deep.equal(['hello', 'hello']);
      expect(targets).to.deep.equal([`cluster.test:${port}`]);
    });

    it(`has its own name or address checked, over ${scheme}`, async () => {
      const { url } = await startTunnelProxy(scheme, pair);
      const local = await serveTls(await certify('host', { issuer: ca, names: ['localhost'] }));
      expect(await call(clientOf(`https://${LOOPBACK}:${port}`, url()))).to.equal('hello');
      expect((await call(clientOf(`https://${LOOPBACK}:${local}`, url()))).message).to.include(
        `not valid for ${LOOPBACK}`,
      );
      expect(await call(clientOf(`https://other.test:${port}`, url(), { servername: 'cluster.test' }))).to.equal(
        'hello',
      );
    });

    it(`is unreachable if the ${scheme} proxy refuses the password, which no error holds`, async () => {
      const { url } = await startTunnelProxy(scheme, pair);
      const error = await call(clientOf(`https://cluster.test:${port}`, url('wrong-secret')));
      expect(error).to.be.instanceOf(HostUnreachable).and.include({ sent: false });
      expect(error.message).to.match(/through the proxy \w+:\/\/127.0.0.1:\d+: .*Authentication/);
      expect(inspect(error, { depth: null, showHidden: true })).to.not.include('wrong-secret');
    });
  }

  it('may speak plain HTTP', async () => {
    const { url } = await startTunnelProxy('http');
    expect(await call(clientOf(`http://cluster.test:${await serve(http.createServer())}`, url()))).to.equal('hello');
  });

  it('may have seen a request that it did not answer', async () => {
    const { url } = await startTunnelProxy('http');
    const server = https.createServer({ cert: pair.cert, key: pair.key }, ({ socket }) => socket.destroy());
    const error = await call(clientOf(`https://cluster.test:${await listen(server)}`, url()));
    server.close();
    expect(error).to.be.instanceOf(HostUnreachable).and.include({ sent: true });
  });

  it('is not reached through an HTTPS proxy that is not trusted', async () => {
    const { url, targets } = await startTunnelProxy('https', await certify('proxy', { names: [LOOPBACK] }));
    expect((await call(clientOf(`https://cluster.test:${port}`, url()))).message).to.match(/the proxy .*self-signed/);
    expect(targets).to.deep.equal([]);
  });

  it('is given up when the call is, though the proxy stays silent', async () => {
    const controller = new AbortController();
    const silent = net.createServer((socket) => (socket.on('error', () => {}), controller.abort()));
    const client = clientOf(`https://cluster.test:${port}`, `http://${LOOPBACK}:${await listen(silent)}`);
    const error = await call(client, controller.signal);
    silent.close();
    expect(error).to.include({ why: 'the cluster did not answer in time', sent: false });
  });
});

describe("a proxy's URL", () => {
  it('must have a scheme that client-go knows', () => {
    expect(() => parseProxyUrl('socks4://proxy', 'it')).to.throw('it has the unsupported scheme "socks4"');
    for (const text of ['proxy:3128', 'http://', 'http://a:%zz@proxy', 'http://a:1/b@proxy']) {
      expect(() => parseProxyUrl(text, 'it'), text).to.throw('it is not a URL');
    }
  });

  it('never shows its password, in an error or as the host', () => {
    const around = fc.string({ unit: fc.constantFrom(...'/?#@:%[] 1a'), maxLength: 3 });
    const shown = (text: string) => {
      try {
        return parseProxyUrl(text, 'it').host;
      } catch (error) {
        return inspect(error);
      }
    };
    fc.assert(
      fc.property(fc.constantFrom('http://', 'socks5://', 'ftp://', ''), around, around, (scheme, before, after) => {
        expect(shown(`${scheme}ada:${before}54321${after}@proxy:3128`)).to.not.include('54321');
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('the proxy of the environment', () => {
  const proxyFor = (server: string, env: object) => proxyFromEnvironment(new URL(server), { ...env })?.href;

  it("goes by the server's scheme, and prefers the upper case", () => {
    const env = { HTTPS_PROXY: 'upper:3128', https_proxy: 'lower', http_proxy: 'socks5://plain' };
    expect(proxyFor('https://cluster.test', env)).to.equal('http://upper:3128/');
    expect(proxyFor('http://cluster.test', env)).to.equal('socks5://plain');
    expect(proxyFor('https://cluster.test', { HTTP_PROXY: 'plain' })).to.equal(undefined);
  });

  const cases: [noProxy: string, direct: string[], proxied: string[]][] = [
    ['', ['localhost', '127.0.0.2', '[::1]'], ['a.test']],
    ['*', ['a.test', '192.0.2.1'], []],
    ['other, A.test', ['a.test', 'b.a.test'], ['ba.test']],
    ['.a.test,*.b.test', ['x.a.test', 'x.b.test'], ['a.test', 'b.test']],
    ['a.test:443,192.0.2.1:6443', ['a.test', '192.0.2.1:6443'], ['a.test:6443', '192.0.2.1']],
    ['192.0.2.0/25,2001:db8::/64', ['192.0.2.9', '[2001:db8::9]'], ['192.0.2.200', '[2001:db8:1::9]']],
    ['2001:db8:0::1,[2001:db8::2]:6443', ['[2001:db8::1]', '[2001:db8::2]:6443'], ['[2001:db8::2]']],
    ['2.1,192.0.2.0/99,a.test/8,:443,,', [], ['192.0.2.1', 'a.test']],
  ];
  for (const [noProxy, direct, proxied] of cases) {
    it(`heeds NO_PROXY=${noProxy}`, () => {
      const isDirect = (host: string) => !proxyFor(`https://${host}`, { HTTPS_PROXY: 'proxy', no_proxy: noProxy });
      expect([...direct, ...proxied].filter(isDirect)).to.deep.equal(direct);
    });
  }
});
