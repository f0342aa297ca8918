import type { Duplex } from 'node:stream';
import type { Response } from 'express';
import type { RequestContext } from '../../registry/generic/resource.js';

/** The one parse of a URL, shared by the authorizer, the router and the handlers. */
export interface RequestInfo {
  /** Decoded, without the query. */
  path: string;
  /** A repeated parameter counts by its first value. */
  query: URLSearchParams;
  /** A Kubernetes verb for a resource request, otherwise the method in lower case. */
  verb: string;
  resource?: {
    group: string;
    version: string;
    plural: string;
    subresource: string;
    namespace: string;
    /** From the path alone: empty for a collection, whatever its field selector says. */
    name: string;
  };
}

/** What the filters have learnt of a request by the time that a route sees it. */
export interface Exchange {
  info: RequestInfo;
  context: RequestContext;
  /** Present if the caller asks for a WebSocket. Errors are still written to the response. */
  upgrade?: { socket: Duplex; head: Buffer };
}

export function exchangeOf(response: Response): Exchange {
  return response.locals['exchange'] as Exchange;
}
