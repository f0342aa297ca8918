import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { inSlices } from '../../../apis/codec/buffers.js';
import { parseJson } from '../../../apis/codec/json-codec.js';
import type { Cell, KubeObject, StringMap } from '../../../apis/meta/types.js';
import { isHeavyText } from '../heavy.js';
import type { Fragments, ItemIdentity } from '../item.js';
import { EncodedItem, parsedLabels, type CachedItem, type ItemSummary, type ItemText } from './encoded-item.js';

type Pieces = readonly Uint8Array[];

/** An `ItemText` with each text cut into pieces and deflated. It is plain data, so a worker thread can send it. */
export interface PackedText {
  head: string;
  metadata: Pieces;
  tail: Pieces;
  partialMetadata?: Pieces;
  summary: ItemSummary;
  heavy: boolean;
}

const PIECE_BYTES = 32 * 1024;

/** One change goes to many watchers, who share the pieces that were inflated last. */
const inflated = new LRUCache<Uint8Array, Buffer>({ maxSize: 8 * 2 ** 20, sizeCalculation: () => PIECE_BYTES });

/** A served object is kept as it is sent while it is no larger than this many bytes plus twice its backing object. */
const UNPACKED_ALLOWANCE = 6 * 1024;

/** The form in which to keep an item whose backing object has this size. */
export function compactItem(text: ItemText, backingBytes: number): CachedItem {
  const inProportion = text.metadata.length + text.tail.length <= 2 * backingBytes + UNPACKED_ALLOWANCE;
  return inProportion ? new EncodedItem(text) : new PackedItem(packText(text));
}

export function packText({ head, metadata, tail, partialMetadata, summary }: ItemText): PackedText {
  const texts = { metadata: Buffer.from(metadata), tail: Buffer.from(tail) };
  return {
    head,
    metadata: pack(texts.metadata),
    tail: pack(texts.tail),
    partialMetadata: partialMetadata ? pack(Buffer.from(partialMetadata)) : undefined,
    summary,
    heavy: isHeavyText(texts.metadata) || isHeavyText(texts.tail),
  };
}

function pack(text: Buffer): Pieces {
  // Copied, since zlib returns a slice of a larger buffer.
  const deflate = (piece: Buffer): Uint8Array =>
    new Uint8Array(deflateRawSync(piece, { level: constants.Z_BEST_SPEED }));
  return [...inSlices([text], PIECE_BYTES)].map(deflate);
}

function* unpack(pieces: Pieces): Generator<Buffer> {
  for (const piece of pieces) {
    const text = inflated.get(piece) ?? inflateRawSync(piece, { chunkSize: PIECE_BYTES + 1 });
    inflated.set(piece, text);
    yield text;
  }
}

/**
 * An item that is held compressed. Defaults and managedFields can make a served object many times larger than its
 * backing object, and they compress well, so this keeps the cache in proportion to what is stored. It is inflated piece
 * by piece, so a slow client holds one piece.
 */
export class PackedItem implements CachedItem {
  readonly unreadable: boolean;
  readonly fields?: StringMap;
  readonly heavy: boolean;
  readonly #text: PackedText;

  constructor(text: PackedText) {
    this.unreadable = text.summary.unreadable;
    this.fields = text.summary.fields;
    this.heavy = text.heavy;
    this.#text = text;
  }

  identity(): ItemIdentity {
    return this.#text.summary.identity;
  }

  labels(): StringMap | undefined {
    return parsedLabels(this.#text.summary.labels);
  }

  object(): KubeObject {
    return parseJson(Buffer.concat([...this.json()]).toString()) as KubeObject;
  }

  *json(): Generator<Buffer> {
    yield Buffer.from(this.#text.head);
    yield* unpack(this.#text.metadata);
    yield* unpack(this.#text.tail);
  }

  metadataJson(): Fragments {
    return unpack(this.#text.partialMetadata ?? this.#text.metadata);
  }

  cells(): readonly Cell[] {
    return this.#text.summary.cells;
  }
}
