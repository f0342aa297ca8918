import https from 'node:https';
import { expect } from 'chai';
import { HostClient } from '../../client/client.js';
import { listen, LOOPBACK } from '../../controlplane/ports.js';
import { certify } from '../apiserver/authentication/pki.js';
import { serverCases } from './server-certificates.js';

const NAME = 'kubernetes.default.svc';

/** `trusted`, or why the call failed. */
async function verdictOn({ cert, key }: any, tls: object) {
  const server = https.createServer({ cert, key }, (_, response) => response.end('"trusted"'));
  const url = new URL(`https://${LOOPBACK}:${await listen(server)}`);
  const client = new HostClient({ server: url, current: async () => ({ tls, headers: {} }) });
  const verdict = await client
    .request({ path: '/', signal: AbortSignal.timeout(30_000) })
    .catch(({ message }) => message);
  server.close().closeAllConnections();
  return verdict;
}

describe("the host's certificate", () => {
  for (const [name, make] of Object.entries(serverCases(NAME))) {
    it(`is judged as Go does, given ${name}`, async () => {
      const { pair, bundle, refusal = /^trusted$/ } = await make();
      expect(await verdictOn(pair, { ca: bundle, servername: NAME })).to.match(refusal);
    });
  }

  it('must have an IP SAN for a host that is named by its address', async () => {
    const [named, unnamed] = [await certify('host', { names: [LOOPBACK] }), await certify(LOOPBACK)];
    expect(await verdictOn(named, { ca: named.pem })).to.equal('trusted');
    expect(await verdictOn(unnamed, { ca: unnamed.pem })).to.include('no subject alternative names');
  });

  it('is not judged under insecure-skip-tls-verify', async () => {
    expect(await verdictOn(await certify('other'), { rejectUnauthorized: false })).to.equal('trusted');
  });
});
