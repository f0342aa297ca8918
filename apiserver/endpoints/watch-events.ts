import { LRUCache } from 'lru-cache';
import { inBatches } from '../../apis/codec/buffers.js';
import { apiVersionOf, type ResourceInfo } from '../../apis/meta/types.js';
import { itemOf, type Fragments, type Item } from '../../registry/generic/item.js';
import type { WatchEvent } from '../../registry/generic/resource.js';
import { payloadOf, type Value } from './payload.js';
import { enclosed, type Transform } from './transform.js';

/** A watch writes between one and two times this much at once, and TLS copies that for each connection. */
export const WRITE_BYTES = 8 * 1024;

const CLOSE = Buffer.from('}\n');
const NEWLINE = 0x0a;

/** One change goes to many watchers, so the latest short lines are kept and shared. */
const recentLines = new LRUCache<Item, { type: string; transform: string; line: Buffer }>({ max: 64 });

/** Compact JSON has no line break, so only the last fragment of an event ends in one. */
export function endsEvent(fragment: Buffer | undefined): boolean {
  return fragment?.at(-1) === NEWLINE;
}

function eventLine(type: WatchEvent['type'], { json }: Value): Fragments {
  return enclosed(Buffer.from(`{"type":"${type}","object":`), json, CLOSE);
}

const EMPTY_CELLS = { string: '', integer: 0, number: 0, boolean: false, date: null };

/** An empty object of the watched kind: informers discard a bookmark of any other. */
function bookmark(info: ResourceInfo, resourceVersion: string, initialEventsEnd = false): Item {
  const annotations = initialEventsEnd ? { 'k8s.io/initial-events-end': 'true' } : undefined;
  const object = { kind: info.kind, apiVersion: apiVersionOf(info), metadata: { resourceVersion, annotations } };
  return { ...itemOf(object, []), cells: () => info.columns.map(({ type }) => EMPTY_CELLS[type]) };
}

function valueOf(event: WatchEvent, info: ResourceInfo, transform: Transform): Value {
  if (event.type === 'ERROR') return payloadOf(event.error.toStatus());
  if (event.type !== 'BOOKMARK') return transform.object(event.item);
  return transform.object(bookmark(info, event.resourceVersion, event.initialEventsEnd));
}

/** The event as a line of JSON: one buffer if it is short, and otherwise the cache's own bytes, which are not copied. */
export function* encodeEvent(
  event: WatchEvent,
  info: ResourceInfo,
  transform: Transform,
): Generator<Buffer, void, void> {
  const { type } = event;
  const item = 'item' in event ? event.item : undefined;
  const known = item && recentLines.get(item);
  if (known?.type === type && known.transform === transform.key) return yield known.line;

  let first = true;
  for (const batch of inBatches(eventLine(type, valueOf(event, info, transform)), WRITE_BYTES)) {
    if (first && endsEvent(batch.at(-1))) {
      const line = Buffer.concat(batch);
      if (item && transform.key !== undefined) recentLines.set(item, { type, transform: transform.key, line });
      yield line;
    } else {
      yield* batch;
    }
    first = false;
  }
}
