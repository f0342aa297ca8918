import type { Authenticator } from '../authentication/authenticator.js';
import type { Middleware } from '../request/middleware.js';

export function withAuthentication(authenticator: Authenticator): Middleware {
  return async ({ context }, _response, next) => {
    context.user = await authenticator.authenticate(context.request, context.signal);
    next();
  };
}
