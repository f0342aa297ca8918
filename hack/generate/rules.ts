import { VALUES_SECRET } from '../../apis/cozystack/types.js';
import {
  BUILT_IN_NAMESPACES,
  permissionsFor,
  QUOTA_CLAIMS_PERMISSION,
  rbacRules,
  type Grant,
  type Permission,
  type PolicyRule,
} from '../../diagnostics/permissions.js';
import { OWN_GROUPS } from '../../registry/groups.js';

/** RBAC rules by scope, which is `cluster` or the name of a namespace. */
type ScopedRules = Record<string, PolicyRule[]>;

/** What each of the chart's switches adds to the server's account. */
export function chartRules(): Record<string, ScopedRules> {
  const always = permissionsFor({ groups: [], criticalResources: false });
  const added = (groups: string[], criticalResources: boolean): ScopedRules =>
    scopedRules(
      notGrantedBy(
        always,
        permissionsFor({ groups, criticalResources }).filter((one) => one !== QUOTA_CLAIMS_PERMISSION),
      ),
    );
  return {
    always: scopedRules(always),
    ...Object.fromEntries(OWN_GROUPS.map((group) => [group.replace('.cozystack.io', ''), added([group], false)])),
    criticalResources: added([], true),
    // It reaches every Secret of the platform's namespace, so the group `apps` does not bring it along.
    quotaClaims: { [VALUES_SECRET.namespace]: rbacRules([QUOTA_CLAIMS_PERMISSION]) },
  };
}

/** A Role needs its namespace to exist, so a rule for a namespace that is not built in is granted cluster-wide. */
export function scopedRules(permissions: readonly Permission[]): ScopedRules {
  const scopeOf = ({ namespace = '' }: Permission): string =>
    BUILT_IN_NAMESPACES.includes(namespace) ? namespace : 'cluster';
  const scopes = [...new Set(permissions.map(scopeOf))].sort();
  return Object.fromEntries(
    scopes.map((scope) => [scope, rbacRules(permissions.filter((one) => scopeOf(one) === scope))]),
  );
}

/** The part of `wanted` that an account with these grants still lacks. */
export function notGrantedBy(grants: readonly Grant[], wanted: readonly Permission[]): Permission[] {
  return wanted
    .map((one) => ({ ...one, verbs: one.verbs.filter((verb) => !grants.some((grant) => allows(grant, one, verb))) }))
    .filter(({ verbs }) => verbs.length > 0);
}

function allows(grant: Grant, { resource, namespace, name }: Permission, verb: string): boolean {
  const covers = (granted: string | undefined, asked: string | undefined): boolean =>
    granted === undefined || granted === '*' || granted === asked;
  return (
    covers(grant.resource.group, resource.group) &&
    covers(grant.resource.plural, resource.plural) &&
    covers(grant.namespace, namespace) &&
    covers(grant.name, name) &&
    grant.verbs.some((granted) => covers(granted, verb))
  );
}
