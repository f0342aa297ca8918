import fs from 'node:fs';
import { expect } from 'chai';
import { ApiClient } from '../../controlplane/api-client.js';
import { installManifests, readManifests } from '../../controlplane/manifests.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { APPLY_PATCH, type TestCluster } from '../support/cluster.js';
import { application, appsPath, releasesPath } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';

const CORE = '/apis/core.cozystack.io/v1alpha1';
const SDN = '/apis/sdn.cozystack.io/v1alpha1';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';

/** CRDs that store anything, in place of those of cert-manager and of the Prometheus operator. */
export function installStandIns(cluster: TestCluster) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const types = [
    ['cert-manager.io', 'Certificate'],
    ['cert-manager.io', 'Issuer'],
    ['monitoring.coreos.com', 'ServiceMonitor'],
    ['monitoring.coreos.com', 'PrometheusRule'],
  ];
  return Promise.all(
    types.map(([group, kind]) => {
      const names = { kind, plural: `${kind.toLowerCase()}s` };
      const versions = [{ name: 'v1', served: true, storage: true, schema }];
      const spec = { group, names, scope: 'Namespaced', versions };
      return cluster.installCrd({ metadata: { name: `${names.plural}.${group}` }, spec });
    }),
  );
}

/** Scrapes a replica as that ServiceMonitor tells Prometheus to: with its token, its CA and its server name. */
export async function scrape({ admin, controlPlane }: TestCluster, namespace: string, name: string, port: number) {
  const core = `/api/v1/namespaces/${namespace}`;
  const monitors = `/apis/monitoring.coreos.com/v1/namespaces/${namespace}/servicemonitors`;
  const { selector, jobLabel, endpoints } = (await admin.must<any>('get', `${monitors}/${name}`)).spec;
  const [{ authorization, tlsConfig, port: portName }] = endpoints;

  const labels = Object.entries(selector.matchLabels).map((pair) => pair.join('='));
  const { items: services } = await admin.must<any>('get', `${core}/services?labelSelector=${labels}`);
  expect(services.map(({ metadata }: any) => metadata.labels[jobLabel])).to.deep.equal(['cozy-apiserver']);
  expect(services[0].spec.ports[0].name).to.equal(portName);

  const { configMap, secret } = tlsConfig.ca;
  const ca = configMap
    ? (await admin.must<any>('get', `${core}/configmaps/${configMap.name}`)).data[configMap.key]
    : atob((await admin.must<any>('get', `${core}/secrets/${secret.name}`)).data[secret.key]);
  // No controller runs here to put the token into its Secret.
  const { metadata } = await admin.must<any>('get', `${core}/secrets/${authorization.credentials.name}`);
  const account = metadata.annotations['kubernetes.io/service-account.name'];
  const headers = { authorization: `Bearer ${await controlPlane.serviceAccountToken(namespace, account)}` };

  const client = new ApiClient(port, { ca, servername: tlsConfig.serverName }, headers);
  const reply = await until('the scrape to be allowed', async () => {
    const one = await client.get('/metrics');
    return one.code === 200 && one;
  });
  expect((await client.get(appsPath('default', 'postgreses'))).code).to.equal(403);
  client.close();
  return reply.text;
}

export function doctor(cluster: TestCluster, ...args: string[]) {
  const kubeconfig = `--kubeconfig=${cluster.controlPlane.adminKubeconfig}`;
  return run(process.execPath, [packageFile('dist/cmd/main.js'), 'doctor', kubeconfig, ...args]);
}

/** A test of each thing that the server needs a permission for, through the aggregator. */
export function itServesAllGroups(clusterOf: () => TestCluster) {
  let cluster: TestCluster;
  let admin: ApiClient;
  let namespace: string;

  before(async () => {
    cluster = clusterOf();
    admin = cluster.admin;
    namespace = await cluster.namespace('tenant');
    await installManifests(admin, readManifests(packageFile('examples/dev/values.yaml')));
  });

  /** Create, apply, patch, update, list and delete, all under a watch. */
  async function goThroughLife(collection: string, object: any) {
    const url = `${collection}/${object.metadata.name}`;
    const watch = await openWatch(
      admin,
      `${collection}?watch=true&fieldSelector=metadata.name=${object.metadata.name}`,
    );
    await admin.must('post', collection, object);
    await until('the watch to show the create', () => watch.events.length);
    const labelled = { ...object, metadata: { ...object.metadata, labels: { applied: 'yes' } } };
    await admin.must('patch', `${url}?fieldManager=test`, labelled, APPLY_PATCH);
    const patched = await admin.must<any>('patch', url, { metadata: { labels: { patched: 'yes' } } });
    patched.metadata.labels.updated = 'yes';
    await admin.must('put', url, patched);
    expect((await admin.must<any>('get', `${collection}?labelSelector=applied,patched,updated`)).items).to.have.length(
      1,
    );
    await admin.must('delete', url);
    await until('the watch to show the delete', () => watch.events.at(-1)?.type === 'DELETED');
    watch.stop();
    expect(watch.events.map(({ type }) => type)).to.deep.equal([
      'ADDED',
      'MODIFIED',
      'MODIFIED',
      'MODIFIED',
      'DELETED',
    ]);
  }

  it('serves applications', () => goThroughLife(appsPath(namespace, 'postgreses'), application('Postgres', 'db', {})));

  it('fills in the platform defaults', async () => {
    const pool = fs.readFileSync(packageFile('examples/dev/pool.yaml'));
    const created = await admin.post(appsPath(namespace, 'kubernetesnodeses'), pool, {
      'content-type': 'application/yaml',
    });
    expect(created.text).to.contain('https://factory.example.com');
  });

  it("checks a Tenant's quota against its parent's", async () => {
    await admin.must('post', '/api/v1/namespaces', { metadata: { name: 'tenant-root' } });
    await admin.must('post', '/api/v1/namespaces', { metadata: { name: 'tenant-shop' } });
    const tenant = (name: string, cpu: number) => application('Tenant', name, { resourceQuotas: { cpu } });
    await admin.must('post', appsPath('tenant-root', 'tenants'), tenant('shop', 4));
    await admin.must('post', appsPath('tenant-shop', 'tenants'), tenant('small', 3));
    expect((await admin.post(appsPath('tenant-shop', 'tenants'), tenant('large', 3))).text).to.contain('has 1 left');
  });

  it('shows the state of workloads', async () => {
    await admin.must('post', appsPath(namespace, 'postgreses'), application('Postgres', 'monitored', {}));
    const { labels } = (await admin.must<any>('get', `${releasesPath(namespace)}/postgres-monitored`)).metadata;
    const monitor = { apiVersion: 'cozystack.io/v1alpha1', kind: 'WorkloadMonitor', metadata: { name: 'db', labels } };
    await admin.must('post', `/apis/cozystack.io/v1alpha1/namespaces/${namespace}/workloadmonitors`, monitor);
    await until('the condition', async () =>
      (await admin.get(`${appsPath(namespace, 'postgreses')}/monitored`)).text.includes('WorkloadsReady'),
    );
  });

  it("applies the cluster's admission policies", async () => {
    const metadata = { name: 'no-bad-names' };
    const rule = { apiGroups: ['apps.cozystack.io'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE'] };
    const validations = [{ expression: "object.metadata.name != 'bad'", message: 'that name is bad' }];
    await admin.must('post', `${ADMISSION}/validatingadmissionpolicies`, {
      metadata,
      spec: { matchConstraints: { resourceRules: [rule] }, validations },
    });
    await admin.must('post', `${ADMISSION}/validatingadmissionpolicybindings`, {
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    });
    const url = `${appsPath(namespace, 'postgreses')}?dryRun=All`;
    await until('the denial', async () =>
      (await admin.post(url, application('Postgres', 'bad', {}))).text.includes('that name is bad'),
    );
  });

  it('shows a tenant its own namespace', async () => {
    await cluster.grant('alice', [], namespace);
    await until('the namespace to show, and no other', async () => {
      const { items } = await cluster.as('alice').must<any>('get', `${CORE}/tenantnamespaces`);
      return items.map(({ metadata }: any) => metadata.name).join() === namespace;
    });
  });

  it('serves tenantsecrets', () =>
    goThroughLife(`${CORE}/namespaces/${namespace}/tenantsecrets`, {
      apiVersion: 'core.cozystack.io/v1alpha1',
      kind: 'TenantSecret',
      metadata: { name: 'credentials' },
      data: { password: btoa('secret') },
    }));

  it('serves tenantmodules', async () => {
    const metadata = { name: 'ingress', labels: { 'internal.cozystack.io/tenantmodule': 'true' } };
    await admin.must('post', releasesPath(namespace), {
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      metadata,
    });
    const module = await admin.must('get', `${CORE}/namespaces/${namespace}/tenantmodules/ingress`);
    expect(module.kind).to.equal('TenantModule');
  });

  it('serves taps', async () => {
    const metadata = { name: 'cozystack.base' };
    const packageSource = { apiVersion: 'cozystack.io/v1alpha1', kind: 'PackageSource', metadata };
    await admin.must('post', '/apis/cozystack.io/v1alpha1/packagesources', packageSource);
    expect((await admin.must('get', `${CORE}/taps/cozystack.base`)).kind).to.equal('Tap');
  });

  it('serves options', async () => {
    await admin.must('post', '/apis/storage.k8s.io/v1/storageclasses', {
      metadata: { name: 'fast' },
      provisioner: 'none',
    });
    const options = `${CORE}/namespaces/${namespace}/options`;
    expect((await admin.must<any>('get', `${options}/storageclass`)).spec.items).to.deep.equal([{ value: 'fast' }]);
    const { items } = await admin.must<any>('get', options);
    expect(items.map(({ metadata }: any) => metadata.name)).to.include.members(['appkind', 'image', 'storagepool']);
  });

  it('serves securitygroups', () =>
    goThroughLife(`${SDN}/namespaces/${namespace}/securitygroups`, {
      apiVersion: 'sdn.cozystack.io/v1alpha1',
      kind: 'SecurityGroup',
      metadata: { name: 'office' },
      spec: { ingress: [{ fromCIDR: ['192.0.2.0/24'] }] },
    }));
}
