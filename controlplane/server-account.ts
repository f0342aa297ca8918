import { APPS_GROUP } from '../apis/apps/release.js';
import { CORE_GROUP } from '../apis/core/types.js';
import { SECRETS } from '../apis/meta/builtin-types.js';
import { SDN_GROUP } from '../apis/sdn/types.js';
import { permissionsFor, rbacRules } from '../diagnostics/permissions.js';
import type { ManifestObject } from './manifests.js';
import { SERVICE } from './pki.js';
import { grantObjects, type Subject } from './rbac.js';

/** The account that the server runs as, in `dev` and in the tests. */
export const SERVER_ACCOUNT = { kind: 'ServiceAccount', ...SERVICE } satisfies Subject;
export const SERVER_USER = `system:serviceaccount:${SERVER_ACCOUNT.namespace}:${SERVER_ACCOUNT.name}`;

/** The access to Secrets has a ClusterRoleBinding of its own, so that it alone can be taken away. */
export const SECRETS_BINDING = 'cozystack-api-secrets';

/** The account gets the table of permissions and nothing else, so a call that the table lacks fails a test. */
export function serverAccountObjects(): ManifestObject[] {
  const { name, namespace } = SERVER_ACCOUNT;
  const permissions = permissionsFor({ groups: [APPS_GROUP, CORE_GROUP, SDN_GROUP], criticalResources: true });
  const onSecrets = permissions.filter(({ resource }) => resource === SECRETS);
  const others = permissions.filter(({ resource }) => resource !== SECRETS);
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    ...grantObjects(name, [SERVER_ACCOUNT], rbacRules(others)),
    ...grantObjects(SECRETS_BINDING, [SERVER_ACCOUNT], rbacRules(onSecrets)),
  ];
}
