import { expect } from 'chai';
import { ConsoleClient } from '../dashboard/console-client.js';
import { Platform, PLATFORM_TALOS, PUBLIC_FACTORY, SHOP } from '../dashboard/platform.js';
import { application, appsPath, DEFINITIONS, releasesPath } from '../support/objects.js';
import { until } from '../support/until.js';

const CORE = '/apis/core.cozystack.io/v1alpha1';
const KIND_LABEL = 'apps.cozystack.io/application.kind';
const POSTGRESES = appsPath(SHOP, 'postgreses');
const POOLS = appsPath(SHOP, 'kubernetesnodeses');
const corePath = (plural: string) => `${CORE}/namespaces/${SHOP}/${plural}`;

/** What the untouched forms send: every default of the schema, and the default storage class. */
const POSTGRES_FORM = {
  replicas: 2,
  size: '10Gi',
  version: 'v18',
  storageClass: 'replicated',
  external: false,
  resources: {},
  users: {},
  databases: [],
};
const POOL_FORM = {
  cluster: '',
  minReplicas: 0,
  maxReplicas: 10,
  roles: [],
  talos: {
    version: 'v1.13.6',
    imageFactoryURL: PUBLIC_FACTORY,
    installerRepository: 'factory.talos.dev/installer',
    registryMirrors: {},
  },
};

const postgres = (name: string, spec: object) => application('Postgres', name, spec, { namespace: SHOP });
const pool = (name: string, spec: object = POOL_FORM) =>
  application('KubernetesNodes', name, spec, { namespace: SHOP });

describe("the requests of Cozystack's dashboard", function () {
  this.timeout(120_000);
  let platform: Platform;
  let client: ConsoleClient;
  let api: ConsoleClient['api'];

  const showPicker = () => client.show(`${CORE}/tenantnamespaces`, { labelSelector: `tenant.cozystack.io/${SHOP}` });

  before(async () => {
    platform = await Platform.start();
    client = new ConsoleClient(platform.user);
    api = client.api;
  });

  afterEach(() => client.closePage());
  after(() => platform?.cluster.stop());

  it("offers the user's tenants, the parent of the chosen one included", async () => {
    expect((await client.show(`${CORE}/tenantnamespaces`)).names()).to.eql(['tenant-root', SHOP]);
    expect((await showPicker()).names()).to.eql(['tenant-root', SHOP]);
  });

  it('fills the dropdowns and the modules page', async () => {
    const options = await client.show(corePath('options'));
    expect(options.items.get('storageclass').spec.items).to.eql([
      { value: 'replicated', label: 'replicated (default)', default: true },
    ]);

    const modules = await client.show(corePath('tenantmodules'));
    const labels = { 'internal.cozystack.io/tenantmodule': 'true', [KIND_LABEL]: 'Etcd' };
    await platform.cluster.admin.must('post', releasesPath(SHOP), {
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      metadata: { name: 'etcd', labels },
      spec: { interval: '5m', chartRef: { kind: 'ExternalArtifact', name: 'etcd' } },
    });
    await modules.whenShows('etcd', (item) => item?.metadata.labels[KIND_LABEL] === 'Etcd');
    expect((await api.get(`${CORE}/tenantmodules`)).code).to.equal(403);
  });

  it('creates, shows, edits and deletes a Postgres', async () => {
    const list = await client.show(POSTGRESES);
    const created = await api.post(POSTGRESES, postgres('orders', POSTGRES_FORM));
    expect([created.code, created.warnings]).to.eql([201, []]);
    await platform.markReady('postgres-orders', '1.2.3');
    await list.whenShows('orders', (item) => item?.status?.version === '1.2.3');
    expect(list.items.get('orders').status.conditions[0]).to.include({ type: 'Ready', status: 'True' });

    await platform.cluster.admin.must('patch', `${POSTGRESES}/orders`, { metadata: { labels: { team: 'sales' } } });
    const { spec } = await api.must<any>('get', `${POSTGRESES}/orders`);
    await api.must('put', `${POSTGRESES}/orders`, postgres('orders', { ...spec, replicas: 4 }));
    await list.whenShows('orders', (item) => item.spec.replicas === 4);
    expect(list.items.get('orders').metadata.labels).to.include({ team: 'sales' });
    expect(await platform.storedValues('postgres-orders')).to.eql({ ...POSTGRES_FORM, replicas: 4 });

    await api.must('delete', `${POSTGRESES}/orders`);
    await list.whenShows('orders', (item) => !item);
    expect(list.lists).to.equal(1);
  });

  it("reads an application's Secrets, and no others", async () => {
    await platform.addPostgresSecret('orders', 'orders-superuser', { password: 'hidden' }, { forTenants: false });
    await platform.addPostgresSecret('other', 'other-credentials', { password: 'unrelated' });
    await platform.addPostgresSecret('orders', 'orders-credentials', { password: 'open sesame' });
    const labelSelector = `${KIND_LABEL}=Postgres,apps.cozystack.io/application.name=orders`;
    const secret = await api.must<any>('get', `${corePath('tenantsecrets')}/orders-credentials`);
    expect([secret.type, atob(secret.data.password)]).to.eql(['Opaque', 'open sesame']);
    const { items } = await api.must<any>(
      'get',
      `${corePath('tenantsecrets')}?${new URLSearchParams({ labelSelector })}`,
    );
    expect(items).to.eql([secret]);
  });

  it('puts every bad field into the message, which is all that the page shows', async () => {
    const { code, body } = await api.post(POSTGRESES, postgres('typo', { replicas: 'many', version: 'v1' }));
    expect(code).to.equal(422);
    expect(body.message).to.include('spec.replicas: Invalid value').and.include('spec.version: Unsupported value');
  });

  it('refuses a pool while the platform defaults are unreadable', () =>
    platform.whileSecretsAreUnreadable(async () => {
      const { code, body } = await api.post(POOLS, pool('late-workers'));
      expect(code).to.equal(503);
      expect(body.message).to.include('cozystack-values');
      expect(await platform.storedValues('kubernetes-nodes-late-workers')).to.be.undefined;
    }));

  it("gives an untouched pool the platform's values only with overSchemaDefault; drift lists the other", async () => {
    await api.must('post', POOLS, pool('public-workers'));
    await platform.fillPoolsFromForms();
    const { spec } = await api.must<any>('post', POOLS, pool('filled-workers'));
    expect(spec.talos).to.include(PLATFORM_TALOS);
    const saved = await api.must<any>('put', `${POOLS}/filled-workers`, pool('filled-workers', spec));
    expect(saved.metadata.generation).to.equal(1);
    expect(saved.status.platformDefaults).to.include('talos.imageFactoryURL');

    const { stdout, stderr } = await platform.drift();
    expect(stdout, stderr).to.include('public-workers').and.include(PUBLIC_FACTORY).and.not.include('filled-workers');
  });

  describe('an open page goes on updating', () => {
    async function expectToGoOnUpdating(name: string, disruption: () => Promise<unknown>) {
      const [list, picker] = await Promise.all([client.show(POSTGRESES), showPicker()]);
      await platform.unrelatedWrite();
      await disruption();
      await Promise.all([list.whenWatches(2), picker.whenWatches(2)]);
      await Promise.all([platform.addPostgres(name), platform.addTenant(`${SHOP}-${name}`)]);
      await Promise.all([list.whenShows(name), picker.whenShows(`${SHOP}-${name}`)]);
    }

    it('when the definition changes', async () => {
      const list = await client.show(POSTGRESES);
      const schema = JSON.parse((await api.must<any>('get', `${DEFINITIONS}/postgres`)).spec.application.openAPISchema);
      schema.properties.replicas.default = 3;
      const change = { spec: { application: { openAPISchema: JSON.stringify(schema) } } };
      await platform.cluster.admin.must('patch', `${DEFINITIONS}/postgres`, change);
      await list.whenWatches(2);
      await platform.addPostgres('redefined');
      await list.whenShows('redefined', (item) => item?.spec.replicas === 3);
    });

    it('when the server restarts', async () => {
      const options = await client.show(corePath('options'));
      await platform.addStorageClass('local');
      await expectToGoOnUpdating('restarted', () => platform.deployment.restart());
      await until('the dropdowns to be read again', () => options.lists === 2);
      expect(options.items.get('storageclass').spec.items[0]).to.eql({ value: 'local' });
    });

    it('when one of two replicas is killed', async () => {
      await platform.deployment.addReplica();
      // Both replicas see this change, and so hold the same version.
      await platform.addPostgres('shared');
      await expectToGoOnUpdating('survived', () => platform.deployment.removeReplica('kill'));
    });
  });
});
