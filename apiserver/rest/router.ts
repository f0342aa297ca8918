import { Router, type Request } from 'express';
import { show } from '../../apis/field-errors.js';
import { pathSegmentProblem } from '../../apis/names.js';
import type { ResourceInfo, Verb } from '../../apis/resource-info.js';
import { badRequest, qualifiedName } from '../../apis/status.js';
import type { ApiGroup } from '../../registry/resource.js';
import type { Telemetry } from '../../registry/telemetry.js';
import { discoveryEndpoints } from '../discovery/endpoints.js';
import { openApiEndpoints } from '../discovery/openapi.js';
import { exchangeOf, type RequestInfo } from '../exchange.js';
import { methodNotAllowed, unknownPath } from './errors.js';
import { serveVerb } from './verbs.js';
import { WatchServer } from './watch.js';

type Target = NonNullable<RequestInfo['resource']>;

function isRead({ method }: Request): boolean {
  return method === 'GET' || method === 'HEAD';
}

/** A namespaced resource can be listed and watched across namespaces, and nothing else. */
function inScope({ namespaced }: ResourceInfo, { namespace, name }: Target, verb: string): boolean {
  if (namespace) return namespaced;
  return !namespaced || (!name && (verb === 'list' || verb === 'watch'));
}

function servedVerb(request: Request, info: ResourceInfo, target: Target, asked: string): Verb {
  const verb = info.verbs.find((served) => served === asked);
  if (!verb) {
    const what = asked || request.method;
    throw methodNotAllowed(`${what} is not supported on resources of kind "${qualifiedName(info)}"`);
  }
  // A create on a named URL would have been authorized for that name, whatever name its body holds.
  if ((verb === 'create' && target.name) || (verb === 'watch' && !isRead(request))) {
    throw methodNotAllowed(`${request.method} is not allowed on this URL`);
  }
  if ((verb === 'update' || verb === 'patch') && !target.name) throw badRequest('name must be provided');
  return verb;
}

function checkSegment(what: string, text: string): void {
  const problem = text && pathSegmentProblem(text);
  if (problem) throw badRequest(`${what} parameter invalid: ${show(text)}: ${problem}`);
}

/** Everything under `/apis` and `/openapi`. Routes by the parse of the URL that was authorized, and by no other. */
export function apiRouter({ groups, telemetry }: { groups: readonly ApiGroup[]; telemetry: Telemetry }): Router {
  const documents = new Map([...discoveryEndpoints(groups), ...openApiEndpoints(groups)]);
  const watches = new WatchServer(telemetry.metrics);

  return Router().use(async (request, response, next) => {
    const { info, context, upgrade } = exchangeOf(response);
    const { resource: target, query } = info;
    if (!target) {
      const endpoint = documents.get(info.path.replace(/\/$/, ''));
      if (!endpoint) return next(/^\/(apis|openapi)\//.test(info.path) ? unknownPath() : undefined);
      if (!isRead(request)) throw methodNotAllowed(`${request.method} is not allowed on this URL`);
      return endpoint({ request, response, query, signal: context.signal });
    }

    const group = groups.find(({ name, version }) => name === target.group && version === target.version);
    const resource = await group?.find(target.plural, context.signal);
    if (!resource || target.subresource || !inScope(resource.info, target, info.verb)) throw unknownPath();
    const verb = servedVerb(request, resource.info, target, info.verb);
    checkSegment('Namespace', target.namespace);
    checkSegment('Name', target.name);
    const call = { request, response, context, query, upgrade, resource, name: target.name };
    return verb === 'watch' ? watches.serve(call) : serveVerb(verb, call);
  });
}
