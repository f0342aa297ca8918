import { sizeOfJson, type JsonSize } from '../../../apis/meta/json-size.js';
import { stringify } from '../../../apis/meta/json.js';
import { forbidden, tooLarge } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceInfo } from '../../../apis/meta/types.js';
import { OBJECT_OVERHEAD_BYTES } from '../cacher/namespace-usage.js';
import type { Write } from './strategy.js';

/** The bytes are those of the largest request body, so that an object can be read and sent back. */
const MAX_SIZE = { bytes: 3 * 2 ** 20, fields: 300_000 };

/** The main thread parses the metadata of every object, however heavy the rest is. */
const MAX_METADATA_ENTRIES = 5000;

/** A write that shrinks an object may add this much to its records, such as an entry for a new field manager. */
const RECORD_SLACK_BYTES = 1024;

/** More than a host stores as one object. With this much left, a write need not be measured. */
const AMPLE_BYTES = 16 * 2 ** 20;

/** How much more a namespace may store. */
export interface NamespaceLimit {
  readonly limit: number;
  bytesLeft(namespace: string): number;
  /** Histories have a budget of their own. */
  historyBytesLeft(namespace: string): number;
  noteRejection(): void;
}

/** Throws a 413 for an object that is too large, unless it is no larger than `previous`. managedFields do not count. */
export function checkObjectSize(object: KubeObject, previous: KubeObject | undefined): void {
  const size = sizeOfContent(object);
  for (const unit of ['bytes', 'fields'] as const) {
    if (size[unit] <= MAX_SIZE[unit] || (previous && !isLarger(object, previous, unit))) continue;
    throw tooLarge(`with its defaults, the object would have more than ${MAX_SIZE[unit]} ${unit}`);
  }
}

/** Throws a 413 for too many labels, annotations, finalizers and owners, unless `previous` had as many. */
export function checkMetadataSize(object: KubeObject, previous: KubeObject | undefined): void {
  const entriesIn = ({ metadata: { labels, annotations, finalizers, ownerReferences } }: KubeObject): number =>
    [labels, annotations, finalizers, ownerReferences].reduce((sum, all) => sum + Object.keys(all ?? {}).length, 0);
  const entries = entriesIn(object);
  if (entries <= MAX_METADATA_ENTRIES || (previous && entries <= entriesIn(previous))) return;
  throw tooLarge(`an object may have ${MAX_METADATA_ENTRIES} labels, annotations, finalizers and owners together`);
}

function isLarger(object: KubeObject, previous: KubeObject, unit: keyof JsonSize): boolean {
  const before = sizeOfContent(previous, Infinity);
  const after = sizeOfContent(object, before.bytes + MAX_SIZE.bytes);
  return after[unit] > before[unit] || after.bytes > before.bytes + MAX_SIZE.bytes;
}

function sizeOfContent(object: KubeObject, maxBytes = MAX_SIZE.bytes): JsonSize {
  return sizeOfJson({ ...object, metadata: { ...object.metadata, managedFields: undefined } }, maxBytes);
}

/** Throws a 403, as a ResourceQuota would, if the write takes its namespace past the limit. */
export function checkNamespaceLimit(
  usage: NamespaceLimit,
  info: ResourceInfo,
  { context, object, previous }: Write,
  backing: { next: KubeObject; current: KubeObject | undefined },
): void {
  const left = usage.bytesLeft(context.namespace);
  if (left > AMPLE_BYTES) return;
  const bytesOf = (one: KubeObject | undefined): number =>
    one ? Buffer.byteLength(stringify(one)) + OBJECT_OVERHEAD_BYTES : 0;
  const growth = bytesOf(backing.next) - bytesOf(backing.current);
  if (growth <= Math.max(left, 0)) return;
  const shrinks = previous && sizeOfContent(object, Infinity).bytes < sizeOfContent(previous, Infinity).bytes;
  if (shrinks && growth <= RECORD_SLACK_BYTES) return;

  usage.noteRejection();
  const why =
    `exceeded the ${usage.limit} bytes that a namespace may store: this write adds ${growth}, and ${Math.max(left, 0)} ` +
    'are left; delete or shrink objects, or ask an operator to raise --max-namespace-bytes';
  throw forbidden(info, object.metadata.name ?? '', why);
}
