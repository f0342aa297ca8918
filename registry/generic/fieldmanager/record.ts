/** The annotations in which a backing object holds field ownership. docs/reference/stored-format.md has their format. */
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../apis/meta/annotation-size.js';
import { getOwn, isObject, stringify } from '../../../apis/meta/json.js';
import type { KubeObject, ManagedFieldsEntry, StringMap } from '../../../apis/meta/types.js';
import { isManagedFieldsEntry } from './managed-fields.js';
import { MAX_UNPACKED_BYTES, pack, unpack, unpackedBytes } from './packing.js';
import { withoutBeforeFirstApply } from './unrecorded.js';
import { collapseToWildcards } from './wildcards.js';

/** The annotations in which the store keeps its own records on a backing object, and how they are packed. */
export interface RecordFormat {
  /** Holds the served object's managedFields. */
  managedFieldsKey: string;
  /** Holds kubectl's last-applied copy of the served object, as plain text. */
  lastAppliedKey: string;
  /** Holds that copy in packed form, where the plain text leaves no room for the managedFields. */
  packedLastAppliedKey: string;
  /** Holds the record of the object's past, if the resource keeps one. */
  historyKey?: string;
  /** Marks the answer to a dry run that would change the stored object but not the served one. Never stored. */
  dryRunKey: string;
  /** Marks the stand-in that lists show for an object that cannot be converted. Never stored. */
  unreadableKey: string;
  /** The field manager that is credited with the fields of which there is no record. No tool may take it over. */
  unrecordedManager: string;
  /** zlib's preset dictionary. A record cannot be opened without the very bytes that it was packed with. */
  dictionary: Buffer;
}

const VERSION = '1';

/** Ends the record of an object whose owners a caller has cleared at some time. */
const CLEARED = '.cleared';

/** Left free for annotations that a controller adds later, such as the record of status. */
export const RESERVED_BYTES = 1024;

/** The most that one container may add to the record, from the finest grain to the coarsest. */
const GRAINS = [262_144, 32_768, 4096, 512, 64];

/**
 * The unpacked record may take this much, plus a multiple of the object's size. Callers can send any managedFields,
 * and without this bound a few kilobytes in etcd could be megabytes in every cache and every answer.
 */
const BASE_RECORD_BYTES = 64 * 1024;
const RECORD_BYTES_PER_OBJECT_BYTE = 8;

const NO_ROOM = `does not fit in the ${MAX_ANNOTATION_BYTES} bytes that Kubernetes allows for annotations`;
const OUT_OF_PROPORTION =
  `is larger than its limit, which is ${BASE_RECORD_BYTES} bytes plus ${RECORD_BYTES_PER_OBJECT_BYTE} times ` +
  `the size of the object, and at most ${MAX_UNPACKED_BYTES} bytes`;
const COARSENED =
  'it is kept at a coarser grain: the manager of a large map or list owns all of it that no other manager owns';
const DROPPED = 'it is not kept: the next apply will not remove the fields that it leaves out';

export interface OwnersRecord {
  entries: ManagedFieldsEntry[];
  /** `shapeOf` the object for which the entries were written. */
  shape: string;
  /** A caller has cleared the owners at some time. Only then is `before-first-apply` among them. */
  cleared?: true;
}

/** `undefined` if the record is missing, damaged, or in the format of a later release. */
export function readOwners(format: RecordFormat, annotations: StringMap | undefined): OwnersRecord | undefined {
  const record = annotations?.[format.managedFieldsKey] ?? '';
  const [version, shape, packed] = record.split('.', 3);
  const text = version === VERSION && packed ? unpack(packed, format.dictionary) : undefined;
  if (text === undefined || shape === undefined) return undefined;
  try {
    const entries: unknown = JSON.parse(text);
    if (!Array.isArray(entries) || !entries.every(isRecordedEntry)) return undefined;
    if (record.endsWith(CLEARED)) return { entries, shape, cleared: true };
    return { entries: withoutBeforeFirstApply(entries, format.unrecordedManager), shape };
  } catch {
    return undefined;
  }
}

/** The size of the record of owners once it is unpacked: 0 if there is none, and Infinity if it passes `limit`. */
export function unpackedRecordBytes(format: RecordFormat, annotations: StringMap | undefined, limit: number): number {
  const [version, , packed] = (annotations?.[format.managedFieldsKey] ?? '').split('.', 3);
  return version === VERSION && packed ? unpackedBytes(packed, format.dictionary, limit) : 0;
}

function isRecordedEntry(entry: unknown): entry is ManagedFieldsEntry {
  return isManagedFieldsEntry(entry) && isObject(entry.fieldsV1);
}

export interface FitRequest {
  /** Of the backing object, with kubectl's copy unpacked. Records of ours among them are replaced. */
  annotations: StringMap;
  entries: ManagedFieldsEntry[] | undefined;
  /** The served object that the entries describe. Its size bounds theirs. */
  object: KubeObject;
  /** A caller has cleared the owners at some time. That is recorded even while there are none. */
  cleared?: boolean;
  shape: string;
  warn: (message: string) => void;
}

/**
 * The annotations with the record of owners, giving up no more than the limits demand: first kubectl's copy is
 * packed, then ownership is coarsened, then dropped. The result is too large only if the caller's own annotations are.
 */
export function fitAnnotations(format: RecordFormat, request: FitRequest): StringMap {
  const { annotations, entries = [], cleared, warn } = request;
  const { [format.managedFieldsKey]: stored, [format.packedLastAppliedKey]: outdated, ...plain } = annotations;
  const isInProportion = proportionTo(request.object);
  const encode = (kept: ManagedFieldsEntry[]): StringMap | undefined => {
    const text = JSON.stringify(kept);
    return isInProportion(Buffer.byteLength(text)) ? encodeRecord(format, text, request, stored) : undefined;
  };
  const record = entries.length > 0 || cleared ? encode(entries) : {};
  const leavesReserve = (candidate: StringMap): boolean =>
    annotationBytes(candidate) <= MAX_ANNOTATION_BYTES - RESERVED_BYTES;
  if (record && leavesReserve({ ...plain, ...record })) return { ...plain, ...record };

  const compact = packLastApplied(format, plain);
  if (entries.length === 0) return compact;
  // Where the caller's annotations have already taken the reserve, giving up ownership would not win it back.
  const fits = leavesReserve(compact)
    ? leavesReserve
    : (all: StringMap) => annotationBytes(all) <= MAX_ANNOTATION_BYTES;
  if (record && fits({ ...compact, ...record })) return { ...compact, ...record };
  const problem = `metadata.managedFields ${record ? NO_ROOM : OUT_OF_PROPORTION}`;
  for (const grain of GRAINS) {
    const coarse = encode(collapseToWildcards(entries, grain));
    if (!coarse || !fits({ ...compact, ...coarse })) continue;
    warn(`${problem}, so ${COARSENED}`);
    return { ...compact, ...coarse };
  }
  if (record && annotationBytes({ ...compact, ...record }) <= MAX_ANNOTATION_BYTES) return { ...compact, ...record };
  warn(`${problem}, so ${DROPPED}`);
  return compact;
}

/** Tells whether an unpacked record of some size may describe the object. It measures the object only if it must. */
function proportionTo(object: KubeObject): (recordBytes: number) => boolean {
  let objectBytes: number | undefined;
  return (recordBytes) => {
    if (recordBytes <= BASE_RECORD_BYTES) return true;
    if (recordBytes > MAX_UNPACKED_BYTES) return false;
    const metadata = { ...object.metadata, managedFields: undefined };
    objectBytes ??= Buffer.byteLength(stringify({ ...object, metadata }));
    return recordBytes <= BASE_RECORD_BYTES + RECORD_BYTES_PER_OBJECT_BYTE * objectBytes;
  };
}

function encodeRecord(
  format: RecordFormat,
  text: string,
  { shape, cleared }: FitRequest,
  stored: string | undefined,
): StringMap {
  const header = `${VERSION}.${shape}.`;
  const ending = cleared ? CLEARED : '';
  // Builds of zlib differ in their output, and that alone must not cause a write.
  const packed = stored?.startsWith(header) ? stored.split('.', 3)[2] : undefined;
  const body = packed && unpack(packed, format.dictionary) === text ? packed : pack(text, format.dictionary);
  return { [format.managedFieldsKey]: header + body + ending };
}

function packLastApplied(format: RecordFormat, annotations: StringMap): StringMap {
  const { [format.lastAppliedKey]: copy, ...others } = annotations;
  if (copy === undefined || Buffer.byteLength(copy) > MAX_ANNOTATION_BYTES) return annotations;
  const packed = { ...others, [format.packedLastAppliedKey]: `${VERSION}.${pack(copy, format.dictionary)}` };
  return annotationBytes(packed) < annotationBytes(annotations) ? packed : annotations;
}

/** The annotations with kubectl's copy back under its key. A plain copy is the newer one, so it wins. */
export function unpackLastApplied(format: RecordFormat, annotations: StringMap): StringMap {
  const record = getOwn(annotations, format.packedLastAppliedKey);
  if (record === undefined) return annotations;
  const { [format.packedLastAppliedKey]: dropped, ...others } = annotations;
  if (Object.hasOwn(others, format.lastAppliedKey)) return others;
  const [version, packed] = record.split('.', 2);
  const copy = version === VERSION && packed ? unpack(packed, format.dictionary, MAX_ANNOTATION_BYTES) : undefined;
  return copy === undefined ? others : { ...others, [format.lastAppliedKey]: copy };
}
