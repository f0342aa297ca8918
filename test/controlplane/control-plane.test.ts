import { expect } from 'chai';
import { issueClient } from '../../apiserver/serving/issue-certificates.js';
import { testCluster, type TestCluster } from '../support/cluster.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';

const WHO_AM_I = '/apis/authentication.k8s.io/v1/selfsubjectreviews';

describe('the local control plane', () => {
  let cluster: TestCluster;
  before(async () => (cluster = await testCluster()));

  const userOf = async (client) => (await client.must('post', WHO_AM_I, {})).status.userInfo;

  it('knows a user by token', async () => {
    const user = await userOf(cluster.as('ana', ['red']));
    expect(user).to.deep.include({ username: 'ana', groups: ['red', 'system:authenticated'] });
    expect((await cluster.controlPlane.client({ token: 'unknown' }).get('/api')).code).to.equal(401);
  });

  it('knows a user by certificate, whatever characters the name has', async () => {
    const plane = cluster.controlPlane;
    const user = await userOf(plane.client(await issueClient(plane.pki.ca, '#Zoë, "the=boss"', ['a+b', 'c'])));
    expect(user.username).to.equal('#Zoë, "the=boss"');
    expect(user.groups).to.include.members(['a+b', 'c']);
  });

  it('grants rights in one namespace only', async () => {
    const namespace = await cluster.namespace();
    await cluster.grant('reader', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }], namespace);
    const reader = cluster.as('reader');
    expect((await reader.get(`/api/v1/namespaces/${namespace}/configmaps`)).code).to.equal(200);
    expect((await reader.get('/api/v1/configmaps')).code).to.equal(403);
  });

  it('accepts the schemas of our definitions as those of real CRDs', async () => {
    const namespace = await cluster.namespace();
    const [{ apiVersion, kind, path }] = await Promise.all(
      (['postgres', 'kubernetes-nodes', 'tenant'] as const).map((name) => cluster.twin(name)),
    );
    const created = await cluster.admin.must('post', path(namespace), { apiVersion, kind, metadata: { name: 'db' } });
    expect(created.spec).to.include({ replicas: 2, size: '10Gi' });
  });

  describe('behind the fault proxy', () => {
    let proxy, client, configMaps: string;
    beforeEach(async () => {
      proxy = await cluster.faultProxy();
      client = cluster.controlPlane.client({ token: cluster.controlPlane.adminToken }, proxy.port);
      configMaps = `/api/v1/namespaces/${await cluster.namespace()}/configmaps`;
    });

    it('gives an injected answer as often as asked', async () => {
      proxy.inject({ method: 'GET', path: 'configmaps' }, { code: 429 }, 1);
      expect((await client.get(configMaps)).body.reason).to.equal('TooManyRequests');
      expect((await client.get(configMaps)).code).to.equal(200);
      expect(proxy.seen('configmaps')).to.have.length(2);
    });

    for (const [fault, code] of [
      ['reset', 404],
      ['lose-reply', 200],
    ] as const) {
      it(`fails a write by ${fault}, after which a get is a ${code}`, async () => {
        proxy.inject({ method: 'POST' }, fault);
        const error = await client.post(configMaps, { metadata: { name: 'a' } }).catch((error) => error);
        expect(error.code).to.equal('ECONNRESET');
        expect((await client.get(`${configMaps}/a`)).code).to.equal(code);
      });
    }

    it('holds back the events of a stalled watch, delivers them later, and cuts it', async () => {
      const [stalled, direct] = await Promise.all(
        [client, cluster.admin].map((one) => openWatch(one, `${configMaps}?watch=true&resourceVersion=0`)),
      );
      proxy.stall({ watch: true });
      await client.must('post', configMaps, { metadata: { name: 'a' } });
      await until('the direct event', () => direct.events.length);
      direct.stop();
      expect(stalled.events).to.be.empty;
      proxy.resume();
      await until('the held event', () => stalled.events.length);
      proxy.cut();
      await until('the end of the watch', () => stalled.ended);
    });
  });
});
