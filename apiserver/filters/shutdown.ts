import { tooManyRequests, unavailable } from '../../apis/meta/status.js';
import type { Middleware } from '../request/middleware.js';
import { isHealthCheck } from '../request/request-info.js';
import type { Listener } from '../serving/listener.js';

const MESSAGE = 'the server is shutting down, please try again later';

/**
 * During the drain, refuses requests on new connections, except health checks. An older connection still gets one
 * last response, because its client had no way to know of the shutdown.
 */
export function withShutdown(listener: Listener, sendRetryAfter: boolean): Middleware {
  return ({ context }, _response, next) => {
    if (listener.connectedDuringDrain(context.request) && !isHealthCheck(context.info)) {
      context.terminated = true;
      throw sendRetryAfter ? tooManyRequests(MESSAGE, 5) : unavailable(MESSAGE);
    }
    next();
  };
}
