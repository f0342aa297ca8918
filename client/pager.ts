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

/** A page is parsed in one go, so this bounds both the memory and the pause. */
const PAGE_SIZE = 500;
const PAGE_TIMEOUT_MS = 30_000;

/** The pages of one snapshot: the latest, or exactly `version`. */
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
      // The items of a built-in type's list lack these, though its events have them.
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
