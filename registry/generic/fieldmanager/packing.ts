/** Text packed for an annotation: a zlib stream with a preset dictionary, in base64. */
import { deflateSync, inflateSync } from 'node:zlib';

/** Bounds the memory that `unpack` takes. A longer text must not be packed, since it could not be read back. */
export const MAX_UNPACKED_BYTES = 8 * 1024 * 1024;

/** Most records are tiny, and each call allocates a buffer of this size. */
const CHUNK_BYTES = 2048;

export function pack(text: string, dictionary: Buffer): string {
  return deflateSync(text, { dictionary, chunkSize: CHUNK_BYTES }).toString('base64');
}

/** `undefined` if it is damaged, or would inflate to more than `maxBytes`. */
export function unpack(packed: string, dictionary: Buffer, maxBytes = MAX_UNPACKED_BYTES): string | undefined {
  const options = { dictionary, chunkSize: Math.max(CHUNK_BYTES, packed.length), maxOutputLength: maxBytes };
  try {
    return inflateSync(Buffer.from(packed, 'base64'), options).toString();
  } catch {
    return undefined;
  }
}
