import fs from 'node:fs';
import { APPS_GROUP, DEFAULTS_SUBRESOURCE, HISTORY_SUBRESOURCE, SCALE_SUBRESOURCE } from '../../apis/apps/release.js';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { getPath, objectAt, type Json } from '../../apis/meta/json.js';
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

/** For the head of the file. A manifest cannot set these, since the Deployment is Cozystack's. */
export const EXTRAS_NOTE = `#
# Two features are turned on by a variable of Cozystack's Deployment. The second needs the component critical-resources.
#
#   kubectl -n cozy-system set env deployment/cozystack-api COZY_APISERVER_APPLICATION_DEFAULTS=true
#   kubectl -n cozy-system set env deployment/cozystack-api COZY_APISERVER_CRITICAL_RESOURCES=true
`;

/** What Cozystack's own `cozystack-api` release lacks, in parts that `kubectl apply -l` can pick. */
export function cozystackExtras(crds: ManifestObject[]): ManifestObject[] {
  const usual = permissionsFor({ groups: OWN_GROUPS, criticalResources: false });
  const forCriticalResources = notGrantedBy(usual, permissionsFor({ groups: OWN_GROUPS, criticalResources: true }));
  return [
    ...component('flow-control', flowControlObjects(SERVER_ACCOUNT)),
    ...component('rbac', rolesFor(`${NAME}-extras`, usual)),
    ...component('tenant-admin', [tenantAdminRole()]),
    ...component('critical-resources', [...crds, ...rolesFor(`${NAME}-critical-resources`, forCriticalResources)]),
    ...component('monitoring', monitoring()),
  ];
}

function component(name: string, objects: ManifestObject[]): ManifestObject[] {
  const labels = { [NAME_LABEL]: NAME, [COMPONENT_LABEL]: name };
  return objects.map((object) => ({
    ...object,
    metadata: { ...object.metadata, labels: { ...objectAt(object.metadata, 'labels'), ...labels } },
  }));
}

/** Cozystack 1.7 grants what its own features need, and 1.6 has no use for that, so the extras hold none of it. */
function rolesFor(name: string, permissions: Permission[]): ManifestObject[] {
  const lacking = notGrantedBy(COZYSTACK_ACCOUNT, permissions).filter(({ since }) => !since);
  return Object.entries(scopedRules(lacking)).flatMap(([scope, rules]) =>
    scope === 'cluster'
      ? grantObjects(name, [SERVER_ACCOUNT], rules)
      : grantObjects(`${name}-in-${scope}`, [SERVER_ACCOUNT], rules, scope),
  );
}

/** The plurals that Cozystack's tenant admins may edit, as the chart's values ship them. */
export function editablePlurals(): string[] {
  return getPath(chartFile('values.yaml'), ['rbac', 'tenantAdminRefresh']) as string[];
}

/** Lets Cozystack's tenant admins write the subresources of the kinds that they may edit. */
function tenantAdminRole(): ManifestObject {
  const plurals = editablePlurals();
  const rule = (subresource: string, verbs: string[]): Json => ({
    apiGroups: [APPS_GROUP],
    resources: plurals.map((plural) => `${plural}/${subresource}`),
    verbs,
  });
  return {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: `${NAME}-tenant-admin`, labels: { 'rbac.cozystack.io/aggregate-to-tenant-admin': 'true' } },
    rules: [
      rule(DEFAULTS_SUBRESOURCE, ['create', 'get']),
      rule(HISTORY_SUBRESOURCE, ['create', 'get']),
      rule(SCALE_SUBRESOURCE, ['get', 'patch', 'update']),
    ],
  };
}

function chartFile(path: string): Json {
  return decodeYaml(fs.readFileSync(packageFile(`deploy/chart/${path}`), 'utf8')).value;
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
    { apiVersion: 'monitoring.coreos.com/v1', kind: 'PrometheusRule', metadata, spec: chartFile('files/alerts.yaml') },
  ];
}
