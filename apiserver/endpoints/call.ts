import type { IncomingMessage, ServerResponse } from 'node:http';
import type { RequestContext, Resource } from '../../registry/generic/resource.js';
import type { Exchange } from '../request/exchange.js';

/** A request that has been routed to a resource that serves its verb. */
export interface Call {
  request: IncomingMessage;
  response: ServerResponse;
  context: RequestContext;
  query: URLSearchParams;
  upgrade: Exchange['upgrade'];
  resource: Resource;
  /** Empty for a collection. */
  name: string;
}
