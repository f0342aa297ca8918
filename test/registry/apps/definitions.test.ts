import fs from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { startCluster, testCluster } from '../../support/cluster.js';
import { APPS, appsPath, definition, DEFINITIONS } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { answer, databases, foreignRelease, identity, kindIn, proxiedServer } from './fixture.js';

const sized = (size) => ({ type: 'object', properties: { size: { type: 'integer', default: size } } });

describe('live definitions', () => {
  let cluster, server;
  const defined = [];
  before(async () => {
    cluster = await testCluster();
    server = await cluster.server();
  });
  afterEach(async () => {
    for (const { metadata } of defined.splice(0)) await cluster.admin.delete(`${DEFINITIONS}/${metadata.name}`);
  });

  async function define(kind, schema, annotations?) {
    defined.push(definition(kind, schema, annotations));
    await cluster.define(defined.at(-1));
    return kindIn(kind, `${kind.toLowerCase()}s`, `${kind.toLowerCase()}-`);
  }
  const change = (kind, schema) =>
    cluster.admin.must('patch', `${DEFINITIONS}/${kind.toLowerCase()}`, { spec: definition(kind, schema).spec });

  async function expectReported(name, reason, text) {
    await until('the metric', async () =>
      (await server.admin.get('/metrics')).text.includes(`{definition="${name}",reason="${reason}"} 1`),
    );
    const events = `/api/v1/namespaces/default/events?fieldSelector=involvedObject.name%3D${name}`;
    const event = await until('the Event', async () => (await cluster.admin.must('get', events)).items[0]);
    expect(event.message).to.include(text);
    await until('the log', () => server.log().includes(`definition ${name}: `));
  }

  it("ends that kind's watches with 410 and moves its list on, and no other kind notices", async () => {
    const [t, other] = [await define('Lamp', sized(1)), await databases()];
    await t.create('a');
    const { metadata } = await t.api.must('get', t.path);
    const watch = await openWatch(t.api, `${t.path}?watch=1&resourceVersion=${metadata.resourceVersion}`);
    const bystander = await openWatch(t.api, `${other.path}?watch=1`);

    await change('Lamp', sized(2));
    await until('the end of the watch', () => watch.ended);
    expect(watch.events.map(({ type, object }) => [type, object.code])).to.deep.equal([['ERROR', 410]]);
    const list = await t.api.must('get', t.path);
    expect(list.items[0].spec.size).to.equal(2);
    expect(Number(list.metadata.resourceVersion)).to.be.above(Number(metadata.resourceVersion));

    await other.create('a');
    await until('the other watch', () => bystander.events.length);
    expect(bystander.events[0].type).to.equal('ADDED');
    bystander.stop();
  });

  it('uses new release settings without ending a watch', async () => {
    const t = await define('Desk', sized(1));
    const watch = await openWatch(t.api, `${t.path}?watch=1`);
    await t.api.must('patch', `${DEFINITIONS}/desk`, { spec: { release: { chartRef: { name: 'newer' } } } });
    let serial = 0;
    await until('the new chart', async () => {
      await t.create(`a${++serial}`);
      return (await t.release(`a${serial}`)).spec.chartRef.name === 'newer';
    });
    await until('every event', () => watch.events.length === serial);
    expect(watch.ended).to.equal(false);
    watch.stop();
  });

  it("shows a new kind in the cluster's discovery and OpenAPI v2, by short name and category", async () => {
    const t = await define('Chair', sized(1), { 'apps.cozystack.io/short-names': 'ch, chr' });
    await t.create('a');
    await until('kubectl', async () => (await cluster.kubectl(['get', 'chr', '-n', t.namespace])).status === 0, 20);
    expect((await cluster.kubectl(['get', 'cozy', '-n', t.namespace, '-o', 'name'])).stdout).to.equal(
      'chair.apps.cozystack.io/a\n',
    );
    await until('OpenAPI v2', async () => (await t.api.get('/openapi/v2')).text.includes('v1alpha1.Chair"'), 20);
  });

  it('keeps the last good version of a definition that breaks', async () => {
    const t = await define('Shelf', sized(1));
    await change('Shelf', '{not json');
    await expectReported('shelf', 'Broken', 'last good version');
    expect((await t.create('a')).spec.size).to.equal(1);
    await change('Shelf', sized(2));
    await until(
      'the metric to clear',
      async () => !(await server.admin.get('/metrics')).text.includes('definition="shelf"'),
    );
  });

  it('serves a kind with a mistake, and reports that until the kind that it refers to appears', async () => {
    const schema = { type: 'object', properties: { lamp: { type: 'string' } } };
    const t = await define('Socket', schema, { 'apps.cozystack.io/references': '[{"path": "lamp", "kind": "Bulb"}]' });
    await t.create('a');
    await expectReported('socket', 'Flawed', 'no definition has the kind "Bulb"');
    await define('Bulb', sized(1));
    await until(
      'the metric to clear',
      async () => !(await server.admin.get('/metrics')).text.includes('definition="socket"'),
    );
  });

  it('serves reads and deletes of a kind that was never good, without defaults', async () => {
    const t = await define('Stool', sized(1), { 'apps.cozystack.io/create-defaults': '[{}]' });
    const metadata = { labels: identity('Stool', 'a'), finalizers: ['apps.cozystack.io-a.io/hold'] };
    await t.api.must('post', t.releases, foreignRelease('stool-a', { own: 1 }, metadata));
    await expectReported('stool', 'Broken', 'create-defaults');
    expect((await t.api.must('get', `${t.path}/a`)).spec).to.deep.equal({ own: 1 });
    expect(answer(await t.post('b', {}), 503).message).to.include('create-defaults');
    answer(await t.api.patch(`${t.path}/a`, { metadata: { labels: { a: 'b' } } }), 503);
    answer(await t.api.delete(`${t.path}/a`), 200);
    answer(await t.api.patch(`${t.path}/a`, { metadata: { finalizers: null } }), 200);
    expect(await t.releaseCount()).to.equal(0);
  });

  it('lets the older of two claims win, also within one second, and the other take over when it goes', async () => {
    const t = await define('Sofa', sized(1));
    const rival = { ...definition('Sofa', sized(2)), metadata: { name: 'a-sofa' } };
    defined.push(rival);
    await t.api.must('post', DEFINITIONS, rival);
    await expectReported('a-sofa', 'Conflict', 'older definition sofa');
    expect((await t.create('a')).spec.size).to.equal(1);
    await t.api.must('delete', `${DEFINITIONS}/sofa`);
    await until('the rival', async () => (await t.api.must('get', `${t.path}/a`)).spec.size === 2);
  });

  it('leaves a definition with an unusable plural out of discovery', async () => {
    const odd = definition('Odd', sized(1));
    odd.spec.application.plural = 'odd/ones';
    defined.push(odd);
    await cluster.admin.must('post', DEFINITIONS, odd);
    await expectReported('odd', 'Broken', 'not served');
    expect((await server.admin.get(APPS)).text).not.to.include('odd/ones');
  });

  it('never says "not found" of a kind that it has yet to hear of', async () => {
    const { proxy, direct } = await proxiedServer();
    proxy.stall({ path: '/applicationdefinitions', watch: true });
    const t = await define('Bench', sized(1));
    await t.create('a');
    const early = direct.get(`${t.path}/a`);
    setTimeout(() => proxy.resume(), 300);
    answer(await early, 200);
    answer(await direct.get(appsPath(t.namespace, 'nothings')), 404);
  });
});

describe('a cluster without the CRDs', () => {
  it('keeps the server waiting and unready, but for the optional one', async function () {
    this.timeout(180_000);
    const cluster = await startCluster();
    const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    for (const name of [
      'applicationdefinitions.cozystack.io',
      'workloadmonitors.cozystack.io',
      'helmreleases.helm.toolkit.fluxcd.io',
    ]) {
      await cluster.admin.must('delete', `${crds}/${name}`);
      await until(`${name} to go`, async () => (await cluster.admin.get(`${crds}/${name}`)).code === 404);
    }
    const install = (name) =>
      cluster.installCrd(
        load(fs.readFileSync(new URL(`../../../examples/dev/crds/${name}.yaml`, import.meta.url), 'utf8')),
      );
    const server = await cluster.startServer({ ready: false });
    await until('the server', async () => (await server.anonymous.get('/livez')).code === 200);
    answer(await server.admin.get(`${appsPath('default', 'lamps')}/a`), 503);

    await install('applicationdefinitions');
    await cluster.define(definition('Lamp'));
    await until('the kind', async () => (await server.admin.get(APPS)).text.includes('lamps'));
    answer(await server.admin.get(`${appsPath('default', 'lamps')}/a`), 503);
    answer(await server.anonymous.get('/readyz'), 500);

    await install('helmreleases');
    await server.whenReady();
    answer(await server.admin.post(appsPath('default', 'lamps'), { metadata: { name: 'a' } }), 201);
    await cluster.stop();
  });
});
