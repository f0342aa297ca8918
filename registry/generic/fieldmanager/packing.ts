/** Text packed for an annotation: a zlib stream with a preset dictionary, in base64. */
import { deflateSync, inflateSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';

/** Bounds the memory that `unpack` takes. A longer text must not be packed, since it could not be read back. */
export const MAX_UNPACKED_BYTES = 8 * 1024 * 1024;

/** Most records are tiny, and each call allocates a buffer of this size. */
const CHUNK_BYTES = 2048;

/** A window of 4 KiB holds such a text and the dictionary. zlib then sets up 24 KiB for each call, in place of 256. */
const SHORT_TEXT = { length: 2048, options: { windowBits: 12, memLevel: 4 } };

/** One write needs the same record several times, and a call of zlib costs as much as the rest of reading it. */
const recent = new LRUCache<string, { dictionary: Buffer; text: string }>({ max: 256 });

function remember(packed: string, dictionary: Buffer, text: string): void {
  if (text.length <= SHORT_TEXT.length && packed.length <= SHORT_TEXT.length) recent.set(packed, { dictionary, text });
}

export function pack(text: string, dictionary: Buffer): string {
  const options = { dictionary, chunkSize: CHUNK_BYTES, ...(text.length <= SHORT_TEXT.length && SHORT_TEXT.options) };
  const packed = deflateSync(text, options).toString('base64');
  remember(packed, dictionary, text);
  return packed;
}

/** `undefined` if it is damaged, or would inflate to more than `maxBytes`. */
export function unpack(packed: string, dictionary: Buffer, maxBytes = MAX_UNPACKED_BYTES): string | undefined {
  const known = recent.get(packed);
  if (known?.dictionary === dictionary && Buffer.byteLength(known.text) <= maxBytes) return known.text;
  try {
    const text = inflate(packed, dictionary, maxBytes).toString();
    remember(packed, dictionary, text);
    return text;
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
