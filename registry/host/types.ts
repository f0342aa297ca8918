import type { ResourceType } from '../../apis/meta.js';

function type(apiVersion: string, kind: string, plural: string, scope: 'namespaced' | 'cluster'): ResourceType {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural, namespaced: scope === 'namespaced' };
}

export const HELM_RELEASES = type('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'helmreleases', 'namespaced');
export const DEFINITIONS = type('cozystack.io/v1alpha1', 'ApplicationDefinition', 'applicationdefinitions', 'cluster');
export const WORKLOAD_MONITORS = type('cozystack.io/v1alpha1', 'WorkloadMonitor', 'workloadmonitors', 'namespaced');
export const CILIUM_POLICIES = type('cilium.io/v2', 'CiliumNetworkPolicy', 'ciliumnetworkpolicies', 'namespaced');
export const API_SERVICES = type('apiregistration.k8s.io/v1', 'APIService', 'apiservices', 'cluster');
export const ROLE_BINDINGS = type('rbac.authorization.k8s.io/v1', 'RoleBinding', 'rolebindings', 'namespaced');
export const NAMESPACES = type('v1', 'Namespace', 'namespaces', 'cluster');
export const SECRETS = type('v1', 'Secret', 'secrets', 'namespaced');
export const CONFIG_MAPS = type('v1', 'ConfigMap', 'configmaps', 'namespaced');
export const SERVICES = type('v1', 'Service', 'services', 'namespaced');
export const RESOURCE_QUOTAS = type('v1', 'ResourceQuota', 'resourcequotas', 'namespaced');
export const EVENTS = type('v1', 'Event', 'events', 'namespaced');
