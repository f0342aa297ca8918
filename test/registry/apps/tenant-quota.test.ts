import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import { application, appsPath, releasesPath } from '../../support/objects.js';
import { answer, causeFields, foreignRelease, identity, proxiedServer } from './fixture.js';

describe('tenant quotas', () => {
  let api, parent;
  let serial = 0;
  const tenant = (name, resourceQuotas?) => application('Tenant', name, { resourceQuotas });
  const ask = (name, quotas, query = '?dryRun=All') =>
    api.post(appsPath(parent, 'tenants') + query, tenant(name, quotas));

  async function addTenant(namespace, name, quotas?) {
    const { status } = await api.must('post', appsPath(namespace, 'tenants'), tenant(name, quotas));
    await api.post('/api/v1/namespaces', { metadata: { name: status.namespace } });
    return status.namespace;
  }

  async function use(namespace, used) {
    const path = `/api/v1/namespaces/${namespace}/resourcequotas`;
    const { metadata } = await api.must('post', path, { metadata: { generateName: 'q' } });
    await api.must('patch', `${path}/${metadata.name}/status`, { status: { used } });
  }

  async function expectLimit(key, allowed, refused) {
    answer(await ask('child', { [key]: allowed }), 201);
    const status = answer(await ask('child', { [key]: refused }), 422);
    expect(causeFields(status)).to.deep.equal([`spec.resourceQuotas[${key}]`]);
    return status.message;
  }

  before(async () => {
    const cluster = await testCluster();
    await cluster.server();
    api = cluster.admin;
    await api.post('/api/v1/namespaces', { metadata: { name: 'tenant-root' } });
  });
  beforeEach(
    async () => (parent = await addTenant('tenant-root', `quota${++serial}`, { cpu: 10, storage: '8Ei', pods: 5 })),
  );

  it("takes away siblings' shares, and what the parent's pool uses, and gives all the amounts", async () => {
    await use(await addTenant(parent, 'bounded', { cpu: 4 }), { 'limits.cpu': '4' });
    const unbounded = await addTenant(parent, 'unbounded');
    await use(unbounded, { 'limits.cpu': '2' });
    await use(unbounded, { 'limits.cpu': '1' });
    await use(await addTenant(unbounded, 'below'), { 'limits.cpu': '500m' });
    expect(await expectLimit('cpu', '3500m', '3501m')).to.match(/3501m.*3500m.*10.*4.*2500m/);
  });

  it('counts exactly, under the keys that the chart uses', async () => {
    await use(parent, { 'requests.storage': '1', pods: '2' });
    await expectLimit('storage', '9223372036854775806', '9223372036854775807');
    await expectLimit('pods', 3, 4);
  });

  it('allows what the parent does not bound', async () => {
    answer(await ask('child', { memory: '999Gi' }), 201);
    answer(await ask('child', undefined), 201);
  });

  it('judges an update by what it raises, without its own share', async () => {
    await addTenant(parent, 'child', { cpu: 4, pods: 1 });
    const set = (resourceQuotas) => api.patch(`${appsPath(parent, 'tenants')}/child`, { spec: { resourceQuotas } });
    answer(await set({ cpu: 11 }), 422);
    answer(await set({ cpu: 9 }), 200);
    await use(parent, { 'limits.cpu': '8' });
    answer(await set({ cpu: '8500m', pods: 2 }), 200);
  });

  it('does not count the root as its own parent, or as a sibling of its children', async () => {
    const root = `${appsPath('tenant-root', 'tenants')}/root`;
    await addTenant('tenant-root', 'root', { gpus: 2 });
    try {
      await addTenant('tenant-root', `quota${++serial}`, { gpus: 2 });
      answer(await api.post(appsPath('tenant-root', 'tenants'), tenant('late', { gpus: 1 })), 422);
      answer(await api.patch(root, { spec: { resourceQuotas: { gpus: 20 } } }), 200);
    } finally {
      await api.must('delete', root);
    }
  });

  it("finds a parent whose release lacks the prefix, and takes no other release for the parent's", async () => {
    const releases = releasesPath(parent);
    await api.must('post', releases, foreignRelease('plain', { resourceQuotas: { cpu: 2 } }));
    const own = `${parent}-plain`;
    await api.must('post', '/api/v1/namespaces', { metadata: { name: own } });
    const askFor = (cpu) => api.post(`${appsPath(own, 'tenants')}?dryRun=All`, tenant('child', { cpu }));
    answer(await askFor(3), 201);
    await api.must('patch', `${releases}/plain`, { metadata: { labels: identity('Tenant', 'plain') } });
    answer(await askFor(3), 422);
    answer(await askFor(2), 201);
  });

  it('gives the last share to one of many racing creates', async () => {
    const replies = await Promise.all([...'abcdefgh'].map((name) => ask(name, { cpu: 6 }, '')));
    expect(replies.map(({ code }) => code).sort()).to.deep.equal([201, ...Array(7).fill(422)]);
  });

  it('refuses a negative or unparsable quota even where the schema only warns', async () => {
    const hook = (await testCluster()).as('hook', ['system:masters', 'system:serviceaccounts:cozy-system']);
    for (const cpu of ['-5', 'lots', {}]) {
      const status = answer(await hook.post(appsPath(parent, 'tenants'), tenant('child', { cpu })), 422);
      expect(causeFields(status)).to.deep.equal(['spec.resourceQuotas']);
    }
  });

  it("refuses with an internal cause while the parent's quota cannot be parsed", async () => {
    const values = { resourceQuotas: { cpu: 'plenty' } };
    await api.must('patch', `${releasesPath('tenant-root')}/${parent}`, { spec: { values } });
    const { causes } = answer(await ask('child', { cpu: 1 }), 422).details;
    expect(causes.map(({ reason, field }) => [reason, field])).to.deep.equal([
      ['InternalError', 'spec.resourceQuotas'],
    ]);
  });

  it('answers 503 if the use cannot be read', async () => {
    const { proxy, direct } = await proxiedServer();
    const rule = proxy.inject('/resourcequotas', { code: 500 });
    answer(await direct.post(appsPath(parent, 'tenants'), tenant('child', { cpu: 1 })).finally(rule.remove), 503);
    answer(await api.get(`${appsPath(parent, 'tenants')}/child`), 404);
  });
});
