import { createHash } from 'node:crypto';
import type { JsonObject } from '../../apis/meta/json.js';
import type { Step } from './fixtures.js';

export const NAMESPACE = 'tenant-root';
/** The namespace that the Tenant `shop` owns. */
export const CHILD_NAMESPACE = 'tenant-shop';

/** An object to record. Its name is its key in `CASES`. */
export interface Case {
  kind: keyof typeof KINDS;
  steps: Step[];
  /** The recorder waits until the served object's JSON holds all of these, and fails if it never does. */
  shows?: string[];
}

const APPS = 'apps.cozystack.io/v1alpha1';
const RELEASES = '/apis/helm.toolkit.fluxcd.io/v2/namespaces/tenant-root/helmreleases';

/** `storedAt` is the URL of the backing object, up to the served object's name. */
export const KINDS = {
  Postgres: { apiVersion: APPS, plural: 'postgreses', storedAt: `${RELEASES}/postgres-` },
  KubernetesNodes: { apiVersion: APPS, plural: 'kubernetesnodeses', storedAt: `${RELEASES}/kubernetes-nodes-` },
  Tenant: { apiVersion: APPS, plural: 'tenants', storedAt: `${RELEASES}/tenant-` },
  TenantSecret: {
    apiVersion: 'core.cozystack.io/v1alpha1',
    plural: 'tenantsecrets',
    storedAt: '/api/v1/namespaces/tenant-root/secrets/',
  },
  SecurityGroup: {
    apiVersion: 'sdn.cozystack.io/v1alpha1',
    plural: 'securitygroups',
    storedAt: '/apis/cilium.io/v2/namespaces/tenant-root/ciliumnetworkpolicies/',
  },
};

const ANNOTATIONS_LIMIT = 256 * 1024;

const object = (kind: Case['kind'], name: string, fields: JsonObject, metadata?: JsonObject): JsonObject => ({
  apiVersion: KINDS[kind].apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...fields,
});
const postgres = (name: string, spec: JsonObject, metadata?: JsonObject): JsonObject =>
  object('Postgres', name, { spec }, metadata);
const pool = (name: string, spec?: JsonObject): JsonObject =>
  object('KubernetesNodes', name, { spec: { cluster: 'demo', minReplicas: 1, ...spec } });

const once = (step: Step): Step => ({ ...step, once: true });
const create = (manifest: JsonObject): Step => once({ args: ['create', '-f', '-'], manifest });
const replace = (manifest: JsonObject): Step => ({ args: ['replace', '-f', '-'], manifest });
const apply = (manifest: JsonObject): Step => ({ args: ['apply', '-f', '-'], manifest });
const applyAs = (manager: string, manifest: JsonObject): Step => ({
  args: ['apply', '--server-side', `--field-manager=${manager}`, '-f', '-'],
  manifest,
});
const patch = (target: string, body: JsonObject, ...flags: string[]): Step => ({
  args: ['patch', target, '--type=merge', ...flags, '-p', JSON.stringify(body)],
});
const setStatus = (target: string, status: JsonObject, ...flags: string[]): Step =>
  once(patch(target, { status }, '--subresource=status', ...flags));

/** Users whose names do not compress, so that their record of owners needs room. */
function users(count: number): JsonObject {
  const name = (index: number): string => createHash('sha256').update(String(index)).digest('hex').slice(0, 32);
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), { replication: true }]));
}

/** The manifest, padded to `bytes` of JSON. */
function padded(bytes: number, manifest: (padding: string) => JsonObject): JsonObject {
  return manifest('x'.repeat(bytes - JSON.stringify(manifest('')).length));
}

function identity(kind: string, name: string): JsonObject {
  const prefix = 'apps.cozystack.io/application';
  return { [`${prefix}.group`]: 'apps.cozystack.io', [`${prefix}.kind`]: kind, [`${prefix}.name`]: name };
}

function monitor(namespace: string, kind: string, name: string, status: JsonObject): Step[] {
  const metadata = { name, namespace, labels: identity(kind, name) };
  return [
    create({ apiVersion: 'cozystack.io/v1alpha1', kind: 'WorkloadMonitor', metadata, spec: {} }),
    setStatus(`workloadmonitor/${name}`, status, '-n', namespace),
  ];
}

/** Writes the status that Flux gives a release once it has installed generation 1. */
function installed(release: string): Step {
  const condition = (type: string): JsonObject => ({
    type,
    status: 'True',
    reason: 'InstallSucceeded',
    message: 'Helm install succeeded',
    observedGeneration: 1,
    lastTransitionTime: '2026-01-01T00:00:00Z',
  });
  return setStatus(`helmrelease/${release}`, {
    observedGeneration: 1,
    lastAttemptedGeneration: 1,
    lastAttemptedRevision: '1.2.3',
    conditions: [condition('Ready'), condition('Released')],
  });
}

const attachments = [{ kind: 'Postgres', name: 'managers' }];

export const CASES: Record<string, Case> = {
  'demo-applied': {
    kind: 'KubernetesNodes',
    steps: [apply(pool('demo-applied')), installed('kubernetes-nodes-demo-applied')],
    shows: ['"platformDefaults":["'],
  },
  'demo-replaced': {
    kind: 'KubernetesNodes',
    steps: [create(pool('demo-replaced')), replace(pool('demo-replaced', { maxReplicas: 3 }))],
  },
  'demo-own-image': {
    kind: 'KubernetesNodes',
    steps: [applyAs('ci', pool('demo-own-image', { talos: { imageFactoryURL: 'https://own.example.com' } }))],
  },
  managers: {
    kind: 'Postgres',
    steps: [
      applyAs('ci', postgres('managers', { version: 'v18', databases: [{ name: 'shop' }] }, { labels: { a: 'b' } })),
      applyAs('dba', postgres('managers', { users: { app: {} }, databases: [{ name: 'logs', owner: 'app' }] })),
      patch('postgres/managers', { spec: { replicas: 5 } }, '--field-manager=scaler'),
    ],
  },
  metadata: {
    kind: 'Postgres',
    steps: [
      apply(postgres('metadata', {}, { generateName: 'meta', finalizers: ['example.com/backup'] })),
      { args: ['annotate', '--overwrite', 'postgres/metadata', 'example.com/note=kept'] },
    ],
  },
  'packed-last-applied': {
    kind: 'Postgres',
    steps: [
      apply(
        padded(ANNOTATIONS_LIMIT - 400, (password) =>
          postgres('packed-last-applied', { users: { ...users(10), long: { password, replication: false } } }),
        ),
      ),
    ],
  },
  'coarse-ownership': {
    kind: 'Postgres',
    steps: [
      applyAs(
        'ci',
        postgres(
          'coarse-ownership',
          { users: users(40) },
          { annotations: { pad: 'x'.repeat(ANNOTATIONS_LIMIT - 600) } },
        ),
      ),
    ],
    shows: ['"k:{}"'],
  },
  unhealthy: {
    kind: 'Postgres',
    steps: [
      apply(postgres('unhealthy', { replicas: 3 })),
      installed('postgres-unhealthy'),
      ...monitor(NAMESPACE, 'Postgres', 'unhealthy', { operational: false, message: '1 of 3 replicas run' }),
    ],
    shows: ['1 of 3 replicas run'],
  },
  shop: {
    kind: 'Tenant',
    steps: [
      apply(object('Tenant', 'shop', { spec: { host: 'shop.example.com', resourceQuotas: { cpu: 4 } } })),
      ...monitor(CHILD_NAMESPACE, 'Tenant', 'shop', { operational: true }),
      create({
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'web', namespace: CHILD_NAMESPACE },
        spec: { type: 'LoadBalancer', ports: [{ port: 443 }] },
      }),
      setStatus('service/web', { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } }, '-n', CHILD_NAMESPACE),
    ],
    shows: ['"externalIPsCount":1', 'All workloads are operational'],
  },
  suspended: {
    kind: 'Postgres',
    steps: [
      apply(postgres('suspended', { replicas: 3 })),
      installed('postgres-suspended'),
      once(patch('helmrelease/postgres-suspended', { spec: { suspend: true } })),
    ],
  },
  adopted: {
    kind: 'Postgres',
    steps: [
      create({
        apiVersion: 'helm.toolkit.fluxcd.io/v2',
        kind: 'HelmRelease',
        metadata: { name: 'postgres-adopted', labels: identity('Postgres', 'adopted') },
        spec: { interval: '5m', values: { replicas: 3, size: '20Gi' } },
      }),
      applyAs('ci', postgres('adopted', { replicas: 3 })),
    ],
  },
  'null-size': { kind: 'Postgres', steps: [applyAs('ci', postgres('null-size', { size: null }))] },
  'null-replaced': {
    kind: 'Postgres',
    steps: [create(postgres('null-replaced', { size: null })), replace(postgres('null-replaced', { size: null }))],
  },
  'small-memory': { kind: 'Postgres', steps: [applyAs('ci', postgres('small-memory', { resources: { memory: 8 } }))] },
  'default-applied': {
    kind: 'Postgres',
    steps: [once(apply(postgres('default-applied', {}))), apply(postgres('default-applied', { version: 'v18' }))],
  },
  'default-replaced': {
    kind: 'Postgres',
    steps: [create(postgres('default-replaced', {})), replace(postgres('default-replaced', { version: 'v18' }))],
  },
  secret: {
    kind: 'TenantSecret',
    steps: [
      applyAs('ci', object('TenantSecret', 'secret', { stringData: { user: 'app' } })),
      applyAs('vault', object('TenantSecret', 'secret', { data: { token: 'ZXhhbXBsZQ==' } })),
    ],
  },
  'secret-applied': {
    kind: 'TenantSecret',
    steps: [apply(object('TenantSecret', 'secret-applied', { stringData: { user: 'app' } }))],
  },
  group: {
    kind: 'SecurityGroup',
    steps: [
      applyAs('ci', object('SecurityGroup', 'group', { spec: { attachments, ingress: [{ fromSG: ['no-rules'] }] } })),
    ],
  },
  'no-rules': {
    kind: 'SecurityGroup',
    steps: [applyAs('ci', object('SecurityGroup', 'no-rules', { spec: { attachments } }))],
  },
};
