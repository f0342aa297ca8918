import { expect } from 'chai';
import type { Replica } from '../../../../controlplane/replica.js';
import { testCluster, type ApiClient, type TestCluster } from '../../../support/cluster.js';
import type { FaultProxy } from '../../../support/fault-proxy.js';
import { DEFINITIONS } from '../../../support/objects.js';
import { until } from '../../../support/until.js';
import { openWatch, type Watch } from '../../../support/watch.js';
import { eventsOf, namesOf, PACKAGE_SOURCES, TAP_SOURCES, TAPS } from '../paths.js';
import { addSource, definitionFor, materialize, tap } from './fixture.js';

describe('reads of taps', () => {
  let cluster: TestCluster;
  let via: FaultProxy;
  let replica: Replica;
  let api: ApiClient;
  let admin: ApiClient;

  const dashboard = { description: 'Sells.', category: 'Apps', tags: ['web'], icon: 'PHN2Zz4=', plural: 'Shops' };
  const shop = definitionFor('Shop', 'acme-shop-main-app', dashboard);
  const specOf = async (name: string) => (await api.must<any>('get', `${TAPS}/${name}`)).spec;
  const setReady = (url: string, condition: object) =>
    admin.must('patch', `${url}/status`, { status: { conditions: [{ type: 'Ready', ...condition }] } });
  const watchFrom = (version: string) => openWatch<any>(api, `${TAPS}?watch=1&resourceVersion=${version}`);
  const listThenWatch = async () => watchFrom((await api.must<any>('get', TAPS)).metadata.resourceVersion);
  const received = (watch: Watch, count: number) => until(`${count} events`, () => watch.events.length >= count);

  before(async () => {
    cluster = await testCluster();
    via = await cluster.faultProxy();
    replica = await cluster.startServer({ via });
    [api, admin] = [replica.admin, cluster.admin];
    await cluster.define(shop);
    await api.must('post', TAPS, tap({ url: 'oci://host/acme/shop', secretRef: 'login' }));
    await materialize(admin, 'acme.shop', 'tap-acme-shop');
    await addSource(admin, 'tap-waiting');
  });
  afterEach(() => via.clear());
  after(async () => {
    await replica.kill();
    await cluster.undefine(shop);
  });

  it('shows a PackageSource with its packages, in place of its source', async () => {
    await setReady(`${PACKAGE_SOURCES}/acme.shop`, { status: 'True', message: 'built' });
    const { plural, ...shown } = dashboard;
    expect(await specOf('acme.shop')).to.eql({
      source: { kind: 'OCIRepository', name: 'tap-acme-shop' },
      community: true,
      ready: true,
      message: 'built',
      packages: [{ name: 'shop', kind: 'Shop', component: 'app', ...shown, privileged: true }],
    });
    const table = await api.must<any>('get', `${TAPS}/acme.shop`, {
      accept: 'application/json;as=Table;g=meta.k8s.io;v=v1',
    });
    expect(table.rows[0].cells).to.eql(['acme.shop', 'OCIRepository', true, 1]);
    expect(namesOf(await api.must('get', TAPS))).not.to.include('tap-acme-shop');
    expect((await api.get(`${TAPS}/tap-acme-shop`)).code).to.equal(404);
  });

  it('says why a tap is not ready, without its URL or its Secret', async () => {
    const leak = 'GET https://host/v2/acme/shop: host/acme/shop refused "cozy-system/login".';
    await setReady(`${PACKAGE_SOURCES}/acme.shop`, { status: 'False', message: leak });
    expect((await specOf('acme.shop')).message).to.equal('GET <url> <url> refused "cozy-system/<secret>".');

    const url = `${TAP_SOURCES}/tap-broken`;
    await api.must('post', TAPS, tap({ url: 'oci://host/broken' }));
    await setReady(url, { status: 'False', reason: 'AuthenticationFailed', message: leak, observedGeneration: 1 });
    expect((await specOf('tap-broken')).message).to.equal(
      'the pull failed (AuthenticationFailed); the OCIRepository cozy-system/tap-broken says why',
    );
    await api.must('post', TAPS, tap({ url: 'oci://host/broken', secretRef: 'login' }));
    expect((await specOf('tap-broken')).message).to.match(/^connecting:/);
    await admin.must('patch', url, { metadata: { annotations: { 'apps.cozystack.io/tap-error': 'a name is taken' } } });
    expect((await specOf('tap-broken')).message).to.equal('a name is taken');
  });

  it('reports the life of a tap to a watch, and resumes between two events of one change', async () => {
    const watch = await listThenWatch();
    const blog = definitionFor('Blog', 'acme-blog-main-app', { description: 'old' });
    const steps: [() => Promise<unknown>, ...string[]][] = [
      [() => api.must('post', TAPS, tap({ url: 'oci://host/blog' })), 'ADDED tap-blog'],
      [() => materialize(admin, 'acme.blog', 'tap-blog'), 'DELETED tap-blog', 'ADDED acme.blog'],
      [() => cluster.define(blog), 'MODIFIED acme.blog'],
      [
        () => admin.must('patch', `${DEFINITIONS}/blog`, { spec: { dashboard: { description: 'new' } } }),
        'MODIFIED acme.blog',
      ],
      [() => cluster.undefine(blog), 'MODIFIED acme.blog'],
      [() => admin.must('delete', `${TAP_SOURCES}/tap-blog`)],
      [() => api.must('delete', `${TAPS}/acme.blog`), 'DELETED acme.blog'],
    ];
    const expected: string[] = [];
    for (const [step, ...events] of steps) {
      await step();
      await received(watch, expected.push(...events));
    }
    watch.stop();
    expect(eventsOf(watch)).to.eql(expected);
    const descriptions = watch.events.slice(3, 6).map(({ object }) => object.spec.packages?.[0].description);
    expect(descriptions).to.eql(['old', 'new', undefined]);
    const versions = watch.events.map(({ object }) => Number(object.metadata.resourceVersion));
    expect(versions.slice(1)).to.eql([...new Set(versions)].sort((a, b) => a - b));

    // The other parts' events could overtake those of the PackageSources, and so merge with them.
    via.inject({ watch: true, path: /ocirepositories|applicationdefinitions/ }, 'hang');
    const resumed = await watchFrom(String(versions[1]));
    await received(resumed, 2);
    resumed.stop();
    expect(eventsOf(resumed)).to.include('ADDED acme.blog');
  });

  it('ends a watch at its timeout with a bookmark, and refuses a version that it cannot serve', async () => {
    const { resourceVersion } = (await api.must<any>('get', TAPS)).metadata;
    const query = `watch=1&resourceVersion=${resourceVersion}&allowWatchBookmarks=true&timeoutSeconds=1`;
    const watch = await openWatch<any>(api, `${TAPS}?${query}`);
    await until('the end', () => watch.ended);
    expect(watch.events.at(-1)?.type).to.equal('BOOKMARK');

    await admin.must('patch', `${TAP_SOURCES}/tap-waiting`, { metadata: { labels: { moved: 'on' } } });
    via.inject(`resourceVersion=${resourceVersion}&resourceVersionMatch=Exact`, { code: 410 });
    const refused = await Promise.all([resourceVersion, '999999999'].map(watchFrom));
    await until('the ends', () => refused.every(({ ended }) => ended));
    expect(refused.map(eventsOf)).to.eql([['ERROR 410'], ['ERROR 504']]);
  });

  for (const plural of ['packagesources', 'ocirepositories']) {
    it(`calls nothing gone while the host fails to list ${plural}`, async () => {
      const watch = await listThenWatch();
      via.inject(plural, { code: 500 });
      const url = `${TAPS}/tap-waiting`;
      const replies = [api.get(TAPS), api.get(url), api.delete(url), api.get(`${TAPS}?watch=1`)];
      expect((await Promise.all(replies)).map(({ code }) => code)).to.eql([503, 503, 503, 503]);
      via.cut(plural);
      await until('the end', () => watch.ended);
      expect(eventsOf(watch)).to.eql(['ERROR 503']);
    });
  }

  it('has a watch list again when a right is taken away', async () => {
    const watch = await listThenWatch();
    via.inject('ocirepositories', { code: 403 });
    await setReady(`${PACKAGE_SOURCES}/acme.shop`, { status: 'Unknown' });
    await until('the end', () => watch.ended);
    expect(eventsOf(watch)).to.eql(['ERROR 410']);
  });

  it('lists taps without packages while the definitions cannot be read, and a watch then brings them', async () => {
    via.inject({ path: 'applicationdefinitions', watch: false }, { code: 500 });
    const { body, warnings } = await api.get<any>(`${TAPS}?fieldSelector=metadata.name=acme.shop`);
    expect(body.items[0].spec).not.to.have.property('packages');
    expect(warnings.join()).to.include('packages are left out');
    via.clear();
    const watch = await watchFrom(`${body.metadata.resourceVersion}&fieldSelector=metadata.name=acme.shop`);
    await received(watch, 1);
    watch.stop();
    expect(watch.events[0].object.spec.packages).to.have.length(1);
  });
});
