import { expect } from 'chai';
import { eventsOf, groupsPath, policiesPath, SDN, SECRET_MARKER, secretsPath } from '../registry/core/paths.js';
import { startCluster, type TestCluster } from '../support/cluster.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';

const CRD = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/ciliumnetworkpolicies.cilium.io';

describe('a cluster without Cilium', function () {
  this.timeout(180_000);
  let cluster: TestCluster;

  const gone = (path: string) => until(`${path} to go`, async () => (await cluster.admin.get(path)).code === 404, 90);

  before(async () => (cluster = await startCluster()));
  after(() => cluster.stop());

  it('has no SecurityGroups once the CRD is removed, deletes namespaces, and has them again with the CRD', async () => {
    const { admin } = cluster;
    const { metadata, spec } = await admin.must<any>('get', CRD);
    const [server, namespace] = [await cluster.server(), await cluster.namespace('tenant')];
    await admin.must('post', groupsPath(namespace), { metadata: { name: 'web' } });
    await admin.must('post', secretsPath(namespace), { metadata: { name: 'a', labels: { [SECRET_MARKER]: 'true' } } });
    const watch = await openWatch(admin, `${groupsPath(namespace)}?watch=1`);
    await admin.must('delete', CRD);
    await Promise.all([gone(CRD), gone(policiesPath(namespace)), cluster.controllers()]);
    await until('the deletion', () => eventsOf(watch).includes('DELETED web'));
    watch.stop();

    await until(
      'an empty list',
      async () => (await admin.must<any>('get', `${SDN}/securitygroups`)).items.length === 0,
    );
    expect((await admin.post(groupsPath(namespace), { metadata: { name: 'db' } })).code).to.equal(503);
    expect((await server.anonymous.get('/readyz')).code).to.equal(200);
    await admin.must('delete', `/api/v1/namespaces/${namespace}`);
    await gone(`/api/v1/namespaces/${namespace}`);

    const late = await cluster.startServer();
    expect((await late.admin.must<any>('get', `${SDN}/securitygroups`)).items).to.eql([]);
    await cluster.installCrd({ metadata: { name: metadata.name }, spec });
    await until('a create', () => late.admin.must('post', groupsPath('default'), { metadata: { name: 'db' } }));
    await until('a list', async () => (await admin.must<any>('get', groupsPath('default'))).items.length === 1);
  });
});
