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
  try {
    return inflate(packed, dictionary, maxBytes).toString();
  } catch {
    return undefined;
  }
}

/** 0 if it is damaged, and Infinity as soon as it inflates to more than `maxBytes`. */
export function unpackedBytes(packed: string, dictionary: Buffer, maxBytes: number): number {
  try {
    // zlib takes no limit below 1.
    const { length } = inflate(packed, dictionary, Math.max(1, Math.min(Math.floor(maxBytes), MAX_UNPACKED_BYTES)));
    return length > maxBytes ? Infinity : length;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? Infinity : 0;
  }
}

function inflate(packed: string, dictionary: Buffer, maxOutputLength: number): Buffer {
  const chunkSize = Math.max(CHUNK_BYTES, packed.length);
  return inflateSync(Buffer.from(packed, 'base64'), { dictionary, chunkSize, maxOutputLength });
}
