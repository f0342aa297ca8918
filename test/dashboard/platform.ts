import fs from 'node:fs';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { TENANT, tenantObjects } from '../../cmd/dev/tenant.js';
import { installObjects, readManifests } from '../../controlplane/manifests.js';
import { installPlatform } from '../../controlplane/platform.js';
import { grantObjects } from '../../controlplane/rbac.js';
import { SECRETS_BINDING, serverAccountObjects } from '../../controlplane/server-account.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { SERVER_USER, startCluster, type ApiClient, type TestCluster } from '../support/cluster.js';
import { application, appsPath, DEFINITIONS, releasesPath } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { Deployment } from './deployment.js';

/** The tenant that the user works in, a child of the root tenant. */
export const SHOP = 'tenant-shop';
export const PUBLIC_FACTORY = 'https://factory.talos.dev';
/** From examples/dev/values.yaml. */
export const PLATFORM_TALOS = {
  imageFactoryURL: 'https://factory.example.com',
  installerRepository: 'registry.example.com/talos/installer',
};

const RBAC = 'rbac.authorization.k8s.io';
const ADMINS = `${TENANT}-admin`;

/** A cluster as the dashboard finds it, and what operators, charts and Flux do behind the user's back. */
export class Platform {
  readonly cluster: TestCluster;
  readonly deployment: Deployment;
  /** An admin of the root tenant, at kube-apiserver. */
  readonly user: ApiClient;

  /** The cluster is its own: its APIServices point at the Deployment, and no other test may write to it. */
  static async start(manifestFolders: string[] = []) {
    const cluster = await startCluster();
    if (manifestFolders.length) await installPlatform(cluster.controlPlane, manifestFolders.flatMap(readManifests));
    const readDefinitions = {
      apiGroups: ['cozystack.io'],
      resources: ['applicationdefinitions'],
      verbs: ['get', 'list', 'watch'],
    };
    await installObjects(cluster.admin, [
      ...tenantObjects(),
      ...grantObjects('dashboard', [{ kind: 'Group', name: 'system:authenticated' }], [readDefinitions]),
      ...readManifests(packageFile('examples/dev/values.yaml')).map(({ object }) => object),
    ]);
    await offerStorageClasses(cluster.admin);
    const platform = new Platform(cluster, await Deployment.start(cluster));
    await platform.addStorageClass('replicated', true);
    await platform.addTenant(SHOP, [TENANT]);
    await platform.addTenant('tenant-stranger', []);
    return platform;
  }

  private constructor(cluster: TestCluster, deployment: Deployment) {
    this.cluster = cluster;
    this.deployment = deployment;
    this.user = cluster.as('tenant-admin', [ADMINS]);
  }

  /** As the tenant chart does: the Namespace first, then a binding for its admins and those of its ancestors. */
  addTenant(name: string, ancestors = [TENANT, SHOP]) {
    const line = [...ancestors, name];
    const labels = Object.fromEntries(line.map((one) => [`tenant.cozystack.io/${one}`, '']));
    return installObjects(this.cluster.admin, [
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } },
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'RoleBinding',
        metadata: { name: 'cozy:tenant:admin', namespace: name },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cozy:tenant:admin' },
        subjects: line.map((one) => ({ kind: 'Group', name: `${one}-admin` })),
      },
    ]);
  }

  addStorageClass(name: string, isDefault = false) {
    const annotations = { 'storageclass.kubernetes.io/is-default-class': String(isDefault) };
    const storageClass = { metadata: { name, annotations }, provisioner: 'example.com/disks' };
    return this.cluster.admin.must('post', '/apis/storage.k8s.io/v1/storageclasses', storageClass);
  }

  /** By somebody else, so that only a watch can bring it to the page. */
  addPostgres(name: string) {
    return until(`${name} to be created`, () =>
      this.cluster.admin.must('post', appsPath(SHOP, 'postgreses'), application('Postgres', name, {})),
    );
  }

  /** As the chart and the lineage webhook leave it. */
  addPostgresSecret(owner: string, name: string, stringData: Record<string, string>, { forTenants = true } = {}) {
    const labels = {
      'apps.cozystack.io/application.kind': 'Postgres',
      'apps.cozystack.io/application.name': owner,
      'internal.cozystack.io/tenantresource': String(forTenants),
    };
    const secret = { metadata: { name, labels }, stringData };
    return this.cluster.admin.must('post', `/api/v1/namespaces/${SHOP}/secrets`, secret);
  }

  /** As Flux does after an install. */
  markReady(release: string, version: string) {
    const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, '');
    const ready = {
      type: 'Ready',
      status: 'True',
      reason: 'InstallSucceeded',
      message: 'Installed',
      lastTransitionTime,
    };
    const status = { observedGeneration: 1, conditions: [ready], lastAttemptedRevision: version };
    return this.cluster.admin.must('patch', `${releasesPath(SHOP)}/${release}/status`, { status });
  }

  /** What Helm would be given, if the release exists. */
  async storedValues(release: string) {
    const { code, body } = await this.cluster.admin.get<any>(`${releasesPath(SHOP)}/${release}`);
    return code === 404 ? undefined : body.spec.values;
  }

  async whileSecretsAreUnreadable(action: () => Promise<void>) {
    const { admin } = this.cluster;
    await admin.must('delete', `/apis/${RBAC}/v1/clusterrolebindings/${SECRETS_BINDING}`);
    try {
      await this.#whenServerReadsSecrets(false);
      await action();
    } finally {
      await installObjects(admin, serverAccountObjects());
      await this.#whenServerReadsSecrets(true);
    }
  }

  /** Applies the example that turns `overSchemaDefault` on for pools, and waits until a create heeds it. */
  async fillPoolsFromForms() {
    const patch = decodeYaml(fs.readFileSync(packageFile('examples/create-defaults/pools-from-forms.yaml'), 'utf8'));
    await this.cluster.admin.must('patch', `${DEFINITIONS}/kubernetes-nodes`, patch.value);
    const pool = application('KubernetesNodes', 'probe-workers', { talos: { imageFactoryURL: PUBLIC_FACTORY } });
    await until('the new rules to apply', async () => {
      const { spec } = await this.user.must<any>('post', `${appsPath(SHOP, 'kubernetesnodeses')}?dryRun=All`, pool);
      return spec.talos.imageFactoryURL !== PUBLIC_FACTORY;
    });
  }

  /** Moves etcd's revision as a lease does, with no wait. */
  unrelatedWrite() {
    return this.cluster.admin.must('post', '/api/v1/namespaces/default/configmaps', {
      metadata: { generateName: 'a-' },
    });
  }

  /** Waits for the one write that an idle cluster makes, every ten seconds. */
  async leaseRenewal() {
    const path = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
    const renewed = async () => (await this.cluster.admin.must<any>('get', path)).items[0].spec.renewTime;
    const before = await renewed();
    await until('kube-apiserver to renew its lease', async () => (await renewed()) !== before);
  }

  drift() {
    const kubeconfig = `--kubeconfig=${this.cluster.controlPlane.adminKubeconfig}`;
    return run(process.execPath, [packageFile('dist/cmd/main.js'), 'drift', kubeconfig]);
  }

  #whenServerReadsSecrets(allowed: boolean) {
    const spec = { user: SERVER_USER, resourceAttributes: { resource: 'secrets', verb: 'get' } };
    return until("the server's rights to change", async () => {
      const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
      return (await this.cluster.admin.must<any>('post', path, { spec })).status.allowed === allowed;
    });
  }
}

/** Makes the storage class of a Postgres a dropdown, as Cozystack's own definition does. */
async function offerStorageClasses(admin: ApiClient) {
  const path = `${DEFINITIONS}/postgres`;
  const schema = JSON.parse((await admin.must<any>('get', path)).spec.application.openAPISchema);
  schema.properties.storageClass['x-cozystack-options'] = { source: 'storageclass' };
  await admin.must('patch', path, { spec: { application: { openAPISchema: JSON.stringify(schema) } } });
}
