import https from 'node:https';
import { expect } from 'chai';
import { selfSignedServing } from '../../../apiserver/serving/issue-certificates.js';
import { ApiClient } from '../../../controlplane/api-client.js';
import { listen } from '../../../controlplane/ports.js';

describe('a self-signed serving certificate', () => {
  it('is its own CA bundle, for its hosts and no others', async () => {
    const pair = await selfSignedServing(['127.0.0.1', '::1', 'api.example.com']);
    const server = https.createServer(pair, (_, response) => response.end());
    const port = await listen(server);
    const get = (servername?: string) =>
      new ApiClient(port, { ca: pair.cert, servername }).get('/').catch((error) => error);
    try {
      expect((await get()).code).to.equal(200);
      expect((await get('api.example.com')).code).to.equal(200);
      expect((await get('other.example.com')).code).to.equal('ERR_TLS_CERT_ALTNAME_INVALID');
    } finally {
      server.close().closeAllConnections();
    }
  });
});
