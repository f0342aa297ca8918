import { apiVersionOf, type KubeObject } from '../apis/meta/types.js';
import type { Query } from './client.js';
import { withTimeout } from './concurrency/deadline.js';
import type { HostList, HostResource } from './resource.js';

/** Which objects of a type to read. */
export interface HostSelection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

/** A page is parsed in one go, so its size bounds both the memory and how long the event loop is blocked. */
const PAGE_SIZE = 500;
const PAGE_TIMEOUT_MS = 30_000;

/** The pages of one list: the latest, or at exactly `version`. */
export async function* listPages<T extends KubeObject>(
  source: HostResource<T>,
  { namespace = '', labelSelector, fieldSelector, metadataOnly, version }: HostSelection & { version?: number },
  signal?: AbortSignal,
): AsyncGenerator<HostList<T>> {
  let start: Query = version === undefined ? {} : { resourceVersion: version, resourceVersionMatch: 'Exact' };
  for (;;) {
    const query = { ...start, labelSelector, fieldSelector, limit: PAGE_SIZE };
    const page = await withTimeout(signal, PAGE_TIMEOUT_MS, (signal) =>
      source.list(namespace, { query, metadataOnly, signal }),
    );
    for (const object of page.items) {
      // In a list of a built-in type the items lack these, although the objects in its watch events have them.
      object.apiVersion ??= apiVersionOf(source.type);
      object.kind ??= source.type.kind;
    }
    yield page;
    if (!page.metadata.continue) return;
    start = { continue: page.metadata.continue };
  }
}

/** Every selected object. It holds one page at a time, however large the cluster. */
export async function* listObjects<T extends KubeObject>(
  source: HostResource<T>,
  selection: HostSelection,
  signal?: AbortSignal,
): AsyncGenerator<T> {
  for await (const { items } of listPages(source, selection, signal)) yield* items;
}
