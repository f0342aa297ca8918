import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import type { Replica } from '../../../controlplane/replica.js';
import { testCluster, type ApiClient, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { binding, bindingsPath, eventsOf, namesOf, TENANT_NAMESPACES as PATH } from './paths.js';

describe('tenantnamespaces', () => {
  const GROUP = 'namespace-readers';
  let cluster: TestCluster;
  let first: Replica;
  /** It reaches the host through `proxy`. */
  let second: Replica;
  let proxy: FaultProxy;

  before(async () => {
    cluster = await testCluster();
    proxy = await cluster.faultProxy();
    [first, second] = await Promise.all([cluster.server(), cluster.startServer({ via: proxy })]);
    const role = await cluster.grant('nobody', [
      { apiGroups: ['core.cozystack.io'], resources: ['tenantnamespaces'], verbs: ['get', 'list', 'watch'] },
    ]);
    const readers = binding(GROUP, [{ kind: 'Group', name: GROUP }], role);
    await cluster.admin.must('post', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', readers);
    await until('the grant', async () => (await cluster.as('early', [GROUP]).get(PATH)).code === 200);
  });
  afterEach(() => proxy.clear());
  after(() => second.stop());

  const letIn = (namespace: string, name: string, subject: object = { kind: 'User', name }) =>
    cluster.admin.must('post', bindingsPath(namespace), binding(name, [subject]));
  const turnOut = (namespace: string, name: string) =>
    cluster.admin.must('delete', `${bindingsPath(namespace)}/${name}`);
  const touch = (namespace: string, step: string) =>
    cluster.admin.must('patch', `/api/v1/namespaces/${namespace}`, { metadata: { labels: { step } } });
  const versionOf = async (api: ApiClient) => (await api.must<any>('get', PATH)).metadata.resourceVersion;
  const watchFrom = (api: ApiClient, version: string, query = '') =>
    openWatch<any>(api, `${PATH}?watch=1&resourceVersion=${version}${query}`);

  it('matches each kind of subject exactly, from the moment of the grant', async () => {
    const [tenant, plain] = [await cluster.namespace('tenant'), await cluster.namespace()];
    await letIn(tenant, 'ann');
    await letIn(plain, 'ann');
    await letIn(tenant, 'team', { kind: 'Group', name: 'team' });
    await letIn(tenant, 'local', { kind: 'ServiceAccount', name: 'local' });
    await letIn(tenant, 'far', { kind: 'ServiceAccount', name: 'far', namespace: plain });
    const CASES: [string, string[], number][] = [
      ['ann', [], 200],
      ['Ann', ['ann'], 403],
      ['team', [], 403],
      ['bob', ['team'], 200],
      ['bob', ['cozystack-cluster-admin'], 200],
      [`system:serviceaccount:${tenant}:local`, [], 200],
      [`system:serviceaccount:${plain}:local`, [], 403],
      [`system:serviceaccount:${plain}:far`, [], 200],
    ];
    for (const [user, groups, code] of CASES) {
      const api = first.as(user, [GROUP, ...groups]);
      expect((await api.get(`${PATH}/${tenant}`)).code, user).to.equal(code);
      await until(user, async () => namesOf(await api.must('get', PATH)).includes(tenant) === (code === 200));
    }
    const ann = first.as('ann', [GROUP]);
    expect((await ann.get(`${PATH}/${plain}`)).code).to.equal(404);
    expect((await ann.get(`${PATH}/tenant-none`)).body).to.include({
      code: 403,
      message: 'tenantnamespaces.core.cozystack.io "tenant-none" is forbidden: access denied',
    });
  });

  it("ignores the tenant picker's selector on a list", async () => {
    const tenant = await cluster.namespace('tenant');
    const picker = `${PATH}?labelSelector=tenant.cozystack.io/tenant-other`;
    await until('the tenant', async () => namesOf(await first.admin.must('get', picker)).includes(tenant));
  });

  it('shows grants and revocations in a watch, which any replica resumes from any event', async () => {
    const [a, b] = [await cluster.namespace('tenant'), await cluster.namespace('tenant')];
    await versionOf(second.admin);
    const start = await versionOf(first.as('cy', [GROUP]));
    const live = await watchFrom(first.as('cy', [GROUP]), start);
    await touch(a, 'unseen');
    await letIn(a, 'cy');
    await letIn(b, 'cy');
    await touch(a, 'seen');
    await letIn(a, 'again', { kind: 'User', name: 'cy' });
    await turnOut(b, 'cy');
    await touch(b, 'unseen');
    await turnOut(a, 'cy');
    await turnOut(a, 'again');
    await until('five events', () => live.events.length >= 5);
    live.stop();
    expect(eventsOf(live)).to.eql([`ADDED ${a}`, `ADDED ${b}`, `MODIFIED ${a}`, `DELETED ${b}`, `DELETED ${a}`]);

    for (const [index, { object }] of live.events.slice(0, -1).entries()) {
      const resumed = await watchFrom(second.as('cy', [GROUP]), object.metadata.resourceVersion);
      await until('the rest', () => resumed.events.length >= 4 - index);
      resumed.stop();
      expect(resumed.events).to.eql(live.events.slice(index + 1));
    }
    const exact = `${PATH}?resourceVersionMatch=Exact&resourceVersion=${live.events[3].object.metadata.resourceVersion}`;
    expect(namesOf(await second.as('cy', [GROUP]).must('get', exact))).to.eql([a]);
  });

  it('refuses versions that it cannot resume from, and lists a newer one after ending a watch', async () => {
    for (const [version, code] of [
      ['1', 410],
      ['999999999', 504],
    ] as const) {
      const watch = await watchFrom(first.admin, version);
      await until('the end', () => watch.ended);
      expect(eventsOf(watch)).to.eql([`ERROR ${code}`]);
    }
    const start = await versionOf(first.admin);
    const watch = await watchFrom(first.admin, start, '&timeoutSeconds=1&allowWatchBookmarks=true');
    await cluster.namespace();
    await until('the end', () => watch.ended);
    expect(eventsOf(watch).at(-1)).to.equal('BOOKMARK');
    expect(Number(await versionOf(first.admin))).to.be.above(Number(start));
  });

  it('reads no RoleBindings for a list, nor for a watch from the version of another replica', async () => {
    const reads = () => proxy.seen({ path: /rolebindings$/, watch: false }).length;
    const [tenant, api] = [await cluster.namespace('tenant'), second.as('flo', [GROUP])];
    await until('the tenant', async () => namesOf(await second.admin.must('get', PATH)).includes(tenant));
    const [before, own] = [reads(), await versionOf(api)];
    await cluster.namespace();
    const browser = first.as('flo', [GROUP]).with({ 'user-agent': 'Mozilla/5.0' });
    const held = await versionOf(browser);
    await cluster.namespace();
    await until("a browser's list to carry a newer version", async () => (await versionOf(browser)) !== held);

    const watch = await watchFrom(api, await versionOf(browser));
    expect((await api.get(`${PATH}?resourceVersion=999999999`)).code).to.equal(504);
    expect([await versionOf(api), reads()]).to.eql([own, before]);
    await letIn(tenant, 'flo');
    await until('the grant', () => watch.events.length);
    watch.stop();
    expect(eventsOf(watch)).to.eql([`ADDED ${tenant}`]);
  });

  const fullLists = (via = proxy) =>
    via.seen(
      ({ path, watch, query }) => /v1\/(namespaces|rolebindings)$/.test(path) && !watch && !query.has('fieldSelector'),
    );

  it('follows new tenants, grants and revocations without listing either type', async () => {
    const api = second.as('gus', [GROUP]);
    const watch = await watchFrom(api, await versionOf(api));
    const before = fullLists().length;
    const tenant = await cluster.namespace('tenant');
    await letIn(tenant, 'gus');
    await until('the grant', () => watch.events.length === 1);
    expect(namesOf(await api.must('get', PATH))).to.eql([tenant]);
    await touch(tenant, 'seen');
    await turnOut(tenant, 'gus');
    await until('the revocation', () => watch.events.length === 3);
    watch.stop();
    expect(eventsOf(watch)).to.eql([`ADDED ${tenant}`, `MODIFIED ${tenant}`, `DELETED ${tenant}`]);
    expect(fullLists().length).to.equal(before);
  });

  it("does not take an event that overtakes the host's answer for a restore of etcd", async () => {
    const api = second.as('gwen', [GROUP]);
    const watch = await watchFrom(api, await versionOf(api));
    const before = fullLists().length;
    const versionOfBindings = /rolebindings\?.*fieldSelector=metadata.name%3Ddefault/;
    proxy.inject(versionOfBindings, 'stall', 1);
    const tenant = await cluster.namespace('tenant');
    await until('the question', () => proxy.pending(versionOfBindings).length);
    await sleep(100);
    await letIn(tenant, 'gwen');
    await sleep(100);
    proxy.resume();
    await until('the grant', () => watch.events.length);
    watch.stop();
    expect(fullLists().length).to.equal(before);
  });

  it("answers a list while another tenant's change waits for its confirmation", async () => {
    const [mine, theirs] = [await cluster.namespace('tenant'), await cluster.namespace('tenant')];
    const api = second.as('hal', [GROUP]);
    await letIn(mine, 'hal');
    await until('the tenant', async () => namesOf(await api.must('get', PATH)).includes(mine));
    let resume;
    proxy.inject('fieldSelector=metadata.name%3Ddefault', { before: () => new Promise((go) => (resume = go)) }, 1);
    const { metadata } = (await letIn(theirs, 'somebody')) as any;
    await until('the confirmation', () => resume);
    const list = await api.must<any>('get', PATH);
    resume();
    expect(namesOf(list)).to.eql([mine]);
    expect(Number(list.metadata.resourceVersion)).to.be.below(Number(metadata.resourceVersion));
  });

  it('puts a revocation that one stalled connection has hidden before a later change', async () => {
    const [tenant, api] = [await cluster.namespace('tenant'), second.as('ida', [GROUP])];
    await letIn(tenant, 'ida');
    await until('the tenant', async () => namesOf(await api.must('get', PATH)).includes(tenant));
    const watch = await watchFrom(api, await versionOf(api));
    proxy.stall({ path: /rolebindings$/, watch: true });
    await turnOut(tenant, 'ida');
    await touch(tenant, 'private');
    await until('the revocation', () => watch.events.length);
    proxy.resume();
    await letIn(tenant, 'ida');
    await until('the grant', () => watch.events.length === 2);
    watch.stop();
    expect(eventsOf(watch)).to.eql([`DELETED ${tenant}`, `ADDED ${tenant}`]);
    expect(watch.events[0].object.metadata.labels).not.to.have.property('step');
  });

  it('ends its watches when an event comes too late for its place', async () => {
    const [hidden, other] = [await cluster.namespace('tenant'), await cluster.namespace('tenant')];
    const api = second.as('jo', [GROUP]);
    await letIn(other, 'jo');
    await until('the tenant', async () => namesOf(await api.must('get', PATH)).includes(other));
    const watch = await watchFrom(api, await versionOf(api));
    // To the replica, this is a host whose cache of RoleBindings lags.
    proxy.stall({ path: /rolebindings$/, watch: true });
    proxy.inject(/rolebindings\?.*timeoutSeconds=1$/, { code: 200, body: '' }, 1);
    await letIn(hidden, 'jo');
    await touch(other, 'later');
    await until('the later change', () => watch.events.length);
    proxy.resume();
    await until('the end', () => watch.ended);
    expect(eventsOf(watch)).to.eql([`MODIFIED ${other}`, 'ERROR 410']);
    expect(namesOf(await api.must('get', PATH))).to.have.members([hidden, other]);
  });

  it('lists a newer version after ending a watch without listing either type, once such a list was slow', async () => {
    // The replica lists both types as it starts.
    const slowProxy = await cluster.faultProxy();
    slowProxy.inject({ path: /v1\/rolebindings$/, watch: false }, { before: () => sleep(600) });
    const replica = await cluster.startServer({ via: slowProxy });
    const api = replica.as('kim', [GROUP]);
    await until('both types to have loaded', async () => {
      const lists = fullLists(slowProxy).length;
      await versionOf(api);
      return slowProxy.pending({ path: /rolebindings$/, watch: true }).length && fullLists(slowProxy).length === lists;
    });
    const start = await versionOf(api.with({ 'user-agent': 'Mozilla/5.0' }));
    const before = fullLists(slowProxy).length;
    const watch = await watchFrom(api, start, '&timeoutSeconds=1');
    await cluster.namespace();
    await until('the end', () => watch.ended);
    expect(await versionOf(replica.as('bystander', [GROUP]))).to.equal(start);
    expect(Number(await versionOf(api))).to.be.above(Number(start));
    expect(fullLists(slowProxy).length).to.equal(before);
    await replica.stop();
  });

  it('shows nothing of a tenant after a revocation that a stalled watch has hidden', async () => {
    const [tenant, api] = [await cluster.namespace('tenant'), second.as('di', [GROUP])];
    await letIn(tenant, 'di');
    await until('the tenant', async () => namesOf(await api.must('get', PATH)).includes(tenant));
    const watch = await watchFrom(api, await versionOf(api));
    const bindings = { path: /rolebindings$/, watch: true };
    proxy.inject(bindings, 'stall');
    proxy.stall(bindings);
    await turnOut(tenant, 'di');
    await touch(tenant, 'private');
    await until('the end', () => watch.ended);
    expect(eventsOf(watch)).to.eql(['ERROR 410']);
    expect(namesOf(await api.must('get', PATH))).to.eql([]);
    proxy.resume();
  });

  it('answers 503 while RoleBindings cannot be read, stays ready, and recovers', async () => {
    const [tenant, api] = [await cluster.namespace('tenant'), second.as('ed', [GROUP])];
    await letIn(tenant, 'ed');
    const watch = await watchFrom(api, await versionOf(api));
    proxy.inject('/rolebindings', { code: 500 });
    proxy.cut('/rolebindings');
    await until('the end', () => watch.ended);
    expect(eventsOf(watch).at(-1)).to.equal('ERROR 503');
    expect([(await api.get(PATH)).code, (await api.get(`${PATH}/${tenant}`)).code]).to.eql([503, 503]);
    expect((await second.admin.get('/readyz')).code).to.equal(200);
    proxy.clear();
    expect(namesOf(await api.must('get', PATH))).to.eql([tenant]);
  });
});
