import type { Writable } from 'node:stream';
import { Counter, type Registry } from 'prom-client';
import { inBatches } from '../../apis/codec/buffers.js';
import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../../apis/flowcontrol/turns.js';
import { internalError, StatusError } from '../../apis/meta/status.js';
import type { Resource, WatchEvent, WatchStream } from '../../registry/generic/resource.js';
import type { HttpContext } from '../request/context.js';
import { parseWatchOptions } from '../request/read-options.js';
import { JSON_TYPE, negotiate, STREAM } from './negotiation.js';
import { transformFor } from './transform.js';
import { encodeEvent, endsEvent, WRITE_BYTES } from './watch-events.js';
import { httpSink, webSocketSink, type WatchSink } from './watch-sinks.js';

/** A client that reads nothing for this long, while events wait for it, is disconnected. It can resume. */
const STALL_MS = 5000;

/** Waits until the client has caught up. False if it has gone, has stalled, or the watch is over. */
function caughtUp(stream: Writable, signal?: AbortSignal): Promise<boolean> | boolean {
  if (stream.destroyed || signal?.aborted) return false;
  if (!stream.writableNeedDrain) return true;
  return new Promise((resolve) => {
    const settle = (drained: boolean): void => {
      clearTimeout(timer);
      stream.off('drain', onDrain).off('close', giveUp);
      signal?.removeEventListener('abort', giveUp);
      resolve(drained);
    };
    const onDrain = (): void => settle(true);
    const giveUp = (): void => settle(false);
    // If our own event loop was blocked, a 'drain' may be waiting behind this timer. `setImmediate` lets it run first.
    const timer = setTimeout(() => setImmediate(giveUp), STALL_MS);
    stream.on('drain', onDrain).on('close', giveUp);
    signal?.addEventListener('abort', giveUp);
  });
}

/** Ends the watch cleanly, and disconnects a client that does not read the rest in time. */
function finish(sink: WatchSink): void {
  if (sink.stream.destroyed) return;
  sink.end();
  const timer = setTimeout(() => sink.stream.destroy(), STALL_MS).unref();
  sink.stream.once('close', () => clearTimeout(timer));
}

/** Writes the lines of some events, as fast as the client reads them. */
async function send(
  context: HttpContext,
  sink: WatchSink,
  lines: Iterable<Buffer>,
  onSent: (events: number) => void,
): Promise<'sent' | 'stalled' | 'ended'> {
  const { signal, user } = context;
  const { stream } = sink;
  let release: (() => void) | undefined;
  let first = true;
  try {
    for (const fragments of inBatches(lines, WRITE_BYTES)) {
      if (!first) await takeTurn(flowOf(user));
      first = false;
      sink.write(fragments);
      onSent(fragments.filter(endsEvent).length);
      if (stream.writableNeedDrain) release ??= context.holdObjects();
      // The server does not end a watch in the middle of an event, since the client could not parse the rest.
      const inEvent = !endsEvent(fragments.at(-1));
      if (await caughtUp(stream, inEvent ? undefined : signal)) continue;
      const delivery = signal.aborted || stream.destroyed ? 'ended' : 'stalled';
      if (inEvent) stream.destroy();
      return delivery;
    }
    return 'sent';
  } finally {
    release?.();
  }
}

/** As in Kubernetes, a watch counts as a request in flight until its initial events have been sent. */
function holdUntilInitialized(context: HttpContext, { initialized }: WatchStream): void {
  const release = context.holdObjects();
  context.onClose(release);
  void Promise.resolve(initialized).then(() => {
    release();
    context.leaveSeat?.();
  });
}

/** `name` is the one in a legacy `/watch/` path, or empty. */
type WatchHandler = (context: HttpContext, resource: Resource, name: string) => Promise<void>;

/** Serves watches over HTTP and WebSocket. Each buffers at most one write that its client has not read. */
export function watchHandler(metrics: Registry): WatchHandler {
  const counter = (name: string, help: string): Counter =>
    new Counter({ name, help, labelNames: ['group', 'version', 'resource'], registers: [metrics] });
  const sent = counter('apiserver_watch_events_total', 'Events sent to watch clients.');
  const stalled = counter('cozy_apiserver_stalled_watches_total', 'Watches ended because the client stopped reading.');

  return async (context, { info, reader }, name) => {
    const { response, signal, webSocketHead } = context;
    const options = parseWatchOptions(context.info.query, name, info.selectableFields);
    const transform = transformFor(info, negotiate(context, STREAM).conversion, context.info.query);
    if (context.method === 'HEAD') return void response.setHeader('Content-Type', JSON_TYPE).end();

    const events = await reader.watch(context, options);
    const sink = webSocketHead ? await webSocketSink(response, webSocketHead) : httpSink(response);
    const labels = { group: info.group, version: info.version, resource: info.plural };
    function* encode(batch: readonly WatchEvent[]): Generator<Buffer> {
      for (const event of batch) yield* encodeEvent(event, info, transform);
    }
    holdUntilInitialized(context, events);
    try {
      for await (const batch of events) {
        const delivery = await send(context, sink, encode(batch), (count) => sent.inc(labels, count));
        if (delivery === 'stalled') stalled.inc(labels);
        if (delivery !== 'sent') return;
      }
    } catch (cause) {
      if (signal.aborted) return;
      const error = cause instanceof StatusError ? cause : internalError('the watch failed', { cause });
      sink.write([...encode([{ type: 'ERROR', error }])]);
      throw error;
    } finally {
      finish(sink);
    }
  };
}
