import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';

const ROOT_NAMESPACE = 'tenant-root';
const MAX_NAMESPACE_LENGTH = 63;

export const TENANT_NAME = /^[a-z][a-z0-9]*$/;

/** The namespace that a Tenant stands for. Its name is the path from the root Tenant, joined by dashes. */
export function tenantNamespace(name: string, namespace: string): string {
  return namespace === ROOT_NAMESPACE ? TENANT_PREFIX + name : `${namespace}-${name}`;
}

/** The Tenant that stands for this namespace. The root Tenant is stored in the namespace that it stands for. */
export function tenantOfNamespace(ownNamespace: string): { namespace: string; name: string } | undefined {
  if (!ownNamespace.startsWith(TENANT_PREFIX)) return undefined;
  const dash = ownNamespace.lastIndexOf('-');
  const namespace = dash < TENANT_PREFIX.length ? ROOT_NAMESPACE : ownNamespace.slice(0, dash);
  return { namespace, name: ownNamespace.slice(dash + 1) };
}

export function validateTenantName(name: string, namespace: string): FieldError[] {
  if (!TENANT_NAME.test(name)) {
    const why =
      'a tenant name must be lower-case letters and digits, a letter first; dashes separate the levels of tenants';
    return [field.invalid('metadata.name', name, why)];
  }
  const own = tenantNamespace(name, namespace);
  if (own.length <= MAX_NAMESPACE_LENGTH) return [];
  const why = `the tenant's namespace "${own}" would have ${own.length} characters, and may have ${MAX_NAMESPACE_LENGTH}`;
  return [field.invalid('metadata.name', name, why)];
}
