import { expect } from 'chai';
import { APPLY_PATCH, inFreshNamespace, testCluster, type TestCluster } from '../../support/cluster.js';
import { TWIN_GROUP } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { GROUP, side, testStage, type Stage } from '../../apiserver/admission/stage.js';

const KEY = `count/turnstiles.${GROUP}`;

describe('a ResourceQuota on the count of a kind', () => {
  let stage: Stage;
  let cluster: TestCluster;
  let namespace: string;
  before(async () => void (stage = await testStage()));
  inFreshNamespace((...given) => ([cluster, namespace] = given));

  const create = (name: string, api = stage.admin, query = '', spec = {}) => {
    const { path, object } = side(GROUP, namespace);
    return api.post<any>(path + query, object(name, spec));
  };
  const codesOf = async (replies: Promise<{ code: number }>[]) =>
    (await Promise.all(replies)).map(({ code }) => code).sort();

  /** Writes the status too, as the quota controller would. */
  async function addQuota(name: string, hard: Record<string, string>, spec = {}) {
    const quotas = `/api/v1/namespaces/${namespace}/resourcequotas`;
    const used = Object.fromEntries(Object.keys(hard).map((key) => [key, '0']));
    await stage.admin.must('post', quotas, { metadata: { name }, spec: { hard, ...spec } });
    await stage.admin.must('patch', `${quotas}/${name}/status`, { status: { hard, used } });
  }

  /** A watch keeps its order, so one last quota, in another namespace, shows that these have arrived. */
  async function settle(...apis: TestCluster['admin'][]) {
    const own = namespace;
    namespace = await cluster.namespace();
    await addQuota('none', { [KEY]: '0', [`count/turnstiles.${TWIN_GROUP}`]: '0' });
    for (const [api, group] of [
      [stage.admin, TWIN_GROUP],
      ...[stage.admin, ...apis].map((api) => [api, GROUP]),
    ] as any) {
      const { path, object } = side(group, namespace);
      await until('the quotas', async () => (await api.post(`${path}?dryRun=All`, object('a'))).code === 403);
    }
    namespace = own;
  }

  it('refuses as for a CRD: creates, applies and dry runs, but no update', async () => {
    await addQuota('wide', { [KEY]: '1k', [`count/turnstiles.${TWIN_GROUP}`]: '1k' });
    await addQuota('few', { [KEY]: '1', [`count/turnstiles.${TWIN_GROUP}`]: '1' });
    await settle();
    const post = (name: string, query = '') =>
      stage.compare(namespace, ({ path, object }) => stage.admin.post(path + query, object(name)));
    const apply = (name: string) =>
      stage.compare(namespace, ({ path, object }) =>
        stage.admin.patch(`${path}/${name}?fieldManager=ci`, object(name, { image: 'i' }), APPLY_PATCH),
      );
    expect((await post('a', '?dryRun=All')).code).to.equal(201);
    expect((await post('a')).code).to.equal(201);
    expect((await post('b')).body.message).to.include(
      `exceeded quota: few, requested: ${KEY}=1, used: ${KEY}=1, limited: ${KEY}=1`,
    );
    expect((await post('b', '?dryRun=All')).code).to.equal(403);
    expect((await apply('b')).code).to.equal(403);
    expect((await apply('a')).code).to.equal(200);
  });

  it('counts what is stored, so older objects take room and a delete frees it at once', async () => {
    expect(await codesOf([create('a'), create('b')])).to.eql([201, 201]);
    await addQuota('few', { [KEY]: '2' });
    await settle();
    expect((await create('c')).code).to.equal(403);
    await stage.admin.must('delete', `${side(GROUP, namespace).path}/a`);
    expect((await create('c')).code).to.equal(201);
  });

  it('passes over a quota for another kind, with a scope, or not yet in force', async () => {
    await addQuota('other', { [`count/redises.${GROUP}`]: '0' });
    await addQuota('scoped', { [KEY]: '0' }, { scopes: ['NotTerminating'] });
    await stage.admin.must('post', `/api/v1/namespaces/${namespace}/resourcequotas`, {
      metadata: { name: 'new' },
      spec: { hard: { [KEY]: '0' } },
    });
    await settle();
    expect((await create('a')).code).to.equal(201);
  });

  it('holds for the other groups, whose unmarked backing objects do not count', async () => {
    await addQuota('few', { 'count/tenantsecrets.core.cozystack.io': '1' });
    await stage.admin.must('post', `/api/v1/namespaces/${namespace}/secrets`, { metadata: { name: 'plain' } });
    await settle();
    const path = `/apis/core.cozystack.io/v1alpha1/namespaces/${namespace}/tenantsecrets`;
    expect(await codesOf([...'ab'].map((name) => stage.admin.post(path, { metadata: { name } })))).to.eql([201, 403]);
  });

  describe('across replicas', () => {
    let proxy: Awaited<ReturnType<TestCluster['faultProxy']>>;
    let second: Awaited<ReturnType<TestCluster['startServer']>>;
    before(async () => {
      proxy = await (await testCluster()).faultProxy();
      second = await (await testCluster()).startServer({ via: proxy });
    });
    afterEach(() => proxy.clear());
    after(() => second.stop());

    it('admits exactly as many racers as fit, worker threads included, and leaves no claim behind', async () => {
      await addQuota('few', { [KEY]: '5' });
      await settle(second.admin);
      const specOf = (i: number) => (i === 3 ? { args: Array(5000).fill('a') } : {});
      const replies = Array.from({ length: 12 }, (_, i) =>
        create(`r${i}`, i % 2 ? second.admin : stage.admin, '', specOf(i)),
      );
      expect(await codesOf(replies)).to.eql([...Array(5).fill(201), ...Array(7).fill(403)]);
      const claims = `/api/v1/namespaces/cozy-system/secrets/quota-claims.${namespace}.turnstiles.${GROUP}`;
      expect((await stage.admin.get(claims)).code).to.equal(404);
    });

    it('records the claims of a burst together', async () => {
      await addQuota('wide', { [KEY]: '1000' });
      await settle(second.admin);
      const replies = Array.from({ length: 40 }, (_, i) => create(`r${i}`, second.admin));
      expect(await codesOf(replies)).to.eql(Array(40).fill(201));
      // One by one, each create would read the Secret twice, and again after each conflict.
      expect(proxy.seen({ method: 'GET', path: `quota-claims.${namespace}.` }).length).to.be.below(80);
    });

    it('keeps the place of a create whose outcome is unknown, for that name alone', async () => {
      await addQuota('few', { [KEY]: '1' });
      await settle(second.admin);
      proxy.inject({ method: 'POST', path: '/helmreleases' }, 'reset', 1);
      expect((await create('a', second.admin)).code).to.equal(503);
      expect((await create('b')).code).to.equal(503);
      expect((await create('a')).code).to.equal(201);
    });

    it('asks the host nothing without a quota, reads quotas there when their watch is lost, and fails closed', async () => {
      await settle(second.admin);
      const reads = () => proxy.seen({ path: `/namespaces/${namespace}/resourcequotas` }).length;
      expect([(await create('a', second.admin)).code, reads()]).to.eql([201, 0]);
      const lost = proxy.inject({ path: '/api/v1/resourcequotas' }, 'reset');
      proxy.cut({ path: '/api/v1/resourcequotas' });
      await until('the loss to be noticed', lost.hits);
      await addQuota('few', { [KEY]: '1' });
      expect((await create('b', second.admin)).code).to.equal(403);
      proxy.inject({ path: '/resourcequotas' }, { code: 500 });
      expect((await create('b', second.admin)).code).to.equal(503);
    });
  });
});
