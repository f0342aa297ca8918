import { Router } from 'express';
import type { ResourceInfo, Verb } from '../../apis/meta/resource-info.js';
import { badRequest, objectDetails, qualifiedName, StatusError } from '../../apis/meta/status.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { DocumentNames } from '../../openapi/documents.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { openApiEndpoints } from '../discovery/openapi.js';
import { discoveryEndpoints } from '../discovery/router.js';
import { methodNotAllowed } from '../request/errors.js';
import { exchangeOf, type RequestInfo } from '../request/exchange.js';
import { isReadOnly } from '../request/request-info.js';
import { serveVerb } from './verbs.js';
import { WatchServer } from './watch.js';

type Target = NonNullable<RequestInfo['resource']>;

/** A namespaced resource can be listed and watched across namespaces, and nothing else. */
function inScope({ namespaced }: ResourceInfo, { namespace, name }: Target, verb: string): boolean {
  if (namespace) return namespaced;
  return !namespaced || (!name && (verb === 'list' || verb === 'watch'));
}

function servedVerb(info: ResourceInfo, { name }: Target, asked: string): Verb {
  const verb = info.verbs.find((served) => served === asked);
  if (!verb) {
    const message = `${asked} is not supported on resources of kind "${qualifiedName(info)}"`;
    throw new StatusError(405, 'MethodNotAllowed', message, { details: objectDetails(info, '') });
  }
  // A create on a named URL has been authorized for that name, whatever name its body holds.
  if (verb === 'create' && name) throw methodNotAllowed('POST is not allowed on the URL of an object');
  if ((verb === 'update' || verb === 'patch') && !name) throw badRequest('name must be provided');
  return verb;
}

/**
 * Serves `/apis` and `/openapi`, and passes on a URL that leads nowhere. It routes by the parse of the URL that was
 * authorized, and by no other.
 */
export function apiRouter({
  groups,
  openApiNames,
  telemetry,
}: {
  groups: readonly ApiGroup[];
  openApiNames: DocumentNames;
  telemetry: Telemetry;
}): Router {
  const documents = new Map([...discoveryEndpoints(groups), ...openApiEndpoints(groups, openApiNames)]);
  const watches = new WatchServer(telemetry.metrics);

  return Router().use(async (request, response, next) => {
    const { info, context, upgrade } = exchangeOf(response);
    const { resource: target, query } = info;
    if (!target) {
      const endpoint = documents.get(info.path);
      if (!endpoint) return next();
      if (!isReadOnly(info)) throw methodNotAllowed(`${request.method} is not allowed on this URL`);
      return endpoint({ request, response, query, signal: context.signal });
    }

    const group = groups.find(({ name, version }) => name === target.group && version === target.version);
    const resource = await group?.find(target.plural, context.signal);
    if (!resource || target.subresource || !inScope(resource.info, target, info.verb)) return next();
    const verb = servedVerb(resource.info, target, info.verb);
    const call = { request, response, context, query, upgrade, resource, name: target.name };
    return verb === 'watch' ? watches.serve(call) : serveVerb(verb, call);
  });
}
