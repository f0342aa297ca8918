import express, { type ErrorRequestHandler, type Request, type RequestHandler, type Response } from 'express';
import type { DocumentNames } from '../openapi/documents.js';
import type { ReadinessCheck } from '../registry/generic/resource.js';
import { healthReport } from './endpoints/health.js';
import { apiRouter } from './endpoints/resources.js';
import { versionInfo } from './endpoints/version.js';
import { filterChain, type FilterOptions } from './filters/chain.js';
import { isHealthPath } from './filters/endpoint.js';
import { fail } from './filters/errors.js';
import { Call } from './request/context.js';
import { methodNotAllowed, unknownPath } from './request/errors.js';
import { exchangeOf } from './request/exchange.js';
import { isReadOnly } from './request/request-info.js';
import type { Handler } from './serving/listener.js';

export interface AppOptions extends FilterOptions {
  readiness: readonly ReadinessCheck[];
  openApiNames: DocumentNames;
  version: string;
}

/** The whole HTTP application: the filters, the endpoints for operators, the API, and the one place for errors. */
export function createApp(options: AppOptions): Handler {
  const app = express();
  app.disable('x-powered-by').disable('etag').set('query parser', false);
  // express gives each message its own prototype, which slows all of Node's HTTP code unless it was born with that one.
  const { IncomingMessage, ServerResponse } = options.listener.messages;
  app.request = Object.setPrototypeOf(IncomingMessage.prototype, app.request) as Request;
  app.response = Object.setPrototypeOf(ServerResponse.prototype, app.response) as Response;
  app.use(filterChain(options), operatorEndpoints(options), apiRouter(options), noSuchPath, renderError);
  return app;
}

function operatorEndpoints({ readiness, version, telemetry: { metrics } }: AppOptions): RequestHandler {
  const versionText = JSON.stringify(versionInfo(version), undefined, 2);
  return (request, response, next) => {
    const { info } = exchangeOf(response);
    if (info.resource || !(info.path === '/version' || info.path === '/metrics' || isHealthPath(info.path))) {
      return next();
    }
    if (!isReadOnly(info)) throw methodNotAllowed(`${request.method} is not allowed on this URL`);
    if (info.path === '/version') return send(response, 200, 'application/json', versionText);
    if (info.path === '/metrics')
      return metrics.metrics().then((text) => send(response, 200, metrics.contentType, text));
    const { code, text } = healthReport(info, readiness);
    return send(response, code, 'text/plain; charset=utf-8', text);
  };
}

function send(response: Response, code: number, type: string, text: string): void {
  response.statusCode = code;
  response.setHeader('Content-Type', type).setHeader('X-Content-Type-Options', 'nosniff').end(text);
}

const noSuchPath: RequestHandler = () => {
  throw unknownPath();
};

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- express knows an error handler by its four parameters
const renderError: ErrorRequestHandler = (error, _request, response, _next) => fail(Call.of(response), error);
