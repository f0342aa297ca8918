import fs from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { parseDefaultRules } from '../../../registry/apps/platform-defaults/rules.js';
import { APPLY_PATCH, testCluster } from '../../support/cluster.js';
import { definition, DEFINITIONS } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { answer, databases, filledFrom, kindIn, pools, workerImage } from './fixture.js';

const ANNOTATION = 'apps.cozystack.io/create-defaults';

describe('defaults that a definition declares', () => {
  const rules = [
    { path: 'storage.class', from: '_cluster.storage.class' },
    { path: 'workers', from: '_cluster.workers' },
    { path: 'backup', value: { enabled: true }, when: 'has(spec.tier) && spec.tier.startsWith("prod")' },
    { path: 'zone', value: 'eu', when: 'has(cluster.region)' },
    { path: 'image', from: '_cluster.image', overSchemaDefault: true },
  ];
  const properties = {
    workers: { type: 'integer' },
    image: { type: 'string', default: 'stock' },
    storage: { type: 'object', properties: { class: { type: 'string' } } },
  };
  const queue = definition('Queue', { type: 'object', properties }, { [ANNOTATION]: JSON.stringify(rules) });
  let cluster, t;

  before(async () => {
    cluster = await testCluster();
    await cluster.server();
    await cluster.define(queue);
  });
  beforeEach(async () => (t = await kindIn('Queue', 'queues', 'queue-')));
  after(async () => {
    await cluster.undefine(queue);
    await cluster.setPlatformValues(undefined);
  });

  const cases = [
    [
      '_cluster: {storage: {class: fast}, workers: 3, region: x}',
      {},
      { storage: { class: 'fast' }, workers: 3, zone: 'eu' },
    ],
    ['_cluster: {storage: {class: 7}}', {}, { storage: { class: '7' } }],
    ['_cluster: {storage: {class: fast}}', { storage: { class: '' } }, { storage: { class: '' } }],
    ['_cluster: {storage: {class: ""}, workers: null, worker-image: [unrelated]}', {}, {}],
    [undefined, { tier: 'prod' }, { tier: 'prod', backup: { enabled: true } }],
  ];
  for (const [values, spec, stored] of cases) {
    it(`fills ${JSON.stringify(spec)} from ${values}`, async () => {
      await cluster.setPlatformValues(values);
      await t.create('a', spec);
      expect(await t.values('a')).to.deep.equal(stored);
    });
  }

  it('keeps a value that overrode the schema default when the same manifest comes again', async () => {
    await cluster.setPlatformValues('_cluster: {image: golden}');
    const [item, manifest] = [`${t.path}/a`, t.object('a', { image: 'stock' })];
    const apply = () => t.api.patch(`${item}?fieldManager=ci`, manifest, APPLY_PATCH);
    const clientSide = () => t.api.patch(`${item}?fieldManager=kubectl-client-side-apply`, { spec: manifest.spec });
    answer(await apply(), 201);
    for (const write of [apply, clientSide, () => t.api.put(item, manifest)]) {
      const reply = await write();
      const { metadata, spec, status } = answer(reply, 200);
      expect([metadata.generation, spec.image, status.platformDefaults]).to.deep.equal([1, 'golden', ['image']]);
      expect(reply.warnings.join()).to.include('spec.image');
    }
    answer(await t.api.patch(item, { spec: manifest.spec }), 200);
    expect(await t.values('a')).to.deep.equal({ image: 'stock' });
  });

  const unsure = [
    ['_cluster: {storage: s3cr3t}', {}, '_cluster.storage is not a map'],
    ['_cluster: {workers: s3cr3t}', {}, 'workers does not fit the schema'],
    ['_cluster: {}', { tier: 1 }, 'rule for backup cannot be evaluated'],
  ];
  for (const [values, spec, why] of unsure) {
    it(`answers 500 when ${why}`, async () => {
      await cluster.setPlatformValues(values);
      expect(answer(await t.post('a', spec), 500).message)
        .to.include(why)
        .and.not.include('s3cr3t');
      expect(await t.releaseCount()).to.equal(0);
    });
  }

  describe('the examples', () => {
    async function withExample(file, name, kind, check) {
      const patch = load(
        fs.readFileSync(new URL(`../../../examples/create-defaults/${file}`, import.meta.url), 'utf8'),
      );
      const probe = () => kind.api.must('post', `${kind.path}?dryRun=All`, kind.object('probe', check.sent));
      await cluster.admin.must('patch', `${DEFINITIONS}/${name}`, patch);
      try {
        await until('the rules', async () => (await probe()).status.platformDefaults?.includes(check.path));
        await kind.create('a', check.sent);
        return await kind.values('a');
      } finally {
        await cluster.admin.must('patch', `${DEFINITIONS}/${name}`, {
          metadata: { annotations: { [ANNOTATION]: null } },
        });
        await until('the rules to go', async () => !(await probe()).status.platformDefaults?.includes(check.path));
      }
    }

    it("fill a pool over the schema defaults that a form sends, and keep the caller's own value", async () => {
      await cluster.setPlatformValues(workerImage('a.example'));
      const sent = { talos: { imageFactoryURL: 'https://factory.talos.dev', installerRepository: 'mine' } };
      const stored = await withExample('pools-from-forms.yaml', 'kubernetes-nodes', await pools(), {
        sent,
        path: 'talos.imageFactoryURL',
      });
      expect(stored).to.deep.equal({
        ...filledFrom('a.example'),
        talos: { imageFactoryURL: 'https://a.example', installerRepository: 'mine' },
      });
    });

    it('set a storage class', async () => {
      await cluster.setPlatformValues('_cluster: {storage-class: fast}');
      const check = { sent: { storageClass: '' }, path: 'storageClass' };
      expect(await withExample('storage-class.yaml', 'postgres', await databases(), check)).to.deep.equal({
        storageClass: 'fast',
      });
    });

    it('set registry mirrors beside the built-in rules', async () => {
      await cluster.setPlatformValues(`${workerImage('a.example')}  registry-mirrors: {docker.io: {endpoints: [m]}}\n`);
      const stored = await withExample('registry-mirrors.yaml', 'kubernetes-nodes', await pools(), {
        sent: {},
        path: 'talos.registryMirrors',
      });
      expect(stored.talos).to.deep.equal({
        ...filledFrom('a.example').talos,
        registryMirrors: { 'docker.io': { endpoints: ['m'] } },
      });
    });
  });
});

describe('rules that cannot be parsed', () => {
  const cases = [
    ['{', /JSON/],
    ['{}', /list/],
    ['[{"path":"a"}]', /entry 1: give either from or value/],
    ['[{"path":"a","value":1,"from":"_cluster.a"}]', /either/],
    ['[{"path":"a","from":"_namespace.a"}]', /must start with "_cluster\."/],
    ['[{"path":"_a","value":1}]', /reserved/],
    ['[{"path":"a..b","value":1}]', /dotted/],
    ['[{"path":"a","value":null}]', /null/],
    ['[{"path":"a","value":1,"wehn":"true"}]', /unknown key "wehn"/],
    ['[{"path":"a","value":1,"when":"object.a"}]', /object/],
    ['[{"path":"a","value":{}},{"path":"a.b","value":1}]', /a\.b lies within a/],
  ];
  for (const [text, why] of cases) {
    it(`names the cause in ${text}`, () => expect(() => parseDefaultRules([], text)).to.throw(why));
  }
});
