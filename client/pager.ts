import { ListSplitter } from '../apis/codec/json-scanner.js';
import { namespaceFlow } from '../apis/flowcontrol/fair-queue.js';
import { takeTurn } from '../apis/flowcontrol/turns.js';
import type { KubeObject, ListMeta } from '../apis/meta/types.js';
import type { Query } from './client.js';
import { Deadline } from './concurrency/deadline.js';
import { EncodedObject } from './encoded-object.js';
import { HostFailure, HostUnreachable } from './errors.js';
import { metadataAccept, type HostResource } from './resource.js';

/** Which objects of a type to read. */
export interface HostSelection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

/** It bounds the host's memory. Ours does not depend on it, since each page is streamed. */
const PAGE_SIZE = 500;
/** How long the host may send nothing. */
const SILENCE_MS = 30_000;

/**
 * The objects of one list, the latest or at exactly `version`, in batches of those that have arrived together. It holds
 * one batch at a time, however many objects there are and however large. Returns the list's resourceVersion.
 */
export async function* listBatches<T extends KubeObject>(
  source: HostResource<T>,
  selection: HostSelection & { version?: number },
  signal?: AbortSignal,
): AsyncGenerator<EncodedObject<T>[], string | undefined> {
  const { version } = selection;
  let start: Query = version === undefined ? {} : { resourceVersion: version, resourceVersionMatch: 'Exact' };
  for (;;) {
    const page = yield* readPage(source, selection, start, signal);
    if (!page.continue) return page.resourceVersion;
    start = { continue: page.continue };
  }
}

/** Every selected object, parsed. */
export async function* listObjects<T extends KubeObject>(
  source: HostResource<T>,
  selection: HostSelection,
  signal?: AbortSignal,
): AsyncGenerator<T> {
  for await (const batch of listBatches(source, selection, signal)) for (const object of batch) yield object.decode();
}

async function* readPage<T extends KubeObject>(
  source: HostResource<T>,
  { namespace = '', labelSelector, fieldSelector, metadataOnly }: HostSelection,
  start: Query,
  signal: AbortSignal | undefined,
): AsyncGenerator<EncodedObject<T>[], ListMeta> {
  const path = source.path(namespace);
  const deadline = new Deadline(signal, SILENCE_MS);
  const splitter = new ListSplitter();
  try {
    const response: AsyncIterable<Buffer> = await source.client.open({
      path,
      query: { ...start, labelSelector, fieldSelector, limit: PAGE_SIZE },
      headers: metadataOnly ? metadataAccept('PartialObjectMetadataList') : undefined,
      signal: deadline.signal,
    });
    for await (const chunk of response) {
      deadline.suspend();
      await takeTurn(namespaceFlow(namespace));
      yield splitter.push(chunk).map((json) => new EncodedObject<T>(json, source.type));
      deadline.restart(SILENCE_MS);
    }
    const { metadata } = splitter.envelope() as { metadata: ListMeta };
    return { resourceVersion: metadata.resourceVersion, continue: metadata.continue };
  } catch (error) {
    if (error instanceof HostFailure) throw error;
    // No cause is kept, since a parser's message would quote an object.
    const why = deadline.signal.aborted ? 'the cluster did not answer in time' : 'the answer is cut short or damaged';
    throw new HostUnreachable(`GET ${path}`, why, true);
  } finally {
    deadline.release();
  }
}
