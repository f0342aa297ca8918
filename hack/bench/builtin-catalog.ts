import type { Json, JsonObject } from '../../apis/meta/json.js';
import type { ManifestObject } from '../../controlplane/manifests.js';

// The kinds that the benchmark uses when it is given none. Their schemas are about as large as a real chart's.

function field(type: string, value: Json | undefined, more: JsonObject = {}): JsonObject {
  const description = 'Handed to the chart as it is. A change takes effect with the next upgrade of the release.';
  return { description, type, ...(value === undefined ? {} : { default: value }), ...more };
}

const text = (value?: string): JsonObject => field('string', value);
const flag = (value?: boolean): JsonObject => field('boolean', value);
const count = (value?: number): JsonObject => field('integer', value, { minimum: 0 });
const choice = (...values: string[]): JsonObject => field('string', values[0], { enum: values });
const group = (properties: JsonObject): JsonObject => field('object', {}, { properties });
const list = (items: JsonObject): JsonObject => field('array', [], { items });
const byName = (properties: JsonObject): JsonObject =>
  field('object', {}, { additionalProperties: { type: 'object', properties } });

function quantity(value?: string): JsonObject {
  const { type, ...untyped } = text(value);
  const pattern = '^[0-9]+(\\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?$';
  return { ...untyped, pattern, anyOf: [{ type: 'integer' }, { type: 'string' }], 'x-kubernetes-int-or-string': true };
}

const resources = group({ cpu: quantity(), memory: quantity() });

const WORKLOAD = {
  replicas: count(2),
  size: quantity('10Gi'),
  storageClass: { ...text(''), 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'is immutable' }] },
  external: flag(false),
  resources,
  preset: choice('small', 'medium', 'large', 'huge'),
};

const backup = group({
  enabled: flag(false),
  schedule: text('0 3 * * *'),
  keep: text('30d'),
  endpoint: text('https://objects.example.com'),
  destination: text('s3://backups/databases/'),
  region: text('central'),
  credentials: group({ secretName: text(''), accessKeyField: text('accessKey'), secretKeyField: text('secretKey') }),
  authority: group({ secretName: text(''), field: text('ca.crt') }),
});

const NODE_GROUP: JsonObject = {
  type: 'object',
  required: ['diskSize', 'instanceType', 'minReplicas', 'maxReplicas'],
  properties: {
    diskSize: quantity('20Gi'),
    instanceType: text('medium'),
    minReplicas: count(0),
    maxReplicas: count(10),
    roles: list(text()),
    resources,
  },
};

const SCHEMAS: Record<string, JsonObject> = {
  Postgres: {
    ...WORKLOAD,
    version: choice('v18', 'v17', 'v16', 'v15'),
    backup,
    restore: group({ enabled: flag(false), source: text(''), pointInTime: text('') }),
    synchronous: group({ least: count(0), most: count(0) }),
    pooler: group({ enabled: flag(false), mode: choice('session', 'transaction'), connections: count(100), resources }),
    parameters: field('object', { max_connections: '100' }, { additionalProperties: { type: 'string' } }),
    users: byName({ password: text(), replication: flag() }),
    databases: byName({ owners: list(text()), readers: list(text()), extensions: list(text()) }),
  },
  Redis: { ...WORKLOAD, version: choice('v8', 'v7'), authentication: flag(true) },
  Kafka: {
    brokers: group(WORKLOAD),
    controllers: group(WORKLOAD),
    topics: list({ type: 'object', required: ['name'], properties: { name: text(), partitions: count(1) } }),
  },
  Kubernetes: {
    nodeGroups: field('object', {}, { additionalProperties: NODE_GROUP }),
  },
  Bucket: { locking: flag(false), users: byName({ readOnly: flag() }) },
};

const SPECS: [kind: string, spec: JsonObject][] = [
  [
    'Postgres',
    {
      size: '50Gi',
      version: 'v17',
      resources: { cpu: '2', memory: '4Gi' },
      parameters: { max_connections: '400', shared_buffers: '1GB', work_mem: '16MB' },
      users: { shop: { password: 'not-a-real-password' }, reports: {}, standby: { replication: true } },
      databases: {
        orders: { owners: ['shop'], readers: ['reports'], extensions: ['pgcrypto', 'hstore'] },
        catalog: { owners: ['shop'], readers: ['reports'] },
      },
      backup: { enabled: true, destination: 's3://backups/shop/', credentials: { secretName: 'shop-backups' } },
    },
  ],
  ['Postgres', { size: '20Gi', preset: 'medium', users: { wiki: {} }, databases: { wiki: { owners: ['wiki'] } } }],
  ['Postgres', { replicas: 1, size: '5Gi' }],
  ['Redis', { size: '2Gi', resources: { cpu: '500m', memory: '1Gi' } }],
  [
    'Kafka',
    { brokers: { replicas: 3, size: '100Gi' }, topics: [{ name: 'orders', partitions: 12 }, { name: 'mail' }] },
  ],
  ['Bucket', { users: { uploader: {}, viewer: { readOnly: true } } }],
];

export const BUILTIN_DEFINITIONS: ManifestObject[] = Object.entries(SCHEMAS).map(([kind, properties]) => {
  const singular = kind.toLowerCase();
  const plural = singular.endsWith('s') ? `${singular}es` : `${singular}s`;
  return {
    apiVersion: 'cozystack.io/v1alpha1',
    kind: 'ApplicationDefinition',
    metadata: { name: singular },
    spec: {
      application: { kind, singular, plural, openAPISchema: JSON.stringify({ type: 'object', properties }) },
      release: {
        prefix: `${singular}-`,
        labels: { 'sharding.fluxcd.io/key': 'tenants' },
        chartRef: { kind: 'ExternalArtifact', name: singular, namespace: 'cozy-system' },
      },
    },
  };
});

export const BUILTIN_SAMPLES = SPECS.map(([kind, spec]) => ({ kind, spec }));
