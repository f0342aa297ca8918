import { API_SERVICES } from '../host/types.js';
import { CONFIGURATION_NAME, CRITICAL_RESOURCES, WEBHOOK_CONFIGURATIONS } from './critical/types.js';

export interface ProtectionRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** What `--critical-resources` cannot work without. */
export const CRITICAL_RESOURCE_RULES: readonly ProtectionRule[] = [
  { apiGroups: [CRITICAL_RESOURCES.group], resources: [CRITICAL_RESOURCES.plural], verbs: ['list', 'watch'] },
  { apiGroups: [CRITICAL_RESOURCES.group], resources: [`${CRITICAL_RESOURCES.plural}/status`], verbs: ['update'] },
  { apiGroups: [API_SERVICES.group], resources: [API_SERVICES.plural], verbs: ['list', 'watch'] },
  // RBAC cannot narrow a create to a name.
  { apiGroups: [WEBHOOK_CONFIGURATIONS.group], resources: [WEBHOOK_CONFIGURATIONS.plural], verbs: ['create'] },
  {
    apiGroups: [WEBHOOK_CONFIGURATIONS.group],
    resources: [WEBHOOK_CONFIGURATIONS.plural],
    resourceNames: [CONFIGURATION_NAME],
    verbs: ['get', 'list', 'watch', 'update'],
  },
];

/**
 * Lets the server read whatever a CriticalResource may name. Optional: an operator can grant these verbs on just the
 * types in use, since what cannot be read blocks.
 */
export const READ_ANY_BLOCKER_RULE: ProtectionRule = { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] };
