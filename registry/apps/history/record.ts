/** The annotation that holds the revisions of a spec. docs/reference/stored-format.md has its format. */
import { createHash } from 'node:crypto';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { sizeOfJson } from '../../../apis/meta/json-size.js';
import { canonicalJson, isObject, stringify, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { differences } from '../../../apis/patch/diff.js';
import { applyJsonPatch, type JsonPatchOperation } from '../../../apis/patch/json-patch.js';
import { RECORD_PREFIX } from '../../backing/records.js';
import { pack, unpack } from '../../generic/fieldmanager/packing.js';

/** One spec that was stored. `time`, `user` and `manager` are absent if it was not written through this server. */
export type Revision = {
  revision: number;
  time?: string;
  user?: string;
  manager?: string;
  /** The fields that differ from the revision before. */
  paths: string[];
  /** The fields that held platform defaults, and those among them that were only guessed to. */
  defaults?: string[];
  guessed?: string[];
  spec: JsonObject;
};

/** The release as it is, or as a write is about to make it. */
export interface Present {
  /** Its namespace and name. A record that was copied to another release does not count. */
  release: string;
  spec: JsonObject;
}

/** What a record gives. */
export interface Recorded {
  /** Oldest first. The last one's spec is not the present one if somebody else has changed that. */
  revisions: Revision[];
  /** The number of the last revision that was recorded, even if its spec is lost. */
  last: number;
}

/** A key and the value that it had, or only the key if there was none. */
type Step = [path: string[], value?: Json];
/** A revision without its spec. `undo` makes that from the spec of the next revision. */
type Entry = Omit<Revision, 'spec'> & { undo?: Step[] };

type Content = Omit<Present, 'spec'> & { digest: string; spec?: JsonObject; revisions: Entry[] };

export const HISTORY_RECORD = `${RECORD_PREFIX}history`;

const VERSION = '1';
const MAX_PACKED_BYTES = 16 * 1024;
const MAX_UNPACKED_BYTES = 64 * 1024;
/** The newest spec is the release's own. A small one is copied too, so that the history outlives a direct edit. */
const MAX_COPIED_BYTES = 2048;

/** The preset dictionary of format 1. Stored records cannot be opened without these very bytes: never edit them. */
const DICTIONARY = Buffer.from(
  '"guessed":["defaults":["resourcesPreset":"resources":{"cpu":"memory":"storageClass":"external":false,"enabled":true,' +
    '"users":{"version":"size":"replicas":"kubectl-client-side-apply"system:serviceaccount:tenant-"undo":[[["' +
    '{"release":"tenant-","digest":"","spec":{"revisions":[{"revision":1,"time":"20' +
    'Z","user":"","manager":"kubectl","paths":["',
);

const NOTHING: Recorded = { revisions: [], last: 0 };

/** Gives up the oldest revisions until the rest fit in `room` bytes. The newest must have the present spec. */
export function encodeHistory(revisions: readonly Revision[], present: Present, room: number): string | undefined {
  const { release, spec } = present;
  const copy = sizeOfJson(spec, MAX_COPIED_BYTES).bytes <= MAX_COPIED_BYTES ? spec : undefined;
  const header = { release, digest: digestOf(spec), spec: copy };
  for (const entries = entriesOf(revisions); entries.length > 0; entries.shift()) {
    const text = stringify({ ...header, revisions: entries } satisfies Content);
    if (Buffer.byteLength(text) > MAX_UNPACKED_BYTES) continue;
    const record = `${VERSION}.${pack(text, DICTIONARY)}`;
    if (record.length <= Math.min(room, MAX_PACKED_BYTES)) return record;
  }
  return undefined;
}

/** Stops at the first revision, from the newest back, that could not fit in any record. */
function entriesOf(revisions: readonly Revision[]): Entry[] {
  const entries: Entry[] = [];
  let bytes = 0;
  let next: JsonObject | undefined;
  for (const { spec, ...entry } of [...revisions].reverse()) {
    const undo: Step[] = [];
    for (const { path, after } of differences(next ?? spec, spec)) {
      const step: Step = after === undefined ? [path] : [path, after];
      bytes += sizeOfJson(step as Json, MAX_UNPACKED_BYTES).bytes;
      if (bytes > MAX_UNPACKED_BYTES) return entries;
      undo.push(step);
    }
    entries.unshift(next ? { ...entry, undo } : entry);
    next = spec;
  }
  return entries;
}

/** The record's JSON, unless it is damaged or in a later format. */
export function unpackHistory(record: string | undefined): string | undefined {
  const [version, packed] = record?.split('.', 2) ?? [];
  return version === VERSION && packed ? unpack(packed, DICTIONARY, MAX_UNPACKED_BYTES) : undefined;
}

/** A record that is damaged, of another release or in a later format counts as missing. */
export function decodeHistory(record: string | undefined, present: Present): Recorded {
  const text = unpackHistory(record);
  if (text === undefined) return NOTHING;
  try {
    const content = parseJson(text);
    return isContent(content) && content.release === present.release ? replay(content, present) : NOTHING;
  } catch {
    return NOTHING;
  }
}

function replay({ digest, spec: copy, revisions: entries }: Content, present: Present): Recorded {
  const last = entries.at(-1)?.revision ?? 0;
  // Undoing a change on any other spec than the one that it gave would make up a spec that was never stored.
  let spec = [present.spec, copy].find((candidate) => candidate && digestOf(candidate) === digest);
  if (!spec) return { revisions: [], last };
  const revisions: Revision[] = [];
  for (const { undo = [], ...entry } of [...entries].reverse()) {
    spec = applyJsonPatch(spec, undo.map(operationOf)) as JsonObject;
    revisions.unshift({ ...entry, spec });
  }
  return { revisions, last };
}

function operationOf([path, value]: Step): JsonPatchOperation {
  return value === undefined ? { op: 'remove', path } : { op: 'add', path, value };
}

function digestOf(spec: JsonObject): string {
  return createHash('sha256').update(canonicalJson(spec)).digest('base64url').slice(0, 22);
}

function isContent(value: Json): value is Json & Content {
  return isObject(value) && Array.isArray(value['revisions']) && value['revisions'].every(isEntry);
}

function isEntry(value: Json): boolean {
  if (!isObject(value)) return false;
  const { revision, time = '', user = '', manager = '', paths, defaults = [], guessed = [] } = value;
  const isTexts = (list: Json | undefined): boolean =>
    Array.isArray(list) && list.every((one) => typeof one === 'string');
  return Number.isSafeInteger(revision) && [[time, user, manager], paths, defaults, guessed].every(isTexts);
}
