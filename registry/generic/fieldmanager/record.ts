/** The annotations in which a backing object holds field ownership. docs/stored-format.md has their format. */
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../../apis/meta/annotation-size.js';
import { getOwn, isObject } from '../../../apis/meta/json.js';
import type { ManagedFieldsEntry, StringMap } from '../../../apis/meta/types.js';
import { isManagedFieldsEntry } from './managed-fields.js';
import { MAX_UNPACKED_BYTES, pack, unpack } from './packing.js';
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
const RESERVED_BYTES = 1024;

/** The most that one container may add to the record, from the finest grain to the coarsest. */
const GRAINS = [262_144, 32_768, 4096, 512, 64];

const LIMIT = `the ${MAX_ANNOTATION_BYTES} bytes that Kubernetes allows for annotations`;
const COARSE_WARNING =
  `metadata.managedFields does not fit in ${LIMIT}, so it is kept at a coarser grain: ` +
  'the manager of a large map or list owns all of it that no other manager owns';
const DROPPED_WARNING =
  `metadata.managedFields does not fit in ${LIMIT}, so it is not kept: ` +
  'the next apply will not remove the fields that it leaves out';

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

function isRecordedEntry(entry: unknown): entry is ManagedFieldsEntry {
  return isManagedFieldsEntry(entry) && isObject(entry.fieldsV1);
}

export interface FitRequest {
  /** Of the backing object, with kubectl's copy unpacked. Records of ours among them are replaced. */
  annotations: StringMap;
  entries: ManagedFieldsEntry[] | undefined;
  /** A caller has cleared the owners at some time. That is recorded even while there are none. */
  cleared?: boolean;
  shape: string;
  warn: (message: string) => void;
}

/**
 * The annotations with the record of owners, giving up no more than the host's limit demands: first kubectl's copy is
 * packed, then ownership is coarsened, then dropped. The result is too large only if the caller's own annotations are.
 */
export function fitAnnotations(format: RecordFormat, request: FitRequest): StringMap {
  const { annotations, entries = [], cleared, warn } = request;
  const { [format.managedFieldsKey]: stored, [format.packedLastAppliedKey]: outdated, ...plain } = annotations;
  const record = entries.length > 0 || cleared ? encodeRecord(format, entries, request, stored) : {};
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
  for (const grain of GRAINS) {
    const coarse = encodeRecord(format, collapseToWildcards(entries, grain), request, stored);
    if (!coarse || !fits({ ...compact, ...coarse })) continue;
    warn(COARSE_WARNING);
    return { ...compact, ...coarse };
  }
  if (record && annotationBytes({ ...compact, ...record }) <= MAX_ANNOTATION_BYTES) return { ...compact, ...record };
  warn(DROPPED_WARNING);
  return compact;
}

/** `undefined` if the record would be too large to unpack again. */
function encodeRecord(
  format: RecordFormat,
  entries: ManagedFieldsEntry[],
  { shape, cleared }: FitRequest,
  stored: string | undefined,
): StringMap | undefined {
  const text = JSON.stringify(entries);
  if (Buffer.byteLength(text) > MAX_UNPACKED_BYTES) return undefined;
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
