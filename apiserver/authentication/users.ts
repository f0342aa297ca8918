import { isDns1123Label, isDns1123Subdomain } from '../../apis/meta/names.js';
import type { UserInfo } from '../../apis/meta/types.js';

const AUTHENTICATED = 'system:authenticated';
export const UNAUTHENTICATED = 'system:unauthenticated';
export const ANONYMOUS = 'system:anonymous';

export function withAuthenticatedGroup(user: UserInfo): UserInfo {
  const { username, groups } = user;
  if (username === ANONYMOUS || groups.includes(AUTHENTICATED) || groups.includes(UNAUTHENTICATED)) return user;
  return { ...user, groups: [...groups, AUTHENTICATED] };
}

/** Kubernetes lets this group do anything, with no review. */
export function isMaster(user: UserInfo): boolean {
  return user.groups.includes('system:masters');
}

/** The user with the groups that Kubernetes adds to an impersonation. */
export function impersonatedUser(user: UserInfo): UserInfo {
  const account = serviceAccountOf(user.username);
  const groups = [...user.groups];
  if (account && groups.length === 0)
    groups.push('system:serviceaccounts', `system:serviceaccounts:${account.namespace}`);
  if (user.username === ANONYMOUS && !groups.includes(UNAUTHENTICATED)) groups.push(UNAUTHENTICATED);
  return withAuthenticatedGroup({ ...user, groups });
}

export function serviceAccountOf(username: string): { namespace: string; name: string } | undefined {
  const [, namespace = '', name = ''] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(username) ?? [];
  return isDns1123Label(namespace) && isDns1123Subdomain(name) ? { namespace, name } : undefined;
}

export function serviceAccountUsername({ namespace, name }: { namespace: string; name: string }): string {
  return `system:serviceaccount:${namespace}:${name}`;
}
