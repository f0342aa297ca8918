import type { IncomingMessage } from 'node:http';
import { splitObject } from '../apis/codec/json-scanner.js';
import type { Status } from '../apis/meta/status.js';
import type { KubeObject } from '../apis/meta/types.js';
import { Deadline, withTimeout } from './concurrency/deadline.js';
import { EncodedObject } from './encoded-object.js';
import { HostError, HostFailure, HostUnreachable } from './errors.js';
import { listBatches, type HostSelection } from './pager.js';
import { metadataAccept, type HostResource } from './resource.js';

export interface HostEvent<T extends KubeObject> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: EncodedObject<T>;
}

/** How long the host may be late with a watch's headers or its end, before the connection counts as stalled. */
const GRACE_MS = 5000;
/** After this much silence the kernel probes the connection, which the host does not audit. */
const KEEP_ALIVE_MS = 5000;
const NEWLINE = 0x0a;

export class WatchStalled extends HostUnreachable {
  constructor(request: string) {
    super(request, 'the stream stalled', true);
  }
}

/** An object's resourceVersion as a number. It is an etcd revision, so those of one cluster can be compared. */
export function revisionOf({ metadata }: { metadata: { resourceVersion?: string } }): number {
  return Number(metadata.resourceVersion);
}

/** Visits each object of one list, the latest or at exactly `version`, and returns the list's version. */
export async function listFromHost<T extends KubeObject>(
  source: HostResource<T>,
  selection: HostSelection & { version?: number },
  signal: AbortSignal,
  visit: (object: EncodedObject<T>) => void,
): Promise<number> {
  // `for await` would drop the generator's return value.
  let resourceVersion: string | undefined;
  async function* batches(): AsyncGenerator<EncodedObject<T>[]> {
    resourceVersion = yield* listBatches(source, selection, signal);
  }
  for await (const batch of batches()) for (const object of batch) visit(object);
  return Number(resourceVersion);
}

/** etcd's revision at this moment, which a consistent list of any size carries. */
export async function currentVersion(
  source: HostResource,
  { namespace = '', fieldSelector }: HostSelection,
  signal: AbortSignal,
): Promise<number> {
  const options = { query: { fieldSelector, limit: 1 }, metadataOnly: true };
  return revisionOf(await withTimeout(signal, GRACE_MS, (signal) => source.list(namespace, { ...options, signal })));
}

/**
 * The events after `version`, in batches. The first batch is empty, and says that the host has accepted the watch.
 * Ends only when the host ends it cleanly; an ERROR event is thrown as a `HostError`.
 *
 * An idle host may send nothing at all, not even bookmarks. So the only sign of life that can be counted on is that
 * the host ends the watch after `seconds`, and a connection on which that does not happen has stalled.
 */
export async function* watchHost<T extends KubeObject>(
  source: HostResource<T>,
  { namespace, labelSelector, fieldSelector, metadataOnly }: HostSelection,
  { version, seconds, signal }: { version: number; seconds: number; signal: AbortSignal },
): AsyncGenerator<HostEvent<T>[]> {
  const path = source.path(namespace);
  const request = `WATCH ${path}`;
  const query = { watch: true, allowWatchBookmarks: true, resourceVersion: version, timeoutSeconds: seconds };
  const deadline = new Deadline(signal, GRACE_MS);
  let response: IncomingMessage | undefined;
  try {
    response = await source.client.open({
      path,
      query: { ...query, labelSelector, fieldSelector },
      headers: metadataOnly ? metadataAccept('PartialObjectMetadata') : undefined,
      signal: deadline.signal,
    });
    response.socket.setKeepAlive(true, KEEP_ALIVE_MS);
    const endsAt = performance.now() + seconds * 1000;
    for await (const lines of linesOf(response)) {
      deadline.suspend();
      const events = lines.map((line) => decodeEvent<T>(line));
      yield events.filter((event) => event.type !== 'ERROR');
      const failure = events.find((event) => event.type === 'ERROR')?.object.decode();
      if (failure) throw new HostError(request, (failure as Partial<Status>).code ?? 500, failure);
      deadline.restart(Math.max(0, endsAt - performance.now()) + GRACE_MS);
    }
  } catch (error) {
    if (error instanceof HostFailure) throw error;
    // No cause is kept, since a parser's message would quote the object.
    throw deadline.signal.aborted ? new WatchStalled(request) : new HostUnreachable(request, 'the stream broke', true);
  } finally {
    deadline.release();
    response?.destroy();
  }
}

function decodeEvent<T extends KubeObject>(line: Buffer): HostEvent<T> | { type: 'ERROR'; object: EncodedObject } {
  const members = splitObject(line);
  const type = JSON.parse(String(members.get('type'))) as HostEvent<T>['type'];
  return { type, object: new EncodedObject<T>(members.get('object') ?? Buffer.alloc(0)) };
}

/** The whole lines that each chunk completes, after one empty batch. */
async function* linesOf(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer[]> {
  yield [];
  let unfinished: Buffer[] = [];
  for await (const chunk of stream) {
    const lines: Buffer[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const last = chunk.subarray(start, end);
      lines.push(unfinished.length ? Buffer.concat([...unfinished, last]) : last);
      unfinished = [];
      start = end + 1;
    }
    if (start < chunk.length) unfinished.push(chunk.subarray(start));
    yield lines;
  }
  if (unfinished.length) throw new Error('the stream ended inside an event');
}
