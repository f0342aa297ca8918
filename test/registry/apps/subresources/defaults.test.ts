import { expect } from 'chai';
import { GROUP, patching, rules, side, testStage } from '../../../apiserver/admission/stage.js';
import { testCluster } from '../../../support/cluster.js';
import { APPS } from '../../../support/objects.js';
import { until } from '../../../support/until.js';
import { answer, filledFrom, pools, proxiedServer, SECRET_PATH, workerImage } from '../fixture.js';

describe('the defaults subresource', () => {
  let t, url;
  beforeEach(async () => {
    t = await pools();
    url = `${t.path}/p/defaults`;
    await t.cluster.setPlatformValues(workerImage('a.example'));
    await t.create('p', { cluster: 'k' });
    await t.cluster.setPlatformValues(workerImage('b.example'));
  });
  after(async () => (await testCluster()).setPlatformValues(undefined));
  const expectStored = async (host) => expect(await t.values('p')).to.eql({ cluster: 'k', ...filledFrom(host) });

  it('is read and refreshed by kubectl, again after each change', async () => {
    const kubectl = async (...args) => (await t.cluster.mustKubectl(['-n', t.namespace, ...args], '')).stdout;
    const table = await kubectl('get', 'kubernetesnodes', 'p', '--subresource=defaults');
    expect(table).to.match(/^NAME +OUTDATED +AGE\np +talos.imageFactoryURL,talos.installerRepository +\d+s\n$/);
    for (const [index, host] of ['b.example', 'c.example'].entries()) {
      await t.cluster.setPlatformValues(workerImage(host));
      const refreshed = JSON.parse(await kubectl('create', '--raw', url, '-f', '-'));
      expect(refreshed).to.eql(await t.api.must('get', url));
      expect([refreshed.kind, refreshed.metadata.generation]).to.eql(['ApplicationDefaults', index + 2]);
      await expectStored(host);
    }
    const { metadata } = await t.api.must('get', `${t.path}/p`);
    expect(JSON.stringify(metadata.managedFields)).not.to.include('imageFactoryURL');
  });

  it('is not held back by the last-applied copy that kubectl makes of an export, unless it applies that', async () => {
    const kubectl = (args, input?) => t.cluster.mustKubectl(['-n', t.namespace, ...args.split(' ')], input);
    const state = async () => (await t.api.must('get', url)).fields[1].state;
    const exported = async () => JSON.parse((await kubectl('get kubernetesnodes p -o json')).stdout);
    await kubectl('apply -f -', t.object('p', { cluster: 'k' }));
    const backup = await exported();
    await kubectl('replace -f -', backup);
    expect(await state()).to.equal('changed');
    delete backup.metadata.uid;
    delete backup.metadata.resourceVersion;
    for (const [verb, expected] of Object.entries({ create: 'changed', apply: 'chosen' })) {
      await t.api.must('delete', `${t.path}/p`);
      await kubectl(`${verb} -f -`, backup);
      expect(await state(), verb).to.equal(expected);
    }
    await kubectl('apply -f -', t.object('p', { cluster: 'k' }));
    expect(await state()).to.equal('changed');
    await expectStored('a.example');
  });

  it('answers a dry run as it would the refresh, and stores nothing', async () => {
    const { fields } = answer(await t.api.post(`${url}?dryRun=All`, {}), 200);
    await expectStored('a.example');
    expect(answer(await t.api.post(url, {}), 200).fields).to.eql(fields);
  });

  it('takes what a GET has shown as its body, with that version as a precondition', async () => {
    const shown = await t.api.must('get', url);
    answer(await t.api.post(`${url}?fieldValidation=Strict`, shown), 200);
    await expectStored('b.example');
    answer(await t.api.post(url, shown), 409);
    expect((await t.api.post(`${url}?fieldValidation=Warn`, { extra: 1 })).warnings.join()).to.include('unknown field');
  });

  it('has no other verb, and no neighbour', async () => {
    for (const method of ['PUT', 'PATCH', 'DELETE']) answer(await t.api.send(method, url, {}), 405);
    for (const other of [`${url}/x`, `${t.path}/p/other`])
      expect(answer(await t.api.get(other), 404).details).to.eql({});
    expect(answer(await t.api.get(`${t.path}/none/defaults`), 404).details.name).to.equal('none');
    const { text } = await (await t.cluster.server()).admin.get('/metrics');
    expect(text).to.match(/apiserver_request_total\{.*resource="kubernetesnodeses",subresource="defaults"/);
  });

  it('needs its own right, and no other', async () => {
    const rule = (resource, verbs) => [{ apiGroups: [GROUP], resources: [resource], verbs }];
    await t.cluster.grant('editor', rule('kubernetesnodeses', ['*']), t.namespace);
    await t.cluster.grant('roller', rule('kubernetesnodeses/defaults', ['create']), t.namespace);
    const server = await t.cluster.server();
    answer(await server.as('editor').post(url, {}), 403);
    answer(await server.as('roller').get(url), 403);
    await expectStored('a.example');
    answer(await t.cluster.as('roller').post(url, {}), 200);
  });

  it('answers 503 as a create does', async () => {
    const { proxy, direct } = await proxiedServer();
    const rule = proxy.inject(SECRET_PATH, { code: 500 });
    const replies = await Promise.all([direct.get(url), direct.post(url, {})]).finally(rule.remove);
    expect(replies.map(({ code, headers }) => `${code} ${headers['retry-after']}`)).to.eql(['503 1', '503 1']);
    await expectStored('a.example');
  });

  it('loses no rival write, and does not go back to a value that it read before that', async () => {
    const { proxy, direct } = await proxiedServer();
    const rival = async () => {
      await t.cluster.setPlatformValues(workerImage('c.example'));
      await t.api.must('post', url, {});
      await t.api.must('patch', `${t.path}/p`, { spec: { maxReplicas: 4 } });
    };
    const rule = proxy.inject({ method: 'PUT', path: t.releases }, { before: rival }, 1);
    answer(await direct.post(url, {}), 200);
    expect([rule.hits(), await t.values('p')]).to.eql([
      1,
      { cluster: 'k', maxReplicas: 4, ...filledFrom('c.example') },
    ]);
  });

  it('works on a heavy application', async () => {
    const roles = Array.from({ length: 3000 }, (_, i) => `role-${i}`);
    await t.api.must('patch', `${t.path}/p`, { spec: { roles } });
    const asTable = t.api.with({ accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' });
    expect((await asTable.must('get', url)).rows[0].cells[1]).to.include('talos.imageFactoryURL');
    expect(answer(await t.api.post(url, {}), 200).fields.map(({ state }) => state)).to.eql(Array(3).fill('current'));
    expect(await t.values('p')).to.eql({ cluster: 'k', roles, ...filledFrom('b.example') });
  });

  it('is in discovery and in OpenAPI', async () => {
    const { resources } = await t.api.must('get', APPS);
    const [kind, verbs] = ['ApplicationDefaults', ['create', 'get']];
    expect(resources).to.deep.include({ name: 'postgreses/defaults', singularName: '', namespaced: true, kind, verbs });

    const gvk = { group: GROUP, version: 'v1alpha1', kind };
    const aggregated = t.api.with({ accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList' });
    const postgres = await until('aggregated discovery', async () => {
      const group = (await aggregated.must('get', '/apis')).items.find(({ metadata }) => metadata.name === GROUP);
      return group?.versions[0].resources?.find(({ resource }) => resource === 'postgreses');
    });
    expect(postgres.subresources).to.deep.include({ subresource: 'defaults', responseKind: gvk, verbs });

    const { paths, components } = await (await t.cluster.server()).admin.must('get', `/openapi/v3${APPS}`);
    const { get, post } = paths[`${APPS}/namespaces/{namespace}/postgreses/{name}/defaults`];
    expect([get['x-kubernetes-group-version-kind'], post.operationId]).to.eql([
      gvk,
      'createAppsCozystackIoV1alpha1NamespacedPostgresDefaults',
    ]);
    const model = components.schemas[post.requestBody.content['application/json'].schema.$ref.split('/').at(-1)];
    expect(model.properties).to.include.keys('fields', 'paths', 'metadata');
  });
});

describe('admission of a refresh', () => {
  let stage, namespace, item;
  beforeEach(async () => {
    stage = await testStage();
    namespace = await stage.cluster.namespace();
    const { path, object } = side(GROUP, namespace);
    item = `${path}/a`;
    await stage.admin.must('post', path, object('a'));
    await stage.admin.must('patch', item, { spec: { golden: true } });
  });
  afterEach(() => stage.clear());
  const refresh = () => stage.admin.post(`${item}/defaults`, { paths: ['image'] });

  it('shows an update of the application, and takes what a webhook sets for the choice of its owner', async () => {
    const mirror = patching({ op: 'replace', path: '/spec/image', value: 'mirrored' });
    const { asked } = await stage.webhook(namespace, 'mutating', () => mirror);
    await stage.settle();
    const { fields } = answer(await refresh(), 200);
    expect(fields).to.eql([{ path: 'image', state: 'chosen', stored: 'mirrored', current: 'golden' }]);
    const [{ operation, subResource, requestSubResource, object, oldObject }] = asked;
    expect([operation, subResource, requestSubResource]).to.eql(['UPDATE', undefined, 'defaults']);
    expect([object.kind, object.spec.image, object.spec.replicas, oldObject.spec.image]).to.eql([
      'Turnstile',
      'golden',
      2,
      undefined,
    ]);
  });

  it('lets a rule match the subresource alone', async () => {
    await stage.policy(namespace, {
      matchConstraints: { resourceRules: rules(['UPDATE'], { resources: ['turnstiles/defaults'] }) },
      validations: [{ expression: 'false', message: 'frozen', reason: 'Forbidden' }],
    });
    await stage.settle();
    answer(await stage.admin.patch(item, { spec: { replicas: 3 } }), 200);
    expect(answer(await refresh(), 403).message).to.include('frozen');
  });
});
