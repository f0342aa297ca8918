import { expect } from 'chai';
import { TrustStore } from '../../../apiserver/authentication/trust-store.js';
import { readFlags } from '../../../cmd/serve/parse-flags.js';
import { testCluster } from '../../support/cluster.js';
import { testTelemetry } from '../../support/telemetry.js';

describe('the trusted CAs, while they load', () => {
  let lifetime: AbortController;
  beforeEach(() => void (lifetime = new AbortController()));
  afterEach(() => lifetime.abort());

  const start = (host) => TrustStore.start(readFlags({}, {}), host, testTelemetry(), lifetime.signal);

  it('make an early request wait', async () => {
    const trust = await start((await testCluster()).hostClient());
    expect(trust.readiness.ready()).to.equal(false);
    expect(await trust.current()).to.include.keys('clientCa', 'requestheaderClientCa');
  });

  it('give a 503, and not a 401, if the cluster does not answer', async () => {
    const cluster = await testCluster();
    const proxy = await cluster.faultProxy();
    proxy.stop();
    const error = await (await start(cluster.hostClient({ via: proxy }))).current().catch((thrown) => thrown);
    expect(error.code).to.equal(503);
    expect(error.message).to.include('cannot verify certificates without the ConfigMap');
  });
});
