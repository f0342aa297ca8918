import { LRUCache } from 'lru-cache';
import { apiVersionOf, type ResourceInfo } from '../../apis/meta/types.js';
import { itemOf, type Item } from '../../registry/generic/item.js';
import type { WatchEvent } from '../../registry/generic/resource.js';
import { fragmentsOf, type Fragments } from './payload.js';
import type { Transform } from './transform.js';

const CLOSE = Buffer.from('}\n');

/** One change goes to many watchers, so the latest lines are kept and shared. */
const recentLines = new LRUCache<Item, { type: string; transform: string; line: Buffer }>({
  max: 64,
  maxSize: 2 * 1024 * 1024,
  sizeCalculation: ({ line }) => line.length,
});

function eventLine(type: WatchEvent['type'], object: Fragments): Buffer {
  return Buffer.concat([Buffer.from(`{"type":"${type}","object":`), ...object, CLOSE]);
}

/** An empty object of the watched kind: informers discard a bookmark of any other. */
function bookmark(info: ResourceInfo, resourceVersion: string, initialEventsEnd = false): Item {
  const annotations = initialEventsEnd ? { 'k8s.io/initial-events-end': 'true' } : undefined;
  const object = { kind: info.kind, apiVersion: apiVersionOf(info), metadata: { resourceVersion, annotations } };
  return { ...itemOf(object, []), cells: () => info.columns.map(({ type }) => (type === 'integer' ? 0 : '')) };
}

/** The event as a line of JSON. */
export function encodeEvent(event: WatchEvent, info: ResourceInfo, transform: Transform): Buffer {
  const { type } = event;
  if (type === 'ERROR') return eventLine(type, fragmentsOf(event.error.toStatus()));
  if (type === 'BOOKMARK') {
    return eventLine(type, transform.object(bookmark(info, event.resourceVersion, event.initialEventsEnd)));
  }
  const known = recentLines.get(event.item);
  if (known?.type === type && known.transform === transform.key) return known.line;
  const line = eventLine(type, transform.object(event.item));
  if (transform.key !== undefined) recentLines.set(event.item, { type, transform: transform.key, line });
  return line;
}
