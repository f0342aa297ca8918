import type { ServerResponse } from 'node:http';
import { Router, type NextFunction } from 'express';
import type { HttpContext } from './context.js';
import { methodNotAllowed } from './errors.js';
import { isReadOnly } from './request-info.js';

declare module 'express-serve-static-core' {
  interface Request {
    context: HttpContext;
  }
}

/**
 * A filter or an endpoint: it responds, throws, or calls `next`. The request and the response are Node's own, without
 * express's helpers such as `response.json` (see `createApp`).
 */
export type Middleware = (
  request: { context: HttpContext },
  response: ServerResponse,
  next: NextFunction,
) => void | Promise<void>;

const requireReadOnly: Middleware = ({ context }, _response, next) => {
  if (!isReadOnly(context.info)) throw methodNotAllowed(context.method);
  next();
};

/** Serves GET and HEAD at each path, and answers 405 to other methods. Paths are case-sensitive, as in RBAC. */
export function readOnlyRouter(routes: Record<string, Middleware>): Router {
  const router = Router({ caseSensitive: true, strict: true });
  for (const [path, endpoint] of Object.entries(routes)) router.all(path, requireReadOnly, endpoint);
  return router;
}
