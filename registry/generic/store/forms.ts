import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { jsonEqual, nonEmpty } from '../../../apis/meta/json.js';
import {
  apiVersionOf,
  withAnnotations,
  type KubeObject,
  type ManagedFieldsEntry,
  type StringMap,
  type SubresourceInfo,
} from '../../../apis/meta/types.js';
import { hasApplier } from '../fieldmanager/managed-fields.js';
import {
  readOwners,
  unpackedRecordBytes,
  unpackLastApplied,
  type OwnersRecord,
  type RecordFormat,
} from '../fieldmanager/record.js';
import { shapeOf } from '../fieldmanager/shape.js';
import { requireLight } from '../heavy.js';
import type { Mapping, ObjectVersion, Served, Stored, Strategy, SubresourceView } from './strategy.js';

/** One version of an object, with what only the store needs of it. */
export interface Forms<B extends KubeObject> extends ObjectVersion<B> {
  /** The backing object's annotations as they are stored, without the record of its history. */
  storedAnnotations?: StringMap;
  /** The record of its field owners, unless that is missing or damaged. */
  owners?: OwnersRecord;
}

/** Unpacked, a record of owners of this size is light. */
const LIGHT_RECORD_BYTES = 64 * 1024;
/** A record of this length unpacks to at most 300 KB, so it is not worth unpacking twice to see how large it is. */
const SHORT_RECORD_LENGTH = 400;

/** With `lightOnly`, throws `TooHeavy` if the record of owners or the served object is heavy. */
export function formsOf<B extends KubeObject>(mapping: Mapping<B>, raw: B, lightOnly = false): Forms<B> {
  const { annotations, history } = splitHistory(mapping.records, raw.metadata.annotations);
  if (lightOnly && hasHeavyRecord(mapping.records, annotations)) throw new TooHeavy();
  const unpacked = annotations && unpackLastApplied(mapping.records, annotations);
  const backing = { ...raw, metadata: { ...raw.metadata, annotations: unpacked, managedFields: undefined } };
  const stored = mapping.fromBacking(backing) as Stored;
  const owners = readOwners(mapping.records, annotations);
  const served = withManagedFields(withDefaults(mapping, stored), owners?.entries);
  requireLight({ lightOnly }, served);
  return { backing, storedAnnotations: annotations, stored, served, owners, history };
}

function splitHistory(
  { historyKey }: RecordFormat,
  all: StringMap | undefined,
): { annotations?: StringMap; history?: string } {
  if (!historyKey || all?.[historyKey] === undefined) return { annotations: all };
  const { [historyKey]: history, ...annotations } = all;
  return { annotations, history };
}

function hasHeavyRecord(format: RecordFormat, annotations: StringMap | undefined): boolean {
  const { length } = annotations?.[format.managedFieldsKey] ?? '';
  return length > SHORT_RECORD_LENGTH && unpackedRecordBytes(format, annotations, LIGHT_RECORD_BYTES) === Infinity;
}

export function withDefaults<B extends KubeObject>(mapping: Mapping<B>, object: Stored): Served {
  return (mapping.withDefaults?.(object) ?? object) as Served;
}

export function withManagedFields(object: Served, entries: ManagedFieldsEntry[] | undefined): Served {
  return { ...object, metadata: { ...object.metadata, managedFields: nonEmpty(entries) } };
}

/** The object that a subresource shows of this version. */
export function subresourceObject<B extends KubeObject>(
  info: SubresourceInfo,
  view: SubresourceView<B>,
  version: Forms<B>,
): KubeObject {
  const { name, namespace, uid, resourceVersion, generation, creationTimestamp } = version.served.metadata;
  const metadata = { name, namespace, uid, resourceVersion, generation, creationTimestamp };
  return { apiVersion: apiVersionOf(info), kind: info.kind, metadata, ...view.show(version) };
}

/** Whether another writer has added or removed fields since the owners were recorded. */
export function hasStaleOwners<B extends KubeObject>({ owners, stored }: Forms<B>): boolean {
  return owners !== undefined && owners.shape !== shapeOf(stored);
}

const DRY_RUN_NOTE = 'this apply pins or unpins a default';

/**
 * Clients such as Flux skip an apply whose dry run equals the live object. An apply that only pins a default changes the
 * stored spec, or the default's owner, but not the served spec. So the answer to its dry run gets an annotation that
 * makes it differ.
 */
export function dryRunAnswer<B extends KubeObject>(
  { mapping, rules }: Strategy<B>,
  { served, stored }: Forms<B>,
  current: Forms<B>,
): Served {
  const pinsOrUnpins =
    !jsonEqual(stored['spec'] ?? {}, current.stored['spec'] ?? {}) ||
    rules.defaultedPaths?.(stored).some((path) => hasApplier(served, path) !== hasApplier(current.served, path));
  if (!pinsOrUnpins || !jsonEqual(served['spec'], current.served['spec'])) return served;
  return withAnnotations(served, { ...served.metadata.annotations, [mapping.records.dryRunKey]: DRY_RUN_NOTE });
}
