import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { createInterface } from 'node:readline';
import type { JsonObject } from '../../apis/meta/json.js';
import type { ApiClient } from '../../controlplane/api-client.js';

export interface Watch<T = JsonObject> {
  code: number;
  headers: IncomingHttpHeaders;
  /** The events so far. If the server refused the watch, the only entry is its Status. */
  events: { type: string; object: T }[];
  ended: boolean;
  stop(): void;
}

/** `path` carries the query, `watch=true` included. */
export async function openWatch<T = JsonObject>(client: ApiClient, path: string, headers?: OutgoingHttpHeaders) {
  const response = await client.open('GET', path, undefined, headers);
  const watch: Watch<T> = {
    code: response.statusCode ?? 0,
    headers: response.headers,
    events: [],
    ended: false,
    stop: () => response.destroy(),
  };
  createInterface({ input: response })
    .on('line', (line) => line.trim() && watch.events.push(JSON.parse(line) as Watch<T>['events'][number]))
    // A broken stream needs no handling here, since it also closes and so sets `ended`.
    .on('error', () => {});
  response.once('close', () => (watch.ended = true));
  return watch;
}
