import { serveHook, type PublicHook } from '../endpoints/public-hook.js';
import type { Middleware } from '../request/middleware.js';
import type { Limits } from './limits.js';

/** Serves the hooks that anybody may call. Their requests never reach the later filters. */
export function withPublicHooks(hooks: readonly PublicHook[], limits: Limits): Middleware {
  return ({ context }, _response, next) => {
    const hook = !context.info.resource && hooks.find((one) => one.matches(context.info.path));
    if (!hook) return next();
    limits.admitHook(context);
    return serveHook(hook, context);
  };
}
