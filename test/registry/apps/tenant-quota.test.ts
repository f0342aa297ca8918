import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import { application, appsPath, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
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

  it('counts the requests of extended resources and huge pages, and the limits of the others', async () => {
    const left = { 'nvidia.com/gpu': 7, 'hugepages-2Mi': 7, memory: 5, 'ephemeral-storage': 5 };
    const each = (prefix, amount) => Object.fromEntries(Object.keys(left).map((key) => [prefix + key, amount]));
    parent = await addTenant(parent, 'devices', each('', 8));
    await use(parent, { ...each('requests.', '1'), 'limits.memory': '3', 'limits.ephemeral-storage': '3' });
    for (const [key, amount] of Object.entries(left)) await expectLimit(key, amount, amount + 1);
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

  it("counts a sibling's share, however deep its values are and however many quotas it has", async () => {
    const many = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`gpu${index}`, 1]));
    const add = (name, values) => {
      const release = foreignRelease(`tenant-${name}`, values, { labels: identity('Tenant', name) });
      return api.must('post', releasesPath(parent), release);
    };
    await add('deep', { resourceQuotas: { cpu: 1 }, deep: JSON.parse('['.repeat(1000) + ']'.repeat(1000)) });
    await add('wide', { resourceQuotas: { cpu: 2, ...many } });
    await add('none', undefined);
    await expectLimit('cpu', 7, 8);
    answer(await ask('child', { cpu: 7 }, ''), 201);
  });

  it('reads no Tenant outside the parent, or below a sibling that has a quota', async () => {
    const { proxy, direct } = await proxiedServer();
    await addTenant(await addTenant(parent, 'bounded', { cpu: 4 }), 'below');
    const unbounded = await addTenant(parent, 'unbounded');
    const start = proxy.requests.length;
    answer(await direct.post(appsPath(parent, 'tenants'), tenant('child', { cpu: 1 })), 201);
    const lists = proxy.requests.slice(start).filter(({ query }) => query.get('labelSelector')?.endsWith('=Tenant'));
    expect([...new Set(lists.map(({ path }) => path))]).to.eql([releasesPath(parent), releasesPath(unbounded)]);
  });

  describe('across replicas', () => {
    const SECRETS = '/api/v1/namespaces/cozy-system/secrets';
    const RECORD = 'apps.cozystack.io/quota-claims';
    const CREATE = { method: 'POST', path: '/helmreleases' };
    let proxy, replicas;
    const claimsPath = () => `${SECRETS}/quota-claims.${parent}`;
    const create = (replica, name, cpu) => replica.post(appsPath(parent, 'tenants'), tenant(name, { cpu }));
    const set = (replica, name, cpu) =>
      replica.patch(`${appsPath(parent, 'tenants')}/${name}`, { spec: { resourceQuotas: { cpu } } });
    const codesOf = async (replies) => (await Promise.all(replies)).map(({ code }) => code).sort();

    before(async () => {
      const second = await proxiedServer();
      proxy = second.proxy;
      replicas = [second.direct, (await (await testCluster()).server()).admin];
    });
    afterEach(() => proxy.clear());

    it('gives the last share to exactly one of two racers, whether they create or raise', async () => {
      for (let round = 0; round < 15; round++) {
        parent = await addTenant('tenant-root', `quota${++serial}`, { cpu: 10 });
        expect(await codesOf(replicas.map((one, i) => create(one, `a${i}`, 6)))).to.eql([201, 422]);
        expect(await codesOf(replicas.map((one, i) => create(one, `b${i}`, 1)))).to.eql([201, 201]);
        expect(await codesOf(replicas.map((one, i) => set(one, `b${i}`, 3)))).to.eql([200, 422]);
      }
    });

    it("admits all racers that fit, leaves nothing behind, and leaves the parent's release alone", async () => {
      const release = () => api.must('get', `${releasesPath('tenant-root')}/${parent}`);
      const before = await release();
      const replies = Array.from({ length: 14 }, (_, i) => create(replicas[i % 2], `c${i}`, 1));
      expect(await codesOf(replies)).to.eql([...Array(10).fill(201), ...Array(4).fill(422)]);
      answer(await api.get(claimsPath()), 404);
      expect(await release()).to.eql(before);
    });

    it('records nothing for a dry run or a refusal', async () => {
      const calls = () => proxy.seen({ path: SECRETS, watch: false }).length;
      const before = calls();
      answer(await create(replicas[0], 'a', 11), 422);
      answer(await replicas[0].post(`${appsPath(parent, 'tenants')}?dryRun=All`, tenant('a', { cpu: 1 })), 201);
      expect(calls()).to.equal(before);
    });

    it('gives the share to a waiting racer if the cluster refuses the first', async () => {
      let rival;
      const letRivalQueue = async () => {
        rival = create(replicas[1], 'b', 6);
        const claims = async () => JSON.parse((await api.must('get', claimsPath())).metadata.annotations[RECORD]);
        await until('the second claim', async () => (await claims()).length === 2);
        await api.must('post', releasesPath(parent), foreignRelease('tenant-a', {}));
      };
      proxy.inject(CREATE, { before: letRivalQueue }, 1);
      answer(await create(replicas[0], 'a', 6), 409);
      answer(await rival, 201);
    });

    it('keeps the share, and only that, for a write that arrives after its replica has died', async () => {
      const doomed = await (await testCluster()).startServer({ via: proxy });
      let arrive;
      proxy.inject(CREATE, { before: () => new Promise((resolve) => (arrive = resolve)) }, 1);
      const lost = create(doomed.admin, 'a', 6).catch(() => {});
      await until('the write', () => arrive);
      await Promise.all([doomed.kill(), lost]);
      answer(await create(replicas[1], 'small', 4), 201);
      expect(answer(await create(replicas[1], 'b', 6), 503).details).to.eql({ retryAfterSeconds: 1 });
      arrive();
      answer(await create(replicas[1], 'b', 6), 422);
    });

    it('frees the share of a write that never arrived when its claim expires', async () => {
      proxy.inject(CREATE, 'reset', 1);
      answer(await create(replicas[0], 'a', 6), 503);
      const [claim] = JSON.parse((await api.must('get', claimsPath())).metadata.annotations[RECORD]);
      expect(claim).to.deep.include({ ownNamespace: `${parent}-a`, quotas: { cpu: '6' } });
      expect(claim.expires).to.be.within(Date.now(), Date.now() + 45_000);
      const record = JSON.stringify([{ ...claim, expires: Date.now() }, 'damaged', { id: 7 }]);
      await api.must('patch', claimsPath(), { metadata: { annotations: { [RECORD]: record } } });
      answer(await create(replicas[1], 'b', 10), 201);
      answer(await api.get(claimsPath()), 404);
    });

    it('counts a write of unknown outcome once, and lets its caller repeat it', async () => {
      proxy.inject(CREATE, 'reset', 1);
      answer(await create(replicas[0], 'a', 4), 503);
      answer(await create(replicas[1], 'a', 4), 201);
      proxy.inject({ method: 'PUT', path: '/helmreleases' }, 'lose-reply', 1);
      answer(await set(replicas[0], 'a', 9), 503);
      answer(await set(replicas[1], 'a', 5), 200);
      answer(await create(replicas[1], 'b', 5), 201);
    });

    it('stores nothing if the claim cannot be recorded', async () => {
      proxy.inject({ method: 'POST', path: SECRETS }, 'lose-reply', 1);
      answer(await create(replicas[0], 'a', 10), 503);
      answer(await create(replicas[1], 'b', 10), 201);
    });

    it('holds on one replica, and warns, if the server may not write Secrets', async () => {
      const message = 'secrets is forbidden: User "server" cannot get resource "secrets" in API group ""';
      proxy.inject('/secrets/quota-claims', { code: 403, message });
      const replies = await Promise.all([...'abcd'].map((name) => create(replicas[0], name, 6)));
      expect(await codesOf(replies)).to.eql([201, 422, 422, 422]);
      expect(String(replies.find(({ code }) => code === 201).headers.warning)).to.include('another replica');
    });

    it("does not pass over another write's claim when its own is refused", async () => {
      const claim = { id: 'x', ownNamespace: `${parent}-other`, quotas: { cpu: '6' }, expires: Date.now() + 30_000 };
      const metadata = { name: `quota-claims.${parent}`, annotations: { [RECORD]: JSON.stringify([claim]) } };
      await api.must('post', SECRETS, { metadata });
      proxy.inject({ method: 'PUT', path: '/secrets' }, { code: 422, reason: 'Invalid' });
      expect(answer(await create(replicas[0], 'a', 6), 503).message).to.include(metadata.name);
    });

    it('warns too if a policy refuses the Secret, and then refuses a Tenant that a worker thread would write', async () => {
      proxy.inject({ method: 'POST', path: '/secrets' }, { code: 422, reason: 'Invalid' });
      const padded = application('Tenant', 'a', { resourceQuotas: { cpu: 6 }, padding: Array(5000).fill(0) });
      const refused = await replicas[0].post(appsPath(parent, 'tenants'), padded);
      expect(answer(refused, 503).message).to.include('Secrets of cozy-system');
      expect((await create(replicas[0], 'b', 6)).warnings.join()).to.include('another replica');
    });
  });
});
