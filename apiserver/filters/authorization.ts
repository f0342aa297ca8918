import type { AccessAttributes } from '../../apis/meta/authorization.js';
import { exactValue, parseFieldSelector } from '../../apis/meta/field-selector.js';
import { parseLabelSelector } from '../../apis/meta/label-selector.js';
import { isPathSegment } from '../../apis/meta/names.js';
import { requirePermission, type Authorizer } from '../authorization/authorizer.js';
import type { HttpContext } from '../request/context.js';
import type { Middleware } from '../request/middleware.js';
import type { RequestInfo } from '../request/request-info.js';

export function withAuthorization(authorizer: Authorizer): Middleware {
  return async ({ context }, _response, next) => {
    const attributes = attributesOf(context.info);
    if (!(await isAllowedForAnyName(authorizer, context, attributes))) {
      await requirePermission(authorizer, context.user, attributes, context.signal);
    }
    context.signal.throwIfAborted();
    next();
  };
}

/**
 * The front proxy has authorized the request by its name already, and so has applied any rule against that one name.
 * This review may therefore leave the name out, and its verdict then serves every object in the namespace.
 */
async function isAllowedForAnyName(
  authorizer: Authorizer,
  { proxied, impersonator, user, signal, info }: HttpContext,
  attributes: AccessAttributes,
): Promise<boolean> {
  if (!proxied || impersonator || 'path' in attributes || !info.resource?.name || !attributes.name) return false;
  return (await authorizer.authorize(user, { ...attributes, name: '' }, signal)).allowed;
}

function attributesOf({ verb, path, query, resource }: RequestInfo): AccessAttributes {
  if (!resource) return { verb, path };
  const { group, version, plural, subresource, namespace } = resource;
  // The name of a new object is in the body, so a permission for the name in the path must not allow a create.
  const name = verb === 'create' && !subresource ? '' : resource.name;
  const attributes = { verb, group, version, resource: plural, subresource, namespace, name };
  if (name || !(verb === 'list' || verb === 'watch' || verb === 'deletecollection')) return attributes;

  const labelSelector = parseOrOmit(parseLabelSelector, query.get('labelSelector'));
  const fieldSelector = parseOrOmit(parseFieldSelector, query.get('fieldSelector'));
  const selected = verb === 'deletecollection' ? undefined : exactValue(fieldSelector, 'metadata.name');
  return { ...attributes, name: selected && isPathSegment(selected) ? selected : '', labelSelector, fieldSelector };
}

/** A malformed selector is left out, so the caller needs access to the whole collection to get the endpoint's 400. */
function parseOrOmit<T>(parse: (text: string) => T[], text: string | null): T[] {
  try {
    return text ? parse(text) : [];
  } catch {
    return [];
  }
}
