import { field, type FieldError } from './field-errors.js';
import type { StringMap } from './types.js';

/** Kubernetes' limit for the keys and values of all annotations of one object. */
export const MAX_ANNOTATION_BYTES = 256 * 1024;

export function annotationBytes(annotations: StringMap | undefined): number {
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations ?? {}))
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  return bytes;
}

/** Unlike Kubernetes' error, this one gives the size and suggests server-side apply. */
export function validateAnnotationSize(annotations: StringMap = {}): FieldError[] {
  const size = annotationBytes(annotations);
  if (size <= MAX_ANNOTATION_BYTES) return [];
  const detail =
    `may not be more than ${MAX_ANNOTATION_BYTES} bytes (256 KiB), and would be ${size}; ` +
    'kubectl apply copies the whole object into an annotation, which kubectl apply --server-side does not';
  return [field.tooLong('metadata.annotations', detail)];
}
