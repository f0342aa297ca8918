import { badRequest } from '../../apis/meta/status.js';
import type { Middleware } from '../request/middleware.js';
import type { Listener } from '../serving/listener.js';

/** Notes a request for a WebSocket. A GET that asks for any other protocol is served as plain HTTP. */
export function withUpgrade(listener: Listener): Middleware {
  return ({ context }, _response, next) => {
    const head = listener.upgradeHead(context.request);
    // Node reads no body after an Upgrade header, and a delete without its body could lose its dryRun.
    if (head && context.method !== 'GET') throw badRequest('only a GET can ask for an upgrade');
    if (context.request.headers.upgrade?.toLowerCase() === 'websocket') context.webSocketHead = head;
    next();
  };
}
