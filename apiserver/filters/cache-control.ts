import type { Middleware } from '../request/middleware.js';

/** An endpoint whose response may be cached replaces this header. */
export const withCacheControl: Middleware = (_request, response, next) => {
  response.setHeader('Cache-Control', 'no-cache, private');
  next();
};
