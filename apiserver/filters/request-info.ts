import type { Middleware } from '../request/middleware.js';
import { parseRequest } from '../request/request-info.js';

/**
 * Parses the URL. Express matches routes against `request.url` with a parser of its own, so that is replaced by the
 * parsed path, escaped again: a route can then match only the path that is authorized.
 */
export const withRequestInfo: Middleware = ({ context }, _response, next) => {
  context.info = parseRequest(context.method, context.rawUrl);
  context.request.url = context.info.path.split('/').map(encodeURIComponent).join('/');
  next();
};
