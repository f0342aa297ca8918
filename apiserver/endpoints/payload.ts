import { StringDecoder } from 'node:string_decoder';
import { inBatches, inSlices, joined } from '../../apis/codec/buffers.js';
import { parseJson } from '../../apis/codec/json-codec.js';
import { encodeYamlInPieces, jsonAsYaml } from '../../apis/codec/yaml-codec.js';
import type { Flow } from '../../apis/flowcontrol/fair-queue.js';
import { stringify } from '../../apis/meta/json.js';
import type { Fragments, Item } from '../../registry/generic/item.js';
import { gzipList } from './gzip-list.js';
import { JsonIndenter } from './indent.js';
import { YAML_TYPE, type Representation } from './negotiation.js';

/** One value of a response. */
export interface Value {
  json: Fragments;
  /** It holds an item that is too heavy to parse. */
  heavy?: boolean;
}

/** A list or a Table: the fields of `head`, then an array under `key`, whose members are encoded as they are sent. */
export interface Collection {
  head: object;
  key: string;
  members: Iterable<Value>;
  /** Set if each member is exactly one item's JSON, which lets `cachedGzip` reuse compressed items. */
  items?: readonly Item[];
}

export type Payload = Value | Collection;

/** A chunk is the work done in one turn of the event loop. All but the last are larger than this. */
export const CHUNK_BYTES = 128 * 1024;

const COMMA = Buffer.from(',');
const NEWLINE = Buffer.from('\n');
const END_OF_COLLECTION = Buffer.from(']}');

export function payloadOf(value: unknown): Value {
  return { json: [Buffer.from(stringify(value))] };
}

function openingOf({ head, key }: Collection): Buffer {
  return Buffer.from(`${stringify(head).slice(0, -1)},"${key}":[`);
}

export function* collectionJson(collection: Collection): Generator<Buffer> {
  yield openingOf(collection);
  let first = true;
  for (const { json } of collection.members) {
    if (!first) yield COMMA;
    yield* json;
    first = false;
  }
  yield END_OF_COLLECTION;
}

function* jsonText(payload: Payload): Generator<Buffer> {
  yield* 'members' in payload ? collectionJson(payload) : payload.json;
  yield NEWLINE;
}

/** A heavy value is written in YAML's flow style, which is JSON, so that it need not be parsed. */
function* yamlOf({ json, heavy }: Value, asListItem = false): Generator<string, void> {
  if (!heavy) {
    const value = parseJson(Buffer.concat([...json]).toString());
    return yield* encodeYamlInPieces(asListItem ? [value] : value);
  }
  if (asListItem) yield '- ';
  const decoder = new StringDecoder();
  for (const fragment of json) yield jsonAsYaml(decoder.write(fragment));
  yield '\n';
}

function* yamlText(payload: Payload): Generator<string, void> {
  if (!('members' in payload)) return yield* yamlOf(payload);
  yield* yamlOf(payloadOf(payload.head));
  yield `${payload.key}:`;
  let empty = true;
  for (const member of payload.members) {
    if (empty) yield '\n';
    yield* yamlOf(member, true);
    empty = false;
  }
  if (empty) yield ' []\n';
}

function* asBytes(texts: Iterable<string>): Generator<Buffer> {
  for (const text of texts) yield Buffer.from(text);
}

/** Indenting can make a slice 33 times as large. */
const INDENT_SLICE_BYTES = 8192;

function* indented(source: Fragments): Generator<Buffer> {
  const indenter = new JsonIndenter();
  for (const slice of inSlices(source, INDENT_SLICE_BYTES)) yield indenter.indent(slice);
}

/** The body of a response, encoded chunk by chunk. */
export function* encode(payload: Payload, { type, pretty }: Representation): Generator<Buffer> {
  const json = jsonText(payload);
  const text = type === YAML_TYPE ? asBytes(yamlText(payload)) : pretty ? indented(json) : json;
  for (const batch of inBatches(text, CHUNK_BYTES)) yield joined(batch);
}

/** The same body in gzip, if it is a compact JSON list of whole objects. Others are compressed anew each time. */
export function cachedGzip(
  payload: Payload,
  { type, pretty }: Representation,
  flow: Flow,
): AsyncIterable<Buffer> | undefined {
  if (!('members' in payload) || !payload.items || type === YAML_TYPE || pretty) return undefined;
  return gzipList(openingOf(payload), payload.items, Buffer.concat([END_OF_COLLECTION, NEWLINE]), flow);
}
