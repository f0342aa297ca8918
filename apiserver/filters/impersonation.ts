import type { ResourceAttributes } from '../../apis/meta/authorization.js';
import { badRequest } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import { HeaderLines } from '../authentication/header-lines.js';
import { impersonatedUser, serviceAccountOf } from '../authentication/users.js';
import { requirePermission, type Authorizer } from '../authorization/authorizer.js';
import type { Middleware } from '../request/middleware.js';

interface Impersonation {
  user: UserInfo;
  /** The caller must hold every one of these. */
  permissions: ResourceAttributes[];
}

const CORE = { verb: 'impersonate', group: '' };
const AUTHENTICATION = { verb: 'impersonate', group: 'authentication.k8s.io', version: 'v1' };

/** Replaces the user by the one that the `Impersonate-*` headers name, if the caller may impersonate that user. */
export function withImpersonation(authorizer: Authorizer): Middleware {
  return async ({ context }, _response, next) => {
    const impersonation = requestedImpersonation(new HeaderLines(context.request.rawHeaders));
    if (!impersonation) return next();
    for (const permission of impersonation.permissions) {
      await requirePermission(authorizer, context.user, permission, context.signal);
    }
    context.impersonator = context.user;
    context.user = impersonation.user;
    next();
  };
}

function requestedImpersonation(headers: HeaderLines): Impersonation | undefined {
  const username = headers.first(['impersonate-user']);
  const uid = headers.first(['impersonate-uid']);
  const groups = headers.all('impersonate-group');
  const extra = headers.extras(['impersonate-extra-']);
  if (!username) {
    if (uid || extra || groups.length > 0)
      throw badRequest('impersonating a group, UID or extra needs Impersonate-User');
    return undefined;
  }

  const account = serviceAccountOf(username);
  const permissions: ResourceAttributes[] = [
    account ? { ...CORE, resource: 'serviceaccounts', ...account } : { ...CORE, resource: 'users', name: username },
    ...groups.map((name) => ({ ...CORE, resource: 'groups', name })),
    ...Object.entries(extra ?? {}).flatMap(([subresource, values]) =>
      values.map((name) => ({ ...AUTHENTICATION, resource: 'userextras', subresource, name })),
    ),
    ...(uid ? [{ ...AUTHENTICATION, resource: 'uids', name: uid }] : []),
  ];
  return { user: impersonatedUser({ username, uid, groups, extra }), permissions };
}
