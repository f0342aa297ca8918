import type { Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter, type Registry } from 'prom-client';
import { internalError, StatusError } from '../../apis/meta/status.js';
import type { WatchEvent, WatchStream } from '../../registry/generic/resource.js';
import { parseWatchOptions } from '../request/read-options.js';
import type { Call } from './call.js';
import { JSON_TYPE, negotiate, STREAM } from './negotiation.js';
import { PIECE_BYTES } from './payload.js';
import { formOf } from './transform.js';
import { EventFramer } from './watch-events.js';
import { httpSink, webSocketSink, type WatchSink } from './watch-sinks.js';

/** A consumer that takes nothing for this long, while events wait for it, is cut off. It can resume. */
const STALL_MS = 5000;

/** Waits until the consumer has caught up. False if it has gone, has stalled, or the watch is over. */
function caughtUp(stream: Writable, signal: AbortSignal): Promise<boolean> | boolean {
  if (stream.destroyed || signal.aborted) return false;
  if (!stream.writableNeedDrain) return true;
  return new Promise((resolve) => {
    const settle = (drained: boolean): void => {
      clearTimeout(timer);
      stream.off('drain', onDrain).off('close', giveUp);
      signal.removeEventListener('abort', giveUp);
      resolve(drained);
    };
    const onDrain = (): void => settle(true);
    const giveUp = (): void => settle(false);
    // If it was this process that stalled, the drain is already queued, and gets its turn first.
    const timer = setTimeout(() => setImmediate(giveUp), STALL_MS);
    stream.on('drain', onDrain).on('close', giveUp);
    signal.addEventListener('abort', giveUp);
  });
}

/** Ends cleanly, unless the consumer does not take what is left. */
function finish(sink: WatchSink): void {
  if (sink.stream.destroyed) return;
  sink.end();
  const timer = setTimeout(() => sink.stream.destroy(), STALL_MS).unref();
  sink.stream.once('close', () => clearTimeout(timer));
}

function* inPieces(batch: readonly WatchEvent[], frame: (event: WatchEvent) => Buffer): Generator<Buffer[]> {
  let lines: Buffer[] = [];
  let size = 0;
  for (const event of batch) {
    if (size > PIECE_BYTES) {
      yield lines;
      lines = [];
      size = 0;
    }
    const line = frame(event);
    lines.push(line);
    size += line.length;
  }
  if (lines.length > 0) yield lines;
}

/** Serves watches over HTTP and WebSocket. Each holds at most one piece that its consumer has not taken. */
export class WatchServer {
  readonly #framer = new EventFramer();
  readonly #sent: Counter;
  readonly #stalled: Counter;

  constructor(metrics: Registry) {
    const counter = (name: string, help: string): Counter =>
      new Counter({ name, help, labelNames: ['group', 'version', 'resource'], registers: [metrics] });
    this.#sent = counter('apiserver_watch_events_total', 'Events sent to watch clients.');
    this.#stalled = counter(
      'cozy_apiserver_stalled_watches_total',
      'Watches ended because the client stopped reading.',
    );
  }

  async serve(call: Call): Promise<void> {
    const { request, response, context, query, resource, upgrade } = call;
    const options = parseWatchOptions(query, call.name);
    const form = formOf(resource.info, negotiate(request, STREAM).conversion, query);
    if (request.method === 'HEAD') return void response.setHeader('Content-Type', JSON_TYPE).end();

    const events = await resource.reader.watch(context, options);
    const sink = upgrade ? await webSocketSink(response, upgrade.socket, upgrade.head) : httpSink(response);
    const frame = (event: WatchEvent): Buffer => this.#framer.frame(event, resource.info, form);
    try {
      await this.#pump(call, events, frame, sink);
    } catch (cause) {
      if (context.signal.aborted) return;
      const error = cause instanceof StatusError ? cause : internalError('the watch failed', { cause });
      sink.write([frame({ type: 'ERROR', error })]);
      throw error;
    } finally {
      finish(sink);
    }
  }

  async #pump(call: Call, events: WatchStream, frame: (event: WatchEvent) => Buffer, sink: WatchSink): Promise<void> {
    const { context, resource } = call;
    const labels = { group: resource.info.group, version: resource.info.version, resource: resource.info.plural };
    for await (const batch of events) {
      for (const lines of inPieces(batch, frame)) {
        sink.write(lines);
        this.#sent.inc(labels, lines.length);
        if (!(await caughtUp(sink.stream, context.signal))) {
          if (!context.signal.aborted && !sink.stream.destroyed) this.#stalled.inc(labels);
          return;
        }
        if (lines.length < batch.length) await nextTurn();
      }
    }
  }
}
