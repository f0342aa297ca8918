import fs from 'node:fs';
import { expect } from 'chai';
import { decodeYaml } from '../../../apis/codec/yaml-codec.js';
import type { Replica } from '../../../controlplane/replica.js';
import { packageFile } from '../../../controlplane/system/package-files.js';
import { namesAt, parseReferences } from '../../../registry/apps/definitions/references.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { application, appsPath, definition, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';

const REFERENCES = 'apps.cozystack.io/references';
const MANAGED = 'apps.cozystack.io/externally-managed';

const refers = (...references: [path: string, kind: string][]) => ({
  [REFERENCES]: JSON.stringify(references.map(([path, kind]) => ({ path, kind }))),
});

describe('delete guards', () => {
  const definitions = [
    definition('Platter'),
    definition(
      'Machine',
      { type: 'object', properties: { boot: { type: 'string', default: 'system' } } },
      refers(['disks[].name', 'Platter'], ['boot', 'Platter']),
    ),
    definition('Yin', '', refers(['yin', 'Yin'], ['yang', 'Yang'])),
    definition('Yang', '', refers(['yin', 'Yin'])),
  ];
  let cluster: TestCluster;
  let proxy: FaultProxy;
  let server: Replica;
  let namespace: string;

  const path = (kind: string, name = '') => `${appsPath(namespace, `${kind.toLowerCase()}s`)}${name && `/${name}`}`;
  const create = (kind: string, name: string, spec: object = {}, metadata?: object) =>
    server.admin.must<any>('post', path(kind), application(kind, name, spec, metadata));
  const remove = (kind: string, name = '') => server.admin.delete<any>(path(kind, name));
  const exists = async (kind: string, name: string) => (await server.admin.get(path(kind, name))).code === 200;
  const lookups = (request: any) => request.method === 'GET' && request.path === releasesPath(namespace);
  const namespaceReads = (request: any) => request.path === `/api/v1/namespaces/${namespace}`;

  async function refusal(kind: string, name: string) {
    const { body } = await remove(kind, name);
    expect(body).to.include({ code: 403, reason: 'Forbidden' });
    expect(await exists(kind, name)).to.equal(true);
    return body.message;
  }

  before(async () => {
    cluster = await testCluster();
    await Promise.all(definitions.map((one) => cluster.define(one)));
    proxy = await cluster.faultProxy();
    server = await cluster.startServer({ via: proxy, args: ['--allow-owner-references'] });
  });
  beforeEach(async () => (namespace = await cluster.namespace()));
  afterEach(() => proxy.clear());
  after(async () => {
    await server.stop();
    await Promise.all(definitions.map((one) => cluster.undefine(one)));
  });

  describe('references', () => {
    it('keeps an application until all that use it are gone, terminating ones included', async () => {
      await create('Platter', 'data');
      await create('Machine', 'one', { disks: [{ name: 'data' }] });
      await create('Machine', 'two', { disks: [{ name: 'data' }] }, { finalizers: ['example.com/hold'] });
      expect(await refusal('Platter', 'data')).to.include('in use by Machine "one", Machine "two"');
      await remove('Machine');
      expect(await refusal('Platter', 'data')).to.include('in use by Machine "two" (terminating)');
      await server.admin.must('patch', path('Machine', 'two'), { metadata: { finalizers: [] } });
      expect((await remove('Platter', 'data')).code).to.equal(200);
    });

    it('counts a name that only a schema default gives, and none from another namespace', async () => {
      await create('Platter', 'system');
      await create('Machine', 'one');
      expect(await refusal('Platter', 'system')).to.include('Machine "one"');
      namespace = await cluster.namespace();
      await create('Platter', 'system');
      expect((await remove('Platter', 'system')).code).to.equal(200);
    });

    it('lets a cycle go, once nothing outside it uses a member', async () => {
      await create('Yin', 'self', { yin: 'self' });
      expect((await remove('Yin', 'self')).code).to.equal(200);

      await create('Yin', 'a', { yin: 'b' });
      await create('Yin', 'b', { yang: 'c' });
      await create('Yang', 'c', { yin: 'a' });
      await create('Yang', 'outside', { yin: 'a' });
      expect(await refusal('Yin', 'a')).to.include('Yang "outside"');
      expect(await refusal('Yang', 'c')).to.include('Yin "b"');
      await remove('Yang', 'outside');
      expect((await remove('Yang', 'c')).code).to.equal(200);
      expect(await refusal('Yin', 'b')).to.include('Yin "a"');
    });

    it('asks the host nothing for a kind that nothing refers to, and for one list otherwise', async () => {
      await Promise.all([create('Machine', 'one'), create('Platter', 'data')]);
      await remove('Machine', 'one');
      expect(proxy.seen(lookups)).to.have.length(0);
      const before = proxy.seen(namespaceReads).length;
      await remove('Platter', 'data');
      expect(proxy.seen(lookups).map(({ query }) => query.get('labelSelector'))).to.eql([
        'apps.cozystack.io/application.group=apps.cozystack.io,apps.cozystack.io/application.kind in (Machine)',
      ]);
      expect(proxy.seen(namespaceReads)).to.have.length(before);
    });

    for (const fault of [{ code: 500 }, { code: 403 }, { code: 404 }, 'reset'] as const) {
      it(`answers 503 and deletes nothing if the lookup meets ${JSON.stringify(fault)}`, async () => {
        await create('Platter', 'data');
        proxy.inject(lookups, fault);
        expect((await remove('Platter', 'data')).code).to.equal(503);
        expect(await exists('Platter', 'data')).to.equal(true);
      });
    }

    it('refuses an owner for what is in use, on a create too', async () => {
      const { apiVersion, kind, metadata } = await create('Machine', 'one', { disks: [{ name: 'data' }] });
      const owned = { ownerReferences: [{ apiVersion, kind, name: 'one', uid: metadata.uid }] };
      const created = await server.admin.post<any>(path('Platter'), application('Platter', 'data', {}, owned));
      await create('Platter', 'data');
      const patched = await server.admin.patch<any>(path('Platter', 'data'), { metadata: owned });
      for (const { body } of [created, patched])
        expect(`${body.code} ${body.message}`).to.match(/^403 .*Machine "one"/);
      await create('Platter', 'spare', {}, owned);
    });

    it('skips what is in use in a deletecollection, with a warning, and frees a chain in rounds', async () => {
      await Promise.all([create('Yin', 'a'), create('Yin', 'b', { yin: 'a' }), create('Yin', 'kept')]);
      await create('Yang', 'user', { yin: 'kept' });
      const { body, warnings } = await remove('Yin');
      expect(body.items.map(({ metadata }: any) => metadata.name)).to.eql(['b', 'a']);
      expect(warnings.join()).to.match(/not deleted.*kept.*Yang/);
    });

    it('takes any text of a kind whose references cannot be read for a name, and holds nothing else', async () => {
      const broken = definition('Riddle', '', { [REFERENCES]: '[{' });
      await cluster.define(broken);
      try {
        const labels = {
          'apps.cozystack.io/application.group': 'apps.cozystack.io',
          'apps.cozystack.io/application.kind': 'Riddle',
        };
        const chartRef = { kind: 'ExternalArtifact', name: 'riddle' };
        await cluster.admin.must('post', releasesPath(namespace), {
          apiVersion: 'helm.toolkit.fluxcd.io/v2',
          kind: 'HelmRelease',
          metadata: { name: 'riddle-one', labels },
          spec: { interval: '5m', chartRef, values: { deep: [{ down: 'data' }] } },
        });
        await until('the kind', () => exists('Riddle', 'one'));
        await Promise.all([create('Platter', 'data'), create('Platter', 'other')]);
        expect(await refusal('Platter', 'data')).to.match(/Riddle "one".*"riddle" cannot be read/);
        expect((await remove('Platter', 'other')).code).to.equal(200);
        expect((await remove('Riddle', 'one')).code).to.equal(200);
      } finally {
        await cluster.undefine(broken);
      }
    });

    it("ships annotations that find the names in Cozystack's specs", () => {
      const spec = { disks: [{ name: 'data' }], cluster: 'prod', source: { disk: { name: 'base' } } };
      const found = fs.readdirSync(packageFile('examples/references')).flatMap((file) => {
        const { metadata } = decodeYaml(fs.readFileSync(packageFile(`examples/references/${file}`), 'utf8'))
          .value as any;
        return parseReferences(metadata.annotations[REFERENCES]).map(
          (one) => `${file} ${one.kind} ${namesAt(one, spec)}`,
        );
      });
      expect(found).to.have.members([
        'kubernetes-nodes.yaml Kubernetes prod',
        'vm-disk.yaml VMDisk base',
        'vm-instance.yaml VMDisk data',
      ]);
    });
  });

  describe('externally-managed', () => {
    it("names the manager, and lets the caller lift the application's mark", async () => {
      await create('Machine', 'one', {}, { annotations: { [MANAGED]: 'terraform' } });
      expect(await refusal('Machine', 'one'))
        .to.include('"terraform"')
        .and.include(`kubectl annotate -n ${namespace} machines.apps.cozystack.io one ${MANAGED}-`);
      await server.admin.must('patch', path('Machine', 'one'), { metadata: { annotations: { [MANAGED]: null } } });
      expect((await remove('Machine', 'one')).code).to.equal(200);
    });

    it("keeps the release's mark out of the caller's reach", async () => {
      await create('Machine', 'one');
      const release = `${releasesPath(namespace)}/machine-one`;
      await cluster.admin.must('patch', release, { metadata: { annotations: { [MANAGED]: 'billing' } } });
      await server.admin.must('patch', path('Machine', 'one'), { metadata: { annotations: { [MANAGED]: null } } });
      expect(await refusal('Machine', 'one')).to.match(/"billing".*helmrelease machine-one/);
    });

    it('answers 503 if it cannot tell whether the namespace is terminating', async () => {
      await create('Machine', 'one', {}, { annotations: { [MANAGED]: '' } });
      expect(await refusal('Machine', 'one')).to.include('an unnamed manager');
      proxy.inject(namespaceReads, { code: 500 });
      expect((await remove('Machine', 'one')).code).to.equal(503);
    });
  });

  it('holds nothing in a terminating namespace', async () => {
    const hold = { finalizers: ['example.com/hold'] };
    await create('Platter', 'data', {}, { ...hold, annotations: { [MANAGED]: 'terraform' } });
    await create('Machine', 'one', { disks: [{ name: 'data' }] }, hold);
    await cluster.admin.must('delete', `/api/v1/namespaces/${namespace}`);
    const { body, warnings } = await remove('Platter');
    expect([body.items.length, warnings]).to.eql([1, []]);
    proxy.inject(lookups, { code: 500 });
    expect((await remove('Platter', 'data')).code).to.be.within(200, 202);
  });
});
