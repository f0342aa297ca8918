/**
 * The parts in one buffer that shares its memory with no other. Node cuts a small buffer from a shared pool, and one
 * that is cached would keep the whole pool alive.
 */
export function ownBuffer(parts: readonly Uint8Array[]): Buffer {
  const buffer = Buffer.allocUnsafeSlow(parts.reduce((bytes, { length }) => bytes + length, 0));
  let offset = 0;
  for (const part of parts) {
    buffer.set(part, offset);
    offset += part.length;
  }
  return buffer;
}

/** The same bytes, in views of at most `maxBytes`. */
export function* inSlices(buffers: Iterable<Buffer>, maxBytes: number): Generator<Buffer> {
  for (const buffer of buffers) {
    if (buffer.length <= maxBytes) yield buffer;
    else for (let at = 0; at < buffer.length; at += maxBytes) yield buffer.subarray(at, at + maxBytes);
  }
}

/** Gathers buffers into batches that are worth a write. All but the last hold more than `bytes`, and at most twice that. */
export function* inBatches(buffers: Iterable<Buffer>, bytes: number): Generator<Buffer[]> {
  let batch: Buffer[] = [];
  let size = 0;
  for (const buffer of inSlices(buffers, bytes)) {
    batch.push(buffer);
    size += buffer.length;
    if (size <= bytes) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Copies nothing if there is only one part. */
export function joined(parts: readonly Buffer[]): Buffer {
  return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
}

/** A Buffer arrives from another thread as a plain Uint8Array. */
export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
