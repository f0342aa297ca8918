import { exactValue, parseFieldSelector } from '../../apis/meta/field-selector.js';
import { parseLabelSelector } from '../../apis/meta/label-selector.js';
import { isPathSegment } from '../../apis/meta/names.js';
import { forbidden, StatusError } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import type { Attributes, Authorizer } from '../authorization/authorizer.js';
import type { RequestInfo } from '../request/exchange.js';

/** What a request needs permission for. */
export function attributesOf({ verb, path, query, resource }: RequestInfo): Attributes {
  if (!resource) return { verb, path };
  const { group, version, plural, subresource, namespace } = resource;
  // The name of a new object is in the body, so one in the path must not narrow the question.
  const name = verb === 'create' && !subresource ? '' : resource.name;
  const attributes = { verb, group, version, resource: plural, subresource, namespace, name };
  if (name || !(verb === 'list' || verb === 'watch' || verb === 'deletecollection')) return attributes;

  const labelSelector = parseOrOmit(parseLabelSelector, query.get('labelSelector'));
  const fieldSelector = parseOrOmit(parseFieldSelector, query.get('fieldSelector'));
  const selected = verb === 'deletecollection' ? undefined : exactValue(fieldSelector, 'metadata.name');
  return { ...attributes, name: selected && isPathSegment(selected) ? selected : '', labelSelector, fieldSelector };
}

/** The route answers a bad selector with a 400, once the caller has proved a right to the whole collection. */
function parseOrOmit<T>(parse: (text: string) => T[], text: string | null): T[] {
  try {
    return text ? parse(text) : [];
  } catch {
    return [];
  }
}

/** Throws Kubernetes' 403 unless the user has the permission. */
export async function requirePermission(
  authorizer: Authorizer,
  user: UserInfo,
  attributes: Attributes,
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
