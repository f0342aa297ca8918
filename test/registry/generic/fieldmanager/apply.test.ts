import { expect } from 'chai';
import { RECORD_FORMAT } from '../../../../registry/backing/records.js';
import { LAST_APPLIED } from '../../../../registry/generic/fieldmanager/last-applied.js';
import { APPLY_PATCH, inFreshNamespace, JSON_PATCH, type TestCluster } from '../../../support/cluster.js';
import { application, appsPath, releasesPath } from '../../../support/objects.js';
import { foreignRelease, identity } from '../../apps/fixture.js';
import { ownedPaths } from './gadgets.js';

describe('server-side apply', () => {
  let cluster: TestCluster;
  let namespace: string;
  inFreshNamespace((...given) => ([cluster, namespace] = given));

  /** The ways to reach one application and its HelmRelease. */
  function subject(kind: string, plural: string, prefix: string, name: string) {
    const path = () => `${appsPath(namespace, plural)}/${name}`;
    const releasePath = () => `${releasesPath(namespace)}/${prefix}${name}`;
    const release = () => cluster.admin.must<any>('get', releasePath());
    return {
      path,
      release,
      read: () => cluster.admin.must<any>('get', path()),
      values: async () => (await release()).spec.values,
      editRelease: (patch: object) => cluster.admin.must('patch', releasePath(), patch),
      apply: (query: string, spec?: object, metadata?: object) =>
        cluster.admin.patch<any>(
          `${path()}?fieldManager=${query}`,
          application(kind, name, spec, metadata),
          APPLY_PATCH,
        ),
      async kubectl(flags: string[], spec: object) {
        const manifest = application(kind, name, spec);
        const { status, stderr } = await cluster.kubectl(['apply', '-n', namespace, '-f', '-', ...flags], manifest);
        expect(status, stderr).to.equal(0);
        return stderr;
      },
    };
  }

  const db = subject('Postgres', 'postgreses', 'postgres-', 'db');
  const pool = subject('KubernetesNodes', 'kubernetesnodeses', 'kubernetes-nodes-', 'k-md0');

  it('writes nothing and moves no time when nothing changes', async () => {
    const manifest = { replicas: 2, users: { ann: {} }, databases: [{ name: 'shop' }] };
    expect((await db.apply('one', manifest)).code).to.equal(201);
    const backdate = [{ op: 'replace', path: '/metadata/managedFields/0/time', value: '2020-01-01T00:00:00Z' }];
    await cluster.admin.must('patch', db.path(), backdate, JSON_PATCH);
    const before = await db.read();
    expect((await db.apply('one', manifest)).body).to.deep.equal(before);
  });

  it('stores a field that it names at its default, and lets go of it when it leaves the manifest', async () => {
    await db.apply('one', { version: 'v18' });
    expect(await db.values()).to.deep.equal({ version: 'v18' });
    await db.apply('one', { replicas: 3 });
    expect(await db.values()).to.deep.equal({ replicas: 3 });
  });

  it('settles in one apply when a null replaces what the manifest had', async () => {
    const { apply, values } = subject('Postgres', 'postgreses', 'postgres-', 'a');
    await apply('one', { resources: { cpu: 1 } });
    const { metadata } = (await apply('one', { resources: null })).body;
    expect(await values()).to.deep.equal({});
    expect((await apply('one', { resources: null })).body.metadata).to.deep.equal(metadata);
  });

  it('gives appVersion, which is ignored, no owner to conflict with', async () => {
    for (const manager of ['one', 'two']) {
      const manifest = { ...application('Postgres', 'a', { replicas: 3 }), appVersion: manager };
      const url = `${appsPath(namespace, 'postgreses')}/a?fieldManager=${manager}`;
      const { code, text } = await cluster.admin.patch(url, manifest, APPLY_PATCH);
      expect(code, text).to.be.below(300);
      expect(text).not.to.include('appVersion');
    }
  });

  it('records a new owner without starting a Helm upgrade', async () => {
    await db.apply('one', { replicas: 3 });
    const { body } = await db.apply('two', { replicas: 3 });
    expect(ownedPaths(body)).to.deep.equal({ one: ['spec.replicas'], two: ['spec.replicas'] });
    expect((await db.release()).metadata.generation).to.equal(1);
  });

  it("keeps one manager's stored values as they are when another applies", async () => {
    await db.apply('one', { version: 'v18', databases: [{ name: 'a' }] });
    await db.apply('two', { databases: [{ name: 'b' }] });
    expect(await db.values()).to.deep.equal({ version: 'v18', databases: [{ name: 'a' }, { name: 'b' }] });
  });

  it('leaves a value of the wrong type to validation', async () => {
    const { code, body } = await db.apply('one', { users: ['ann'], databases: { name: 'a' } });
    expect(code).to.equal(422);
    expect(body.details.causes.map((cause: any) => cause.field)).to.have.members(['spec.users', 'spec.databases']);
  });

  it('does not let a caller forge the record', async () => {
    await db.apply('one', { replicas: 3 }, { annotations: { [RECORD_FORMAT.managedFieldsKey]: '1.x.y' } });
    expect(ownedPaths(await db.read()).one).to.include('spec.replicas');
  });

  describe('after an edit of the HelmRelease itself', () => {
    beforeEach(async () => {
      await db.apply('one', { replicas: 3, external: true });
    });

    it('credits the new fields to cozystack-api, and still prunes its own', async () => {
      await db.editRelease({ spec: { values: { size: '5Gi', external: null } } });
      expect((await db.read()).spec).to.include({ replicas: 3, size: '5Gi', external: false });
      expect((await db.apply('one', { size: '6Gi' })).body.message).to.include('"cozystack-api"');
      const { body } = await db.apply('one', { version: 'v17' });
      expect(ownedPaths(body)).to.deep.equal({ one: ['spec.version'], 'cozystack-api': ['spec.size'] });
      expect(await db.values()).to.deep.equal({ size: '5Gi', version: 'v17' });
    });

    it('does so even if another write came between', async () => {
      await db.editRelease({ spec: { values: { size: '5Gi' } } });
      await cluster.admin.must('patch', db.path(), { metadata: { labels: { team: 'a' } } });
      expect(ownedPaths((await db.apply('one', { replicas: 3 })).body)['cozystack-api']).to.deep.equal(['spec.size']);
    });

    it('is not blocked by a stored value of the wrong type', async () => {
      await db.editRelease({ spec: { values: { databases: 'none', users: [1] } } });
      expect((await db.apply('one', { replicas: 4 })).code).to.equal(200);
      expect((await db.apply('one&force=true', { databases: [{ name: 'a' }] })).code).to.equal(200);
      expect(await db.values()).to.deep.equal({ databases: [{ name: 'a' }], users: [1] });
    });

    for (const [what, record] of [
      ['missing', null],
      ['damaged', '1.abc.!!'],
    ]) {
      it(`reads whole with a ${what} record, and the next apply removes nothing`, async () => {
        await db.editRelease({ metadata: { annotations: { [RECORD_FORMAT.managedFieldsKey]: record } } });
        const read = await db.read();
        expect(read.spec).to.include({ replicas: 3, external: true });
        expect(read.metadata.managedFields).to.be.undefined;
        const { body } = await db.apply('one', { replicas: 3 });
        expect(ownedPaths(body)['cozystack-api']).to.include.members(['spec.replicas', 'spec.external']);
        expect(await db.values()).to.deep.equal({ replicas: 3, external: true });
      });
    }
  });

  describe('after a switch from the Go server, which records no owners', () => {
    const inGit = { replicas: 3, users: { ann: { replication: true } } };
    const values = { ...inGit, users: { ...inGit.users, bob: { replication: false } }, databases: [{ name: 'shop' }] };
    const copy = JSON.stringify(application('Postgres', 'db', inGit));

    beforeEach(async () => {
      const annotations = { [`apps.cozystack.io-${LAST_APPLIED}`]: copy };
      const release = foreignRelease('postgres-db', values, { labels: identity('Postgres', 'db'), annotations });
      await cluster.admin.must('post', releasesPath(namespace), release);
    });

    const managers = async () => Object.keys(ownedPaths(await db.read()));

    it('gives the fields to no manager that Flux takes over, also after edits with kubectl', async () => {
      await cluster.admin.must('patch', `${db.path()}?fieldManager=kubectl-edit`, { spec: { external: true } });
      await db.apply('kustomize-controller&force=true', inGit);
      expect(await managers()).to.have.members(['kustomize-controller', 'cozystack-api']);
    });

    it("loses nothing to kubectl's move from client-side to server-side apply", async () => {
      for (const replicas of [4, 5]) await db.kubectl(['--server-side'], { ...inGit, replicas });
      expect(await db.values()).to.deep.equal({ ...values, replicas: 5 });
    });

    it('credits before-first-apply only once a caller has cleared the owners', async () => {
      await db.apply('one', inGit);
      await cluster.admin.must('patch', db.path(), { metadata: { managedFields: [{}] } });
      await cluster.admin.must('patch', db.path(), { spec: { external: true } });
      expect(await managers()).to.be.empty;
      await db.apply('one', inGit);
      await cluster.admin.must('patch', `${db.path()}?fieldManager=two`, { spec: { external: false } });
      expect(await managers()).to.have.members(['one', 'two', 'before-first-apply']);
    });
  });

  describe('with platform defaults', () => {
    const platform = (host: string) =>
      cluster.setPlatformValues(
        JSON.stringify({ _cluster: { 'worker-image': { catalog: 'true', 'factory-url': `https://${host}` } } }),
      );
    const FILLED = { osImage: { builtin: {} }, talos: { imageFactoryURL: 'https://a.example' } };
    const isPlatformDefault = (path: string) => /^spec\.(osImage|talos\.imageFactoryURL)/.test(path);

    beforeEach(() => platform('a.example'));
    after(() => cluster.setPlatformValues(undefined));

    it('fills them once, gives them no owner, and neither drops nor refreshes them', async () => {
      const created = await pool.apply('ci', { cluster: 'k' });
      expect(ownedPaths(created.body)).to.deep.equal({ ci: ['spec.cluster'] });
      await platform('b.example');
      expect((await pool.apply('ci', { cluster: 'k' })).body.metadata).to.deep.equal(created.body.metadata);
      expect(await pool.values()).to.deep.equal({ cluster: 'k', ...FILLED });
    });

    it('writes nothing for a manifest that sets one to null again', async () => {
      const manifest = { cluster: 'k', osImage: null, talos: { imageFactoryURL: null } };
      const created = await pool.apply('ci', manifest);
      expect((await pool.apply('ci', manifest)).body.metadata).to.deep.equal(created.body.metadata);
      expect(await pool.values()).to.deep.equal({ cluster: 'k', ...FILLED });
    });

    it('writes nothing either for a manifest that names nothing else', async () => {
      const created = await pool.apply('ci', { osImage: null });
      expect((await pool.apply('ci', { osImage: null })).body.metadata).to.deep.equal(created.body.metadata);
      expect((await pool.apply('ci', { maxReplicas: 3 })).code).to.equal(200);
    });

    it('keeps them when their parent leaves the manifest', async () => {
      await pool.apply('ci', { cluster: 'k', talos: { version: 'v1.12.0' } });
      await pool.apply('ci', { cluster: 'k' });
      expect(await pool.values()).to.deep.equal({ cluster: 'k', ...FILLED });
    });

    it('lets a manifest take one without a conflict, and then treats it as any field', async () => {
      await cluster.admin.must(
        'post',
        appsPath(namespace, 'kubernetesnodeses'),
        application('KubernetesNodes', 'k-md0', { cluster: 'k' }),
      );
      const { body } = await pool.apply('ci', { talos: { imageFactoryURL: 'https://own.example' } });
      expect(ownedPaths(body).ci).to.deep.equal(['spec.talos.imageFactoryURL']);
      expect(body.status.platformDefaults.join()).to.not.include('imageFactoryURL');
      expect((await pool.apply('ci', { cluster: 'k' })).body.spec.talos.imageFactoryURL).to.equal(
        'https://factory.talos.dev',
      );
    });

    it('keeps them, unowned, when all of our records are gone', async () => {
      await pool.apply('ci', { cluster: 'k' });
      await pool.editRelease({ metadata: { annotations: null } });
      const { body } = await pool.apply('ci&force=true', { cluster: 'k', talos: { version: 'v1.12.0' } });
      expect(Object.values(ownedPaths(body)).flat().filter(isPlatformDefault)).to.be.empty;
      await pool.apply('ci', { cluster: 'k' });
      expect(await pool.values()).to.deep.equal({ cluster: 'k', ...FILLED });
    });

    it("keeps them through kubectl's move to server-side apply and back", async () => {
      await pool.kubectl([], { cluster: 'k', maxReplicas: 3, minReplicas: 1, talos: { version: 'v1.12.0' } });
      await platform('b.example');
      expect(await pool.kubectl(['--server-side'], { cluster: 'k', maxReplicas: 4 })).to.equal('');
      expect(await pool.values()).to.deep.equal({ cluster: 'k', maxReplicas: 4, ...FILLED });
      expect(ownedPaths(await pool.read())).to.not.have.property('kubectl-client-side-apply');
      await pool.kubectl([], { cluster: 'k' });
      expect(await pool.values()).to.deep.equal({ cluster: 'k', ...FILLED });
    });
  });
});
