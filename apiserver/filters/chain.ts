import type { Telemetry } from '../../client/telemetry.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import type { Authenticator } from '../authentication/authenticator.js';
import type { Authorizer } from '../authorization/authorizer.js';
import type { Middleware } from '../request/middleware.js';
import type { Listener } from '../serving/listener.js';
import { withAuditId } from './audit-id.js';
import { withAuthentication } from './authentication.js';
import { withAuthorization } from './authorization.js';
import { withCacheControl } from './cache-control.js';
import { withDeadline } from './deadline.js';
import { withImpersonation } from './impersonation.js';
import { withLimits, type Limits } from './limits.js';
import { withPublicHooks, type PublicHook } from './public-hooks.js';
import { withRequestInfo } from './request-info.js';
import { withRequestLog } from './request-log.js';
import { requestMetrics } from './request-metrics.js';
import { withShutdown } from './shutdown.js';
import { withUpgrade } from './upgrade.js';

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

/** The filters that a request passes before it reaches an endpoint, in order. To add one, give it a line here. */
export function filterChain(options: FilterOptions): Middleware[] {
  const { authorizer, limits, listener, telemetry } = options;
  const metrics = requestMetrics(options.groups, telemetry.metrics);
  return [
    withAuditId,
    withCacheControl,
    withRequestLog(telemetry.log),
    metrics.countRequests,
    withRequestInfo, // Sets `context.info`.
    withUpgrade(listener),
    withDeadline(options.requestTimeoutMs),
    withPublicHooks(options.hooks, limits),
    withAuthentication(options.authenticator), // Sets `context.user`.
    withImpersonation(authorizer),
    withShutdown(listener, options.shutdownSendRetryAfter),
    withLimits(limits),
    withAuthorization(authorizer),
    metrics.countOpenWatches,
  ];
}
