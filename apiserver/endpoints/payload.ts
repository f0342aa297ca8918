import { parseJson } from '../../apis/codec/json-codec.js';
import { encodeYaml } from '../../apis/codec/yaml-codec.js';
import { stringify, type Json } from '../../apis/meta/json.js';
import type { Item } from '../../registry/generic/item.js';
import { gzipList } from './gzip-list.js';
import { JsonIndenter } from './indent.js';
import { YAML_TYPE, type Representation } from './negotiation.js';

/** The compact JSON of one value, in parts. Most are buffers that the cache holds, so they are not copied. */
export type Fragments = readonly Buffer[];

/** A list or a Table: the fields of `head`, then an array under `key`, whose members are encoded as they are sent. */
export interface Collection {
  head: object;
  key: string;
  members: Iterable<Fragments>;
  /** Set if each member is exactly one item's JSON, which lets `cachedGzip` reuse compressed items. */
  items?: readonly Item[];
}

export type Payload = Fragments | Collection;

/** A chunk is the work done in one turn of the event loop. All but the last are larger than this. */
export const CHUNK_BYTES = 128 * 1024;

const COMMA = Buffer.from(',');
const NEWLINE = Buffer.from('\n');
const END_OF_COLLECTION = Buffer.from(']}');

export function fragmentsOf(value: unknown): Fragments {
  return [Buffer.from(stringify(value))];
}

function openingOf({ head, key }: Collection): Buffer {
  return Buffer.from(`${stringify(head).slice(0, -1)},"${key}":[`);
}

function* collectionJson(collection: Collection): Generator<Fragments> {
  yield [openingOf(collection)];
  let first = true;
  for (const member of collection.members) {
    yield first ? member : [COMMA, ...member];
    first = false;
  }
  yield [END_OF_COLLECTION];
}

/** The whole of a small collection. */
export function flatten(collection: Collection): Fragments {
  return [...collectionJson(collection)].flat();
}

function* jsonText(payload: Payload): Generator<Fragments> {
  if ('members' in payload) yield* collectionJson(payload);
  else yield payload;
  yield [NEWLINE];
}

function decode(fragments: Fragments): Json {
  return parseJson(Buffer.concat(fragments).toString());
}

/** Leaves out the end-of-document marker that follows text with trailing blank lines: more may be appended. */
function yamlOf(value: Json): Buffer {
  return Buffer.from(encodeYaml(value).replace(/\n\.\.\.\n$/, '\n'));
}

function* yamlText(payload: Payload): Generator<Fragments> {
  if (!('members' in payload)) {
    yield [yamlOf(decode(payload))];
    return;
  }
  yield [yamlOf(decode(fragmentsOf(payload.head))), Buffer.from(`${payload.key}:`)];
  let empty = true;
  for (const member of payload.members) {
    if (empty) yield [NEWLINE];
    yield [yamlOf([decode(member)])];
    empty = false;
  }
  if (empty) yield [Buffer.from(' []\n')];
}

/** Joins small buffers into chunks that are worth a write. */
function* inChunks(source: Iterable<Fragments>): Generator<Buffer> {
  let parts: Buffer[] = [];
  let size = 0;
  for (const fragments of source) {
    for (const fragment of fragments) {
      parts.push(fragment);
      size += fragment.length;
    }
    if (size <= CHUNK_BYTES) continue;
    yield Buffer.concat(parts, size);
    parts = [];
    size = 0;
  }
  if (size > 0) yield parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, size);
}

function* indented(source: Iterable<Fragments>): Generator<Fragments> {
  const indenter = new JsonIndenter();
  for (const fragments of source) yield fragments.map((fragment) => indenter.indent(fragment));
}

/** The body of a response, encoded chunk by chunk. */
export function encode(payload: Payload, { type, pretty }: Representation): Generator<Buffer> {
  if (type === YAML_TYPE) return inChunks(yamlText(payload));
  return inChunks(pretty ? indented(jsonText(payload)) : jsonText(payload));
}

/** The same body in gzip, if it is a compact JSON list of whole objects. Others are compressed anew each time. */
export function cachedGzip(payload: Payload, { type, pretty }: Representation): AsyncIterable<Buffer> | undefined {
  if (!('members' in payload) || !payload.items || type === YAML_TYPE || pretty) return undefined;
  return gzipList(openingOf(payload), payload.items, Buffer.concat([END_OF_COLLECTION, NEWLINE]));
}
