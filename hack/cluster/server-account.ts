import type { ManifestObject } from './manifests.js';
import { SERVICE } from './pki.js';
import { grantObjects, type PolicyRule, type Subject } from './rbac.js';

/** The account that the server runs as, in `dev` and in the tests. */
export const SERVER_ACCOUNT = { kind: 'ServiceAccount', ...SERVICE } satisfies Subject;
export const SERVER_USER = `system:serviceaccount:${SERVER_ACCOUNT.namespace}:${SERVER_ACCOUNT.name}`;

/** The access to Secrets has a ClusterRoleBinding of its own, so that it alone can be taken away. */
export const SECRETS_BINDING = 'cozystack-api-secrets';

const SECRET_RULES: PolicyRule[] = [{ apiGroups: [''], resources: ['secrets'], verbs: ['*'] }];

const OTHER_RULES: PolicyRule[] = [
  {
    apiGroups: [''],
    resources: ['configmaps', 'events', 'namespaces', 'nodes', 'persistentvolumeclaims', 'resourcequotas', 'services'],
    verbs: ['*'],
  },
  {
    apiGroups: [
      'admissionregistration.k8s.io',
      'apiextensions.k8s.io',
      'apiregistration.k8s.io',
      'apps',
      'apps.cozystack.io',
      'authentication.k8s.io',
      'authorization.k8s.io',
      'cilium.io',
      'coordination.k8s.io',
      'cozystack.io',
      'events.k8s.io',
      'helm.toolkit.fluxcd.io',
      'protection.cozystack.io',
      'rbac.authorization.k8s.io',
      'storage.k8s.io',
    ],
    resources: ['*'],
    verbs: ['*'],
  },
];

export function serverAccountObjects(): ManifestObject[] {
  const { name, namespace } = SERVER_ACCOUNT;
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    ...grantObjects(name, [SERVER_ACCOUNT], OTHER_RULES),
    ...grantObjects(SECRETS_BINDING, [SERVER_ACCOUNT], SECRET_RULES),
  ];
}
