import type { LabelRequirement } from '../../apis/meta/options.js';

/**
 * The console's tenant picker lists TenantNamespaces with the selector `tenant.cozystack.io/<chosen tenant>`, yet
 * expects all of the user's tenants in the answer. A list therefore ignores that one selector.
 */
export function isTenantPicker([term, ...others]: readonly LabelRequirement[]): boolean {
  return !others.length && term?.operator === 'Exists' && term.key.startsWith('tenant.cozystack.io/');
}
