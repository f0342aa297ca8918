import type { RequestHandler } from 'express';
import { badRequest, unavailable } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { ApiGroup, RequestContext } from '../../registry/generic/resource.js';
import type { Authenticator } from '../authentication/authenticator.js';
import { HeaderLines } from '../authentication/header-lines.js';
import type { Authorizer } from '../authorization/authorizer.js';
import { serveHook, type PublicHook } from '../endpoints/public-hook.js';
import { Call } from '../request/context.js';
import type { Exchange, RequestInfo } from '../request/exchange.js';
import { parseRequest } from '../request/request-info.js';
import type { Listener } from '../serving/listener.js';
import { attributesOf, requirePermission } from './authorization.js';
import { allowedMs, startDeadline } from './deadline.js';
import { isHealthPath } from './endpoint.js';
import { requestedImpersonation } from './impersonation.js';
import { tooManyRequests, type Limits } from './limits.js';
import { logRequest } from './request-log.js';
import { RequestMetrics } from './request-metrics.js';

export interface FilterOptions {
  groups: readonly ApiGroup[];
  hooks: readonly PublicHook[];
  authenticator: Authenticator;
  authorizer: Authorizer;
  limits: Limits;
  listener: Listener;
  requestTimeoutMs: number;
  shutdownSendRetryAfter: boolean;
  telemetry: Telemetry;
}

/** Everything that a request passes before a route sees it, in order. */
export function filterChain(options: FilterOptions): RequestHandler {
  const { hooks, authorizer, limits, listener, telemetry } = options;
  const metrics = new RequestMetrics(options.groups, telemetry.metrics);

  return async (request, response, next) => {
    const call = new Call(request, response);
    call.onClose(() => {
      logRequest(telemetry.log, call);
      void metrics.record(call);
    });
    const info = (call.info = parseRequest(request.method, request.url));
    const upgrade = upgradeOf(call, listener);
    // Otherwise a watch that a shutdown ends would be reopened on the same connection, to the same replica.
    if (info.verb === 'watch') response.shouldKeepAlive = false;
    else startDeadline(call, allowedMs(info, options.requestTimeoutMs));

    const hook = info.resource ? undefined : hooks.find((one) => one.matches(info.path));
    if (hook) {
      limits.admitHook(call);
      return serveHook(hook, request, response, call.signal);
    }

    const user = await identify(call, options);
    // A probe must tell how the server is, however busy it is and to its last moment.
    if (info.resource || !isHealthPath(info.path)) {
      // A connection from before the drain still gets one last answer: its client could not have known.
      if (listener.cameLate(request)) refuseNewWork(call, options);
      limits.admit(call, info, user);
    }
    await requirePermission(authorizer, user, attributesOf(info), call.signal);
    call.signal.throwIfAborted();

    if (info.verb === 'watch') void metrics.trackWatch(call);
    const exchange: Exchange = { info, context: contextOf(call, info, user, authorizer), upgrade };
    response.locals['exchange'] = exchange;
    next();
  };
}

function upgradeOf({ request }: Call, listener: Listener): Exchange['upgrade'] {
  const head = listener.upgradeHead(request);
  if (!head) return undefined;
  // Node reads no body after an Upgrade header, and a delete without its body could lose its dryRun.
  if (request.method !== 'GET') throw badRequest('only a GET can ask for an upgrade');
  return request.headers.upgrade?.toLowerCase() === 'websocket' ? { socket: request.socket, head } : undefined;
}

/** The user whom the request acts as. */
async function identify(call: Call, { authenticator, authorizer }: FilterOptions): Promise<UserInfo> {
  const headers = new HeaderLines(call.request.rawHeaders);
  const caller = (call.user = await authenticator.authenticate(call.request, headers, call.signal));
  const impersonation = requestedImpersonation(headers);
  if (!impersonation) return caller;
  for (const permission of impersonation.permissions) {
    await requirePermission(authorizer, caller, permission, call.signal);
  }
  call.impersonator = caller;
  return (call.user = impersonation.user);
}

function refuseNewWork(call: Call, { shutdownSendRetryAfter }: FilterOptions): never {
  const message = 'the server is shutting down, please try again later';
  call.terminated = true;
  throw shutdownSendRetryAfter ? tooManyRequests(message, 5) : unavailable(message);
}

function contextOf(call: Call, { resource }: RequestInfo, user: UserInfo, authorizer: Authorizer): RequestContext {
  const { signal } = call;
  const { group = '', version, plural = '', subresource, namespace = '' } = resource ?? {};
  return {
    user,
    namespace,
    signal,
    warn: (text) => call.warn(text),
    annotate: (key, value) => call.annotate(key, value),
    authorize: (verb, name) =>
      requirePermission(
        authorizer,
        user,
        { verb, group, version, resource: plural, subresource, namespace, name },
        signal,
      ),
  };
}
