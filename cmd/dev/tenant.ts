import type { ManifestObject } from '../../controlplane/manifests.js';
import { grantObjects, type Subject } from '../../controlplane/rbac.js';
import type { PolicyRule } from '../../diagnostics/permissions.js';

/** The namespace of the one tenant of `dev`, and the name of its ServiceAccount. */
export const TENANT = 'tenant-root';

const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete'];

const applications = (verbs: string[]): PolicyRule => ({ apiGroups: ['apps.cozystack.io'], resources: ['*'], verbs });
const securityGroups = (verbs: string[]): PolicyRule => ({
  apiGroups: ['sdn.cozystack.io'],
  resources: ['securitygroups'],
  verbs,
});
const readCore = (...resources: string[]): PolicyRule => ({ apiGroups: ['core.cozystack.io'], resources, verbs: READ });
const READ_EVENTS: PolicyRule = { apiGroups: [''], resources: ['events'], verbs: READ };
const group = (name: string): Subject => ({ kind: 'Group', name });

const VIEW = [applications(READ), securityGroups(READ), readCore('options'), READ_EVENTS];
const USE = [...VIEW, readCore('tenantmodules', 'tenantsecrets')];
const ADMIN = [...USE, applications(WRITE), securityGroups(WRITE)];
const ROBOT = [...USE, applications(['*']), securityGroups(['*'])];

/**
 * The tenant, with the access to this server's groups and to Events that Cozystack's charts would give it. Its admins
 * may edit and refresh every kind, where Cozystack names some, since `--manifests` can bring any.
 */
export function tenantObjects(): ManifestObject[] {
  const everything = { apiGroups: ['*'], resources: ['*'], verbs: ['*'] };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: TENANT } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: TENANT, namespace: TENANT } },
    ...grantObjects('cozy:tenant', [{ kind: 'ServiceAccount', name: TENANT, namespace: TENANT }], ROBOT, TENANT),
    ...grantObjects('cozy:tenant:view', [group(`${TENANT}-view`)], VIEW, TENANT),
    ...grantObjects('cozy:tenant:use', [group(`${TENANT}-use`)], USE, TENANT),
    ...grantObjects('cozy:tenant:admin', [group(`${TENANT}-admin`), group(`${TENANT}-super-admin`)], ADMIN, TENANT),
    ...grantObjects('tenantnamespaces-read', [group('system:authenticated')], [readCore('tenantnamespaces')]),
    ...grantObjects('cozystack-cluster-admin', [group('cozystack-cluster-admin')], [everything]),
  ];
}
