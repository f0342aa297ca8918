import { resourceType } from './types.js';

export const API_SERVICES = resourceType('apiregistration.k8s.io/v1', 'APIService', 'apiservices', 'cluster');
export const ROLE_BINDINGS = resourceType('rbac.authorization.k8s.io/v1', 'RoleBinding', 'rolebindings', 'namespaced');
export const NAMESPACES = resourceType('v1', 'Namespace', 'namespaces', 'cluster');
export const SECRETS = resourceType('v1', 'Secret', 'secrets', 'namespaced');
export const CONFIG_MAPS = resourceType('v1', 'ConfigMap', 'configmaps', 'namespaced');
export const SERVICES = resourceType('v1', 'Service', 'services', 'namespaced');
export const RESOURCE_QUOTAS = resourceType('v1', 'ResourceQuota', 'resourcequotas', 'namespaced');
export const EVENTS = resourceType('v1', 'Event', 'events', 'namespaced');
