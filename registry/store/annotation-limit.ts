import { field, type FieldError } from '../../apis/field-errors.js';
import type { StringMap } from '../../apis/meta.js';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../ownership/record.js';

/** Kubernetes' own check, with the size and the way out. */
export function validateAnnotationSize(annotations: StringMap = {}): FieldError[] {
  const size = annotationBytes(annotations);
  if (size <= MAX_ANNOTATION_BYTES) return [];
  const detail =
    `may not be more than ${MAX_ANNOTATION_BYTES} bytes (256 KiB), and would be ${size}; ` +
    'kubectl apply copies the whole object into an annotation, which kubectl apply --server-side does not';
  return [field.tooLong('metadata.annotations', detail)];
}
