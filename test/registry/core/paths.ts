export const CORE = '/apis/core.cozystack.io/v1alpha1';
export const SDN = '/apis/sdn.cozystack.io/v1alpha1';
export const TENANT_NAMESPACES = `${CORE}/tenantnamespaces`;
export const TAPS = `${CORE}/taps`;
export const PACKAGE_SOURCES = '/apis/cozystack.io/v1alpha1/packagesources';
export const TAP_SOURCES = '/apis/source.toolkit.fluxcd.io/v1/namespaces/cozy-system/ocirepositories';

export const TAP_MARKER = 'apps.cozystack.io/marketplace-tap';
export const SECRET_MARKER = 'internal.cozystack.io/tenantresource';
export const MODULE_MARKER = 'internal.cozystack.io/tenantmodule';
export const GROUP_MARKER = 'sdn.cozystack.io/securitygroup';
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const corePath = (namespace: string, plural: string) => `${CORE}/namespaces/${namespace}/${plural}`;
export const groupsPath = (namespace: string) => `${SDN}/namespaces/${namespace}/securitygroups`;
export const secretsPath = (namespace: string) => `/api/v1/namespaces/${namespace}/secrets`;
export const policiesPath = (namespace: string) => `/apis/cilium.io/v2/namespaces/${namespace}/ciliumnetworkpolicies`;
export const bindingsPath = (namespace: string) =>
  `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/rolebindings`;

export const base64 = (text: string) => Buffer.from(text).toString('base64');
export const namesOf = (list: any): string[] => list.items.map(({ metadata }: any) => metadata.name);
export const eventsOf = ({ events }: { events: any[] }) =>
  events.map(({ type, object }) => `${type} ${object.metadata?.name ?? object.code ?? ''}`.trim());

export function release(metadata: object, values: object = {}, spec: object = {}) {
  const chartRef = { kind: 'ExternalArtifact', name: 'chart' };
  const base = { interval: '5m', values, ...('chart' in spec ? {} : { chartRef }) };
  return { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata, spec: { ...base, ...spec } };
}

export function packageSource(metadata: object, spec: object = {}) {
  return { apiVersion: 'cozystack.io/v1alpha1', kind: 'PackageSource', metadata, spec };
}

export function policy(metadata: object, spec: object = { endpointSelector: {}, ingress: [] }) {
  return { apiVersion: 'cilium.io/v2', kind: 'CiliumNetworkPolicy', metadata, spec };
}

export function binding(name: string, subjects: object[], role = 'no-such-role') {
  return {
    metadata: { name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
    subjects,
  };
}
