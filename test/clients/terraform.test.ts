import { expect } from 'chai';
import { patchApplicationDefaults, serveApplicationDefaults } from '../support/application-defaults.js';
import { testCluster } from '../support/cluster.js';
import { application, appsPath, definition, releasesPath } from '../support/objects.js';
import { until } from '../support/until.js';
import { Workspace } from './terraform.js';

const PLATFORM_VALUES = `_cluster:
  worker-image:
    catalog: "true"
    factory-url: https://factory.example.com
`;

const text = { type: 'string' };
const freeForm = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const withDefault = { name: text, tier: { ...text, default: 'basic' } };

/** Fields that the provider plans wrongly if v2 describes them as it does for a CRD, or as the definition does. */
const ASSORTED = definition('Assorted', {
  type: 'object',
  properties: {
    open: { ...freeForm, properties: withDefault },
    optional: { type: 'object', nullable: true, properties: withDefault },
    untyped: { properties: withDefault },
    extensible: { type: 'object', properties: withDefault, additionalProperties: text },
    overrides: { ...freeForm, default: {} },
    volumes: { type: 'array', default: [], items: freeForm },
    topics: { type: 'array', default: [], items: { type: 'object', properties: { name: text, config: freeForm } } },
    connections: { anyOf: [{ type: 'integer' }, text], 'x-kubernetes-int-or-string': true, default: 100 },
  },
});
const SCHEMALESS = definition('Schemaless');

describe('OpenTofu with the Kubernetes provider', function () {
  this.timeout(180_000);
  let cluster;
  let namespace;
  let workspace;

  const releases = async () => (await cluster.admin.must('get', releasesPath(namespace))).items;
  const storedValues = async () => (await releases())[0].spec.values;

  function configure(kind, spec) {
    workspace.configure({ app: application(kind, 'demo-a', spec, { namespace }) });
  }

  async function create(kind, spec) {
    configure(kind, spec);
    expect(await workspace.apply()).to.eql({ app: 'create' });
    expect(await workspace.plan()).to.eql({});
  }

  async function editInPlace(kind, spec) {
    const [before] = await releases();
    configure(kind, spec);
    expect(await workspace.apply()).to.eql({ app: 'update' });
    expect((await releases())[0].metadata.uid).to.equal(before.metadata.uid);
    expect(await workspace.plan()).to.eql({});
  }

  /** Imports an application that was made without Terraform. */
  async function adopt(kind, plural, spec) {
    await cluster.admin.must('post', appsPath(namespace, plural), application(kind, 'demo-a', spec));
    configure(kind, spec);
    const id = `apiVersion=apps.cozystack.io/v1alpha1,kind=${kind},namespace=${namespace},name=demo-a`;
    await workspace.must('import', 'kubernetes_manifest.app', id);
    // An import leaves the manifest out of the state, so the first apply is an update.
    await editInPlace(kind, spec);
  }

  async function destroy() {
    expect(await workspace.apply('-destroy')).to.eql({ app: 'delete' });
    expect(await releases()).to.be.empty;
  }

  before(async () => {
    cluster = await testCluster();
    await cluster.setPlatformValues(PLATFORM_VALUES);
    await cluster.define(ASSORTED);
    await cluster.define(SCHEMALESS);
    await cluster.server();
    const merged = async () => (await cluster.admin.get('/openapi/v2')).text.includes('SchemalessList');
    await until('the merged v2 document', merged, 90);
  });

  beforeEach(async () => {
    namespace = await cluster.namespace();
    workspace = await Workspace.create(cluster);
  });

  after(async () => {
    await cluster.setPlatformValues(undefined);
    await cluster.undefine(ASSORTED);
    await cluster.undefine(SCHEMALESS);
  });

  describe('for a Postgres with users', () => {
    const spec = { replicas: 3, resources: { cpu: 2 }, users: { shop: { password: 'one' } } };
    const users = { shop: { password: 'one', replication: false } };
    // From its first update on, the provider sends every value that it has read.
    const defaults = { size: '10Gi', version: 'v18', storageClass: '', external: false, databases: [] };

    it('creates, edits in place and destroys', async () => {
      await create('Postgres', spec);
      expect(await storedValues()).to.eql({ ...spec, users });

      const backup = { password: 'two', replication: true };
      const edit = { replicas: 4, resources: { cpu: '500m' }, databases: [{ name: 'orders' }] };
      await editInPlace('Postgres', { ...edit, users: { ...spec.users, backup } });
      expect(await storedValues()).to.eql({ ...defaults, ...edit, users: { ...users, backup } });
      await destroy();
    });

    it('imports', async () => {
      await adopt('Postgres', 'postgreses', spec);
      expect(await storedValues()).to.eql({ ...defaults, ...spec, users });
      await destroy();
    });

    it('refuses an undocumented key in the plan, and keeps one that somebody else has set', async () => {
      await create('Postgres', spec);
      configure('Postgres', { ...spec, tuning: 1 });
      expect((await workspace.run('plan')).stderr).to.include('incompatible with resource schema');

      await cluster.admin.must('patch', `${appsPath(namespace, 'postgreses')}/demo-a`, { spec: { tuning: 1 } });
      await editInPlace('Postgres', { ...spec, replicas: 4 });
      expect(await storedValues()).to.include({ replicas: 4, tuning: 1 });
    });
  });

  describe('for a pool', () => {
    const spec = { cluster: 'demo', maxReplicas: 3 };
    const filled = { osImage: { builtin: {} }, talos: { imageFactoryURL: 'https://factory.example.com' } };
    const pool = () => cluster.admin.must('get', `${appsPath(namespace, 'kubernetesnodeses')}/demo-a`);

    async function expectPlatformDefaults() {
      const { osImage, talos } = await storedValues();
      expect({ osImage, talos: { imageFactoryURL: talos.imageFactoryURL } }).to.eql(filled);
      expect((await pool()).status.platformDefaults).to.eql(['osImage', 'talos.imageFactoryURL']);
    }

    it('creates, edits in place and destroys, and leaves the platform defaults alone', async () => {
      await create('KubernetesNodes', spec);
      expect(await storedValues()).to.eql({ ...spec, ...filled });

      await editInPlace('KubernetesNodes', { ...spec, maxReplicas: 5 });
      expect(await storedValues()).to.include({ maxReplicas: 5 });
      await expectPlatformDefaults();
      await destroy();
    });

    it('imports, and leaves the platform defaults alone', async () => {
      await adopt('KubernetesNodes', 'kubernetesnodeses', spec);
      await expectPlatformDefaults();
      await destroy();
    });

    it('opts out of a platform default that the schema does not declare', async () => {
      await create('KubernetesNodes', { ...spec, osImage: {} });
      expect(await storedValues()).to.eql({ ...spec, ...filled, osImage: {} });
    });

    it("shares its schema with kubectl, which checks a List against it and takes the platform's fields", async () => {
      await create('KubernetesNodes', spec);
      const list = { apiVersion: 'v1', kind: 'List', items: [await pool()] };
      await cluster.mustKubectl(['replace', '-f', '-'], list);
    });
  });

  describe('for a Postgres with defaults from application-defaults.yaml', () => {
    const spec = { replicas: 3 };
    const filled = (size: string, cpu: number) => ({ size, resources: { cpu } });
    const offer = (values: object) => patchApplicationDefaults(cluster, JSON.stringify({ postgreses: values }));
    const item = () => `${appsPath(namespace, 'postgreses')}/demo-a`;
    let handBack;

    before(async () => (handBack = await serveApplicationDefaults(cluster)));
    beforeEach(() => offer(filled('20Gi', 1)));
    after(() => handBack());

    async function refreshTo(values: object) {
      await offer(values);
      await cluster.admin.must('post', `${item()}/defaults`, {});
    }

    async function expectStillPlatforms() {
      expect((await cluster.admin.must('get', item())).status.platformDefaults).to.eql(['resources.cpu', 'size']);
    }

    it('plans nothing after the create or a refresh, and an edit keeps what the refresh took', async () => {
      await create('Postgres', spec);
      expect(await storedValues()).to.eql({ ...spec, ...filled('20Gi', 1) });

      await refreshTo(filled('30Gi', 2));
      expect(await storedValues()).to.eql({ ...spec, ...filled('30Gi', 2) });
      expect(await workspace.plan()).to.eql({});

      await editInPlace('Postgres', { replicas: 4 });
      expect(await storedValues()).to.deep.include(filled('30Gi', 2));
      await expectStillPlatforms();
    });

    it("holds them back from a refresh after an update, until a patch sets today's values", async () => {
      await create('Postgres', spec);
      await editInPlace('Postgres', { replicas: 4 });
      await refreshTo(filled('30Gi', 2));
      expect(await storedValues()).to.deep.include(filled('20Gi', 1));

      await cluster.admin.must('patch', item(), { spec: filled('30Gi', 2) });
      expect(await workspace.plan()).to.eql({});
      await refreshTo(filled('40Gi', 3));
      await editInPlace('Postgres', { replicas: 5 });
      expect(await storedValues()).to.deep.include(filled('40Gi', 3));
      await expectStillPlatforms();
    });
  });

  it('creates and edits open, nullable and free-form fields', async () => {
    const named = { name: 'a' };
    const spec = { open: named, optional: named, untyped: named, extensible: named };
    await create('Assorted', spec);
    expect(await storedValues()).to.eql(spec);

    const edit = {
      overrides: { a: [1, 'b'] },
      volumes: [{ a: 1 }, { b: 'c' }],
      topics: [{ ...named, config: { a: 1 } }],
    };
    await editInPlace('Assorted', { ...spec, ...edit, connections: 200 });
    expect(await storedValues()).to.deep.include({ ...edit, connections: 200 });
  });

  it('creates and edits an application that has no schema', async () => {
    await create('Schemaless', { a: 1 });
    await editInPlace('Schemaless', { b: { c: ['d'] } });
    expect(await storedValues()).to.eql({ b: { c: ['d'] } });
  });
});
