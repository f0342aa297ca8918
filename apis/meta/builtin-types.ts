import type { ResourceType } from './types.js';

export function hostType(
  apiVersion: string,
  kind: string,
  plural: string,
  scope: 'namespaced' | 'cluster',
): ResourceType {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural, namespaced: scope === 'namespaced' };
}

export const HELM_RELEASES = hostType('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'helmreleases', 'namespaced');
export const DEFINITIONS = hostType(
  'cozystack.io/v1alpha1',
  'ApplicationDefinition',
  'applicationdefinitions',
  'cluster',
);
export const WORKLOAD_MONITORS = hostType('cozystack.io/v1alpha1', 'WorkloadMonitor', 'workloadmonitors', 'namespaced');
export const CILIUM_POLICIES = hostType('cilium.io/v2', 'CiliumNetworkPolicy', 'ciliumnetworkpolicies', 'namespaced');
export const API_SERVICES = hostType('apiregistration.k8s.io/v1', 'APIService', 'apiservices', 'cluster');
export const ROLE_BINDINGS = hostType('rbac.authorization.k8s.io/v1', 'RoleBinding', 'rolebindings', 'namespaced');
export const NAMESPACES = hostType('v1', 'Namespace', 'namespaces', 'cluster');
export const SECRETS = hostType('v1', 'Secret', 'secrets', 'namespaced');
export const CONFIG_MAPS = hostType('v1', 'ConfigMap', 'configmaps', 'namespaced');
export const SERVICES = hostType('v1', 'Service', 'services', 'namespaced');
export const RESOURCE_QUOTAS = hostType('v1', 'ResourceQuota', 'resourcequotas', 'namespaced');
export const EVENTS = hostType('v1', 'Event', 'events', 'namespaced');
