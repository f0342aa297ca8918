import { SECRETS } from '../apis/meta/builtin-types.js';
import { permissionsFor, rbacRules } from '../diagnostics/permissions.js';
import { OWN_GROUPS } from '../registry/groups.js';
import { flowControlObjects } from './flow-control.js';
import type { ManifestObject } from './manifests.js';
import { SERVICE } from './pki.js';
import { grantObjects, type Subject } from './rbac.js';

/** The account that the server runs as, in `dev` and in the tests. */
export const SERVER_ACCOUNT = { kind: 'ServiceAccount', ...SERVICE } satisfies Subject;

/** The access to Secrets has a ClusterRoleBinding of its own, so that it alone can be taken away. */
export const SECRETS_BINDING = 'cozystack-api-secrets';

/** The account gets exactly the rights in diagnostics/permissions.ts, so a call that is missing there fails a test. */
export function serverAccountObjects(): ManifestObject[] {
  const { name, namespace } = SERVER_ACCOUNT;
  const permissions = permissionsFor({ groups: OWN_GROUPS, criticalResources: true });
  const onSecrets = permissions.filter(({ resource }) => resource === SECRETS);
  const others = permissions.filter(({ resource }) => resource !== SECRETS);
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    ...grantObjects(name, [SERVER_ACCOUNT], rbacRules(others)),
    ...grantObjects(SECRETS_BINDING, [SERVER_ACCOUNT], rbacRules(onSecrets)),
    ...flowControlObjects(SERVER_ACCOUNT),
  ];
}
