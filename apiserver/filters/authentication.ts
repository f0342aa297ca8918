import type { Authenticator } from '../authentication/authenticator.js';
import type { Middleware } from '../request/middleware.js';

export function withAuthentication(authenticate: Authenticator): Middleware {
  return async ({ context }, _response, next) => {
    const { user, proxied = false } = await authenticate(context.request, context.signal);
    context.user = user;
    context.proxied = proxied;
    next();
  };
}
