import type { PolicyRule } from '../diagnostics/permissions.js';
import type { ManifestObject } from './manifests.js';

export type Subject = { kind: 'User' | 'Group' | 'ServiceAccount'; name: string; namespace?: string };

const GROUP = 'rbac.authorization.k8s.io';

/** A ClusterRole and its binding, both called `name`, that give the rules everywhere or in one namespace. */
export function grantObjects(
  name: string,
  subjects: Subject[],
  rules: PolicyRule[],
  namespace?: string,
): ManifestObject[] {
  const apiVersion = `${GROUP}/v1`;
  return [
    { apiVersion, kind: 'ClusterRole', metadata: { name }, rules },
    {
      apiVersion,
      kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: namespace ? { name, namespace } : { name },
      roleRef: { apiGroup: GROUP, kind: 'ClusterRole', name },
      subjects,
    },
  ];
}
