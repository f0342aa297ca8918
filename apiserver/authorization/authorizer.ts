import type { AccessAttributes, Decision } from '../../apis/meta/authorization.js';
import { forbidden, StatusError } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';

export interface Authorizer {
  /** Throws if the host could not be asked. */
  authorize(user: UserInfo, attributes: AccessAttributes, signal: AbortSignal): Promise<Decision>;
}

/** Throws Kubernetes' 403 unless the user has the permission. */
export async function requirePermission(
  authorizer: Authorizer,
  user: UserInfo,
  attributes: AccessAttributes,
  signal: AbortSignal,
): Promise<void> {
  const { allowed, reason } = await authorizer.authorize(user, attributes, signal);
  if (allowed) return;
  const quote = JSON.stringify;
  const cannot = `User ${quote(user.username)} cannot ${attributes.verb}`;
  const because = reason && `: ${reason}`;
  if ('path' in attributes) {
    const message = `forbidden: ${cannot} path ${quote(attributes.path)}${because}`;
    throw new StatusError(403, 'Forbidden', message, { details: {} });
  }
  const { group, resource, subresource, namespace, name = '' } = attributes;
  const what = `resource ${quote(subresource ? `${resource}/${subresource}` : resource)} in API group ${quote(group)}`;
  const where = namespace ? `in the namespace ${quote(namespace)}` : 'at the cluster scope';
  throw forbidden({ group, plural: resource }, name, `${cannot} ${what} ${where}${because}`);
}
