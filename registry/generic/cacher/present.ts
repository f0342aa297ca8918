import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { sizeOfJson } from '../../../apis/meta/json-size.js';
import { apiVersionOf, type Column, type KubeObject, type ObjectMeta } from '../../../apis/meta/types.js';
import { textOf, type ItemText } from './encoded-item.js';
import type { View } from './view.js';

/** Defaults can make a stored object of 1 MiB stand for hundreds. No write through this server comes near this. */
const MAX_SERVED_BYTES = 32 * 2 ** 20;

export interface Presented<T> {
  text: T;
  /** Set if `text` is a placeholder: where the conversion failed. The error's message could quote the object. */
  failedAt?: string;
}

/** The served object or, if the backing object cannot be converted, its placeholder. Passes `TooHeavy` on. */
export function present<B extends KubeObject>(view: View<B>, backing: B, lightOnly: boolean): Presented<ItemText> {
  try {
    const object = view.present(backing, lightOnly);
    if (!lightOnly) checkServedSize(object);
    return { text: textOf(object, view.info) };
  } catch (error) {
    if (error instanceof TooHeavy) throw error;
    const frames = error instanceof Error ? error.stack?.replace(error.message, '') : undefined;
    return { text: placeholderOf(view, backing.metadata), failedAt: /^\s+at (.*)/m.exec(frames ?? '')?.[1] ?? '' };
  }
}

export function checkServedSize(object: KubeObject): void {
  if (sizeOfJson(object, MAX_SERVED_BYTES).bytes > MAX_SERVED_BYTES) throw new RangeError('the object is too large');
}

/** Failing the list would stop namespace deletion, and leaving the object out would have its dependents collected. */
export function placeholderOf<B extends KubeObject>(view: View<B>, backing: ObjectMeta): ItemText {
  const { namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences } = backing;
  const known = { namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences };
  return placeholderWith(view, metadataAlone(view, backing) ?? { name: view.nameOf({ metadata: backing }), ...known });
}

/** The placeholder of an object with this served metadata. */
export function placeholderWith(
  { info, unreadableAnnotation }: Pick<View<KubeObject>, 'info' | 'unreadableAnnotation'>,
  served: ObjectMeta,
): ItemText {
  const metadata = { ...served, annotations: { [unreadableAnnotation]: 'true' }, managedFields: undefined };
  const cells = info.columns.map((column) => placeholderCell(column, metadata));
  return textOf({ apiVersion: apiVersionOf(info), kind: info.kind, metadata }, info, { cells, unreadable: true });
}

/** Only the name and the age are known. */
function placeholderCell({ cell, format, type }: Column, metadata: ObjectMeta): string | number | null {
  if (cell === 'age') return Date.parse(metadata.creationTimestamp ?? '');
  if (format === 'name') return metadata.name ?? '';
  return type === 'string' ? '' : null;
}

/** The fault is usually in the content or an annotation, so converting without those recovers the labels. */
function metadataAlone<B extends KubeObject>(view: View<B>, metadata: ObjectMeta): ObjectMeta | undefined {
  try {
    return view.present({ metadata: { ...metadata, annotations: undefined } } as B).metadata;
  } catch {
    return undefined;
  }
}
