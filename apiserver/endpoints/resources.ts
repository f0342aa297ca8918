import { Router } from 'express';
import type { Registry } from 'prom-client';
import { badRequest, objectDetails, qualifiedName, StatusError } from '../../apis/meta/status.js';
import type { ResourceInfo, Verb } from '../../apis/meta/types.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { methodNotAllowed, unknownPath } from '../request/errors.js';
import type { Middleware } from '../request/middleware.js';
import type { RequestedResource } from '../request/request-info.js';
import { serveSubresource } from './subresources.js';
import { serveVerb } from './verbs.js';
import { watchHandler } from './watch.js';

/** Serves the verbs of every resource. Kinds come and go with their definitions, so they are looked up, not routed. */
export function resourceRouter(groups: readonly ApiGroup[], metrics: Registry): Router {
  const serveWatch = watchHandler(metrics);
  const serveResource: Middleware = async ({ context }, _response, next) => {
    const { resource: requested, verb: requestedVerb } = context.info;
    if (!requested) return next();
    const group = groups.find(({ name, version }) => name === requested.group && version === requested.version);
    const resource = await group?.find(requested.plural, context.signal);
    if (!resource || !inScope(resource.info, requested, requestedVerb)) throw unknownPath();
    if (requested.subresource) return serveSubresource(context, resource, requested);
    const verb = servedVerb(resource.info, requested, requestedVerb);
    if (verb === 'watch') await serveWatch(context, resource, requested.name);
    else await serveVerb(verb, context, resource, requested.name);
  };
  return Router().use(serveResource);
}

/** Without a namespace in the URL, a namespaced resource can only be listed and watched. */
function inScope({ namespaced }: ResourceInfo, { namespace, name }: RequestedResource, verb: string): boolean {
  if (namespace) return namespaced;
  return !namespaced || (!name && (verb === 'list' || verb === 'watch'));
}

function servedVerb(info: ResourceInfo, { name }: RequestedResource, asked: string): Verb {
  const verb = info.verbs.find((served) => served === asked);
  if (!verb) {
    const message = `${asked} is not supported on resources of kind "${qualifiedName(info)}"`;
    throw new StatusError(405, 'MethodNotAllowed', message, { details: objectDetails(info, '') });
  }
  // A new object is named by the body, which need not agree with a name in the URL.
  if (verb === 'create' && name) throw methodNotAllowed('POST', 'the URL of an object');
  if ((verb === 'update' || verb === 'patch') && !name) throw badRequest('name must be provided');
  return verb;
}
