import fs from 'node:fs';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { flowControlObjects } from '../../controlplane/flow-control.js';
import type { ManifestObject } from '../../controlplane/manifests.js';
import { SERVICE } from '../../controlplane/pki.js';
import { grantObjects } from '../../controlplane/rbac.js';
import { SERVER_ACCOUNT } from '../../controlplane/server-account.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { permissionsFor, type Permission } from '../../diagnostics/permissions.js';
import { OWN_GROUPS } from '../../registry/groups.js';
import { COZYSTACK_ACCOUNT } from './cozystack-account.js';
import { notGrantedBy, scopedRules } from './rules.js';

const NAME = 'cozy-apiserver';
const NAME_LABEL = 'app.kubernetes.io/name';
const COMPONENT_LABEL = 'app.kubernetes.io/component';

/** What Cozystack's own `cozystack-api` release lacks, in parts that `kubectl apply -l` can pick. */
export function cozystackExtras(crds: ManifestObject[]): ManifestObject[] {
  const usual = permissionsFor({ groups: OWN_GROUPS, criticalResources: false });
  const forCriticalResources = notGrantedBy(usual, permissionsFor({ groups: OWN_GROUPS, criticalResources: true }));
  return [
    ...component('flow-control', flowControlObjects(SERVER_ACCOUNT)),
    ...component('rbac', rolesFor(`${NAME}-extras`, usual)),
    ...component('critical-resources', [...crds, ...rolesFor(`${NAME}-critical-resources`, forCriticalResources)]),
    ...component('monitoring', monitoring()),
  ];
}

function component(name: string, objects: ManifestObject[]): ManifestObject[] {
  const labels = { [NAME_LABEL]: NAME, [COMPONENT_LABEL]: name };
  return objects.map((object) => ({ ...object, metadata: { ...object.metadata, labels } }));
}

function rolesFor(name: string, permissions: Permission[]): ManifestObject[] {
  return Object.entries(scopedRules(notGrantedBy(COZYSTACK_ACCOUNT, permissions))).flatMap(([scope, rules]) =>
    scope === 'cluster'
      ? grantObjects(name, [SERVER_ACCOUNT], rules)
      : grantObjects(`${name}-in-${scope}`, [SERVER_ACCOUNT], rules, scope),
  );
}

function monitoring(): ManifestObject[] {
  const metadata = { name: `${NAME}-metrics`, namespace: SERVICE.namespace };
  const { name } = metadata;
  const endpoint = {
    port: 'https',
    scheme: 'https',
    interval: '30s',
    authorization: { credentials: { name, key: 'token' } },
    tlsConfig: {
      serverName: `${SERVICE.name}.${SERVICE.namespace}.svc`,
      ca: { secret: { name: 'cozystack-api-cert', key: 'ca.crt' } },
    },
  };
  const selector = { matchLabels: { [NAME_LABEL]: NAME, [COMPONENT_LABEL]: 'monitoring' } };
  const alerts = decodeYaml(fs.readFileSync(packageFile('deploy/chart/files/alerts.yaml'), 'utf8')).value;
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, annotations: { 'kubernetes.io/service-account.name': name } },
      type: 'kubernetes.io/service-account-token',
    },
    ...grantObjects(
      name,
      [{ kind: 'ServiceAccount', ...metadata }],
      [{ nonResourceURLs: ['/metrics'], verbs: ['get'] }],
    ),
    // Cozystack's own Service has no label and no port name, so no ServiceMonitor can select it.
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: {
        clusterIP: 'None',
        selector: { app: SERVICE.name },
        ports: [{ name: 'https', port: 443, targetPort: 'https' }],
      },
    },
    {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata,
      spec: { jobLabel: NAME_LABEL, selector, endpoints: [endpoint] },
    },
    { apiVersion: 'monitoring.coreos.com/v1', kind: 'PrometheusRule', metadata, spec: alerts },
  ];
}
