import type { StringMap } from '../../apis/meta.js';

/** Kubernetes' limit for the keys and values of all annotations of one object. */
export const MAX_ANNOTATION_BYTES = 256 * 1024;

export function annotationBytes(annotations: StringMap | undefined): number {
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations ?? {}))
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  return bytes;
}
