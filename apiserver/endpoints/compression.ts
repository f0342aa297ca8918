import type { IncomingMessage } from 'node:http';
import { parseAccept } from './media-type.js';

export function wantsGzip(request: IncomingMessage): boolean {
  const codings = parseAccept(request.headers['accept-encoding']);
  return codings.some(({ type }) => type === 'gzip') && !addedByAggregator(request);
}

/**
 * When its own client does not ask for gzip, the aggregator's Go transport adds `Accept-Encoding: gzip` and inflates
 * the response itself. Only the order of the headers shows this: Go writes the added one last, after the sorted ones
 * that it forwards, which end in `X-Forwarded-*` and `X-Remote-*`. A wrong guess costs only time or bandwidth.
 *
 * Through the aggregator on loopback, a list of 2,000 objects arrives in 30 ms instead of 35. It saves no CPU.
 */
function addedByAggregator({ rawHeaders }: IncomingMessage): boolean {
  return rawHeaders.at(-2) === 'Accept-Encoding' && rawHeaders.at(-4)?.startsWith('X-') === true;
}
