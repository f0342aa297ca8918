/** Text packed for an annotation: a zlib stream in base64. */
import { deflateSync, inflateSync } from 'node:zlib';

/** No more is ever inflated, so no more may be packed. */
export const MAX_UNPACKED_BYTES = 8 * 1024 * 1024;

/** The preset dictionary of format 1. Stored records cannot be opened without these very bytes: never edit them. */
const DICTIONARY = Buffer.from(
  '"f:finalizers":{".":{},"v:\\"f:ownerReferences":{".":{},"k:{\\"uid\\":\\"k:{\\"name\\":\\"f:name":{},' +
    '"f:enabled":{},"f:version":{},"f:external":{},"f:storageClass":{},"f:size":{},"f:replicas":{},' +
    '"f:resources":{},"f:resourcesPreset":{},"f:cpu":{},"f:memory":{},"f:app.kubernetes.io/managed-by":{},' +
    '"f:metadata":{"f:annotations":{".":{},"f:kubectl.kubernetes.io/last-applied-configuration":{}},' +
    '"f:labels":{".":{},"f:kubectl-client-side-apply","operation":"Apply","apiVersion":"core.cozystack.io/' +
    '{}}}},{"manager":"kubectl","operation":"Update","apiVersion":"apps.cozystack.io/v1alpha1","time":"20' +
    'Z","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:',
);

/** Most records are tiny, and each call allocates a buffer of this size. */
const CHUNK_BYTES = 2048;

export function pack(text: string): string {
  return deflateSync(text, { dictionary: DICTIONARY, chunkSize: CHUNK_BYTES }).toString('base64');
}

/** `undefined` if it is damaged, or would inflate to more than `maxBytes`. */
export function unpack(packed: string, maxBytes = MAX_UNPACKED_BYTES): string | undefined {
  const options = {
    dictionary: DICTIONARY,
    chunkSize: Math.max(CHUNK_BYTES, packed.length),
    maxOutputLength: maxBytes,
  };
  try {
    return inflateSync(Buffer.from(packed, 'base64'), options).toString();
  } catch {
    return undefined;
  }
}
