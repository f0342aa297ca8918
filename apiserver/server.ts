import { Router, type ErrorRequestHandler, type Request, type Response } from 'express';
import type { DocumentNames } from '../openapi/publish/documents.js';
import type { ReadinessCheck } from '../registry/generic/resource.js';
import { openApiRouter } from './discovery/openapi.js';
import { discoveryRouter } from './discovery/router.js';
import { operationsRouter } from './endpoints/operations.js';
import { resourceRouter } from './endpoints/resources.js';
import { filterChain, type FilterOptions } from './filters/chain.js';
import { failRequest } from './filters/errors.js';
import { HttpContext } from './request/context.js';
import { unknownPath } from './request/errors.js';
import type { Handler } from './serving/listener.js';

export interface AppOptions extends FilterOptions {
  readiness: readonly ReadinessCheck[];
  openApiNames: DocumentNames;
  version: string;
}

/**
 * The whole HTTP application: the filters, then the endpoints, then the one place for errors.
 *
 * The root is a `Router`, and not `express()`, which changes the prototype of each request and response to add helpers
 * that nothing here uses. That slows Node's HTTP code: a get took 1.57 ms of CPU instead of 1.37.
 */
export function createApp(options: AppOptions): Handler {
  const { groups, telemetry } = options;
  const root = Router()
    .use(filterChain(options))
    .use(resourceRouter(groups, telemetry.metrics))
    .use(operationsRouter(options.readiness, options.version, telemetry.metrics))
    .use(discoveryRouter(groups))
    .use(openApiRouter(groups, options.openApiNames))
    .use(renderError);

  return (request, response) => {
    const context = new HttpContext(request, response, options.authorizer, options.limits.buffers);
    // Runs if express cannot parse the URL or no endpoint serves it, or with an error if even `renderError` has failed.
    const done = (error?: unknown): void => (error ? void response.destroy() : failRequest(context, unknownPath()));
    root(Object.assign(request, { context }) as Request, response as Response, done);
  };
}

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- express knows an error handler by its four parameters
const renderError: ErrorRequestHandler = (error, { context }, _response, _next) => failRequest(context, error);
