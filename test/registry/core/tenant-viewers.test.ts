import { expect } from 'chai';
import type { Replica } from '../../../controlplane/replica.js';
import { testCluster, type ApiClient, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { binding, bindingsPath, eventsOf, namesOf, TENANT_NAMESPACES as PATH } from './paths.js';

describe('tenantnamespaces, for whoever may list namespaces', () => {
  const CLUSTER_BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
  const LIST_NAMESPACES = [{ apiGroups: [''], resources: ['namespaces'], verbs: ['list'] }];
  const READ = [{ apiGroups: ['core.cozystack.io'], resources: ['tenantnamespaces'], verbs: ['get', 'list', 'watch'] }];
  let cluster: TestCluster;
  let proxy: FaultProxy;
  /** It caches no verdict, and reaches the host through `proxy`. */
  let replica: Replica;

  before(async () => {
    cluster = await testCluster();
    proxy = await cluster.faultProxy();
    const args = ['authorized', 'unauthorized'].map((verdict) => `--authorization-webhook-cache-${verdict}-ttl=0s`);
    replica = await cluster.startServer({ via: proxy, args });
  });
  afterEach(() => proxy.clear());
  after(() => replica.stop());

  /** A user who is let into one of two tenants. Both have a label with the user's name. */
  async function given(user: string) {
    const [own, other] = [await cluster.namespace('tenant', { user }), await cluster.namespace('tenant', { user })];
    await cluster.admin.must('post', bindingsPath(own), binding(user, [{ kind: 'User', name: user }]));
    await cluster.grant(user, READ);
    const api = replica.as(user, []);
    const url = `${PATH}?labelSelector=user=${user}`;
    await until('both tenants', async () => namesOf(await replica.admin.must('get', url)).length === 2);
    await until('the grant', async () => namesOf(await api.must('get', url)).includes(own));
    const watchFrom = (version: string) => openWatch<any>(api, `${url}&watch=1&resourceVersion=${version}`);
    return { own, other, api, url, watchFrom };
  }

  const versionOf = async (api: ApiClient) => (await api.must<any>('get', PATH)).metadata.resourceVersion;
  const touch = (namespace: string, step: string) =>
    cluster.admin.must('patch', `/api/v1/namespaces/${namespace}`, { metadata: { labels: { step } } });

  it('lists and gets every tenant, unless the right holds in one namespace only', async () => {
    const { own, other, api, url } = await given('viewer-ann');
    await cluster.grant('viewer-ann', LIST_NAMESPACES, own);
    expect(namesOf(await api.must('get', url))).to.eql([own]);
    expect((await api.get(`${PATH}/${other}`)).code).to.equal(403);
    await cluster.grant('viewer-ann', LIST_NAMESPACES);
    expect(namesOf(await api.must('get', url))).to.have.members([own, other]);
    const codes = [other, 'tenant-none', 'default'].map(async (name) => (await api.get(`${PATH}/${name}`)).code);
    expect(await Promise.all(codes)).to.eql([200, 404, 404]);
  });

  it('follows the right as it comes and goes during a watch', async () => {
    const { own, other, api, watchFrom } = await given('viewer-bo');
    const watch = await watchFrom(await versionOf(api));
    const grant = await cluster.grant('viewer-bo', LIST_NAMESPACES);
    await until('the other tenant', () => watch.events.length === 1);
    await touch(other, 'seen');
    await until('its change', () => watch.events.length === 2);
    await cluster.admin.must('delete', `${CLUSTER_BINDINGS}/${grant}`);
    await until('the revocation', () => watch.events.length === 3);
    await touch(other, 'unseen');
    await touch(own, 'seen');
    await until('the change of its own', () => watch.events.length >= 4);
    watch.stop();
    expect(eventsOf(watch)).to.eql([`ADDED ${other}`, `MODIFIED ${other}`, `DELETED ${other}`, `MODIFIED ${own}`]);
    const versions = watch.events.map(({ object }) => Number(object.metadata.resourceVersion));
    expect(versions).to.eql(versions.toSorted((a, b) => a - b));
  });

  it('has a client list again if the right has changed between its list and its watch', async () => {
    const { other, api, watchFrom } = await given('viewer-cy');
    const version = await versionOf(api);
    await cluster.grant('viewer-cy', LIST_NAMESPACES);
    const refused = await watchFrom(version);
    await until('the end', () => refused.ended);
    expect(eventsOf(refused)).to.eql(['ERROR 410']);
    const watch = await watchFrom(await versionOf(api));
    await touch(other, 'seen');
    await until('the change', () => watch.events.length);
    watch.stop();
    expect(eventsOf(watch)).to.eql([`MODIFIED ${other}`]);
  });

  it("ends the watch of one who sees all with a 503 when reviews fail, and keeps a tenant's open", async () => {
    const [operator, tenant] = [await given('viewer-di'), await given('viewer-ed')];
    await cluster.grant('viewer-di', LIST_NAMESPACES);
    const ofOperator = await operator.watchFrom(await versionOf(operator.api));
    const ofTenant = await tenant.watchFrom(await versionOf(tenant.api));
    proxy.inject('subjectaccessreviews', { code: 403 });
    await until('the end', () => ofOperator.ended);
    expect(eventsOf(ofOperator)).to.eql(['ERROR 503']);
    const reviews = proxy.seen('subjectaccessreviews').length;
    await until("a review for the tenant's watch", () => proxy.seen('subjectaccessreviews').length > reviews);
    await touch(tenant.own, 'seen');
    await until('the change', () => ofTenant.events.length);
    ofTenant.stop();
    expect(eventsOf(ofTenant)).to.eql([`MODIFIED ${tenant.own}`]);
  });

  it('answers 503 when only that review fails, except where it does not need one', async () => {
    const { own, other, url } = await given('viewer-flo');
    // This replica keeps the verdicts on the requests themselves, and no "no".
    const args = ['authorized-ttl=1h', 'unauthorized-ttl=0s'].map((flag) => `--authorization-webhook-cache-${flag}`);
    const caching = await cluster.startServer({ via: proxy, args });
    const [tenant, admin] = [caching.as('viewer-flo', []), caching.as('viewer-flo', ['cozystack-cluster-admin'])];
    const codesFor = (api: ApiClient) =>
      Promise.all([url, `${PATH}/${other}`, `${PATH}/${own}`].map(async (path) => (await api.get(path)).code));
    expect([await codesFor(tenant), await codesFor(admin)]).to.eql([
      [200, 403, 200],
      [200, 200, 200],
    ]);
    proxy.inject('subjectaccessreviews', { code: 403 });
    expect([await codesFor(tenant), await codesFor(admin)]).to.eql([
      [503, 503, 200],
      [200, 200, 200],
    ]);
    await caching.stop();
  });
});
