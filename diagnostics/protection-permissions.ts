import { API_SERVICES } from '../apis/meta/builtin-types.js';
import { CONFIGURATION_NAME, CRITICAL_RESOURCES, OWN_CRD, WEBHOOK_CONFIGURATIONS } from '../apis/protection/types.js';
import type { Permission } from './permissions.js';

/**
 * What `--critical-resources` uses. The operator adds `get` on each further type that a CriticalResource names, and
 * `list` on that of a Finalizer blocker.
 */
export const PROTECTION_PERMISSIONS: readonly Permission[] = [
  { resource: CRITICAL_RESOURCES, verbs: ['list', 'watch'], purpose: 'know what CriticalResources protect' },
  {
    resource: { group: CRITICAL_RESOURCES.group, plural: `${CRITICAL_RESOURCES.plural}/status` },
    verbs: ['update'],
    purpose: 'show what blocks a CriticalResource',
    optional: true,
  },
  { resource: API_SERVICES, verbs: ['list', 'watch'], purpose: "find its own webhook's address" },
  // RBAC cannot narrow a create to a name.
  { resource: WEBHOOK_CONFIGURATIONS, verbs: ['create'], purpose: 'register its own webhook' },
  {
    resource: WEBHOOK_CONFIGURATIONS,
    verbs: ['get', 'list', 'watch', 'update'],
    name: CONFIGURATION_NAME,
    purpose: 'keep its own webhook up to date',
  },
  {
    resource: { group: 'apps', plural: 'deployments' },
    verbs: ['get'],
    purpose: 'tell whether a Deployment that a CriticalResource names exists',
    optional: true,
  },
  {
    resource: { group: OWN_CRD.group, plural: OWN_CRD.resource },
    verbs: ['get'],
    purpose: 'tell whether a CRD that a CriticalResource names exists',
    optional: true,
  },
];
