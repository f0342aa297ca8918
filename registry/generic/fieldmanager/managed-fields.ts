import { getPath, isObject, jsonEqual, type Json } from '../../../apis/meta/json.js';
import { timestamp, type KubeObject, type ManagedFieldsEntry } from '../../../apis/meta/types.js';
import { isEmpty, union, unionOf, type FieldSet } from './field-set.js';
import { decodeFields, encodeFields } from './fields-v1.js';
import { compareText } from './go-json.js';
import { fieldElement } from './path-element.js';

/** One entry of `managedFields`, decoded. */
export interface ManagerEntry {
  readonly manager: string;
  readonly operation: 'Apply' | 'Update';
  readonly apiVersion: string;
  readonly subresource: string;
  readonly time?: string;
  readonly fields: FieldSet;
}

const MAX_UPDATERS = 10;
const ANCIENT_CHANGES = 'ancient-changes';
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

/** A manager has one entry for its applies, and one for its updates in each version. */
export function managerIdentifier({ manager, operation, apiVersion, subresource }: ManagerEntry): string {
  return JSON.stringify([manager, operation, operation === 'Update' ? apiVersion : '', subresource]);
}

/** Gives no entries at all if one is malformed. Of two entries with the same identifier, the later wins. */
export function decodeManagedFields(entries: readonly ManagedFieldsEntry[] | undefined): ManagerEntry[] {
  try {
    const owners = (entries ?? []).map(decodeEntry);
    return [...new Map(owners.map((owner) => [managerIdentifier(owner), owner])).values()];
  } catch {
    return [];
  }
}

/** Whether an entry is well-formed, apart from its `fieldsV1`. */
export function isManagedFieldsEntry(entry: unknown): entry is ManagedFieldsEntry {
  if (!isObject(entry)) return false;
  const { manager, operation, apiVersion, subresource, time, fieldsType } = entry;
  return (
    (operation === 'Apply' || operation === 'Update') &&
    fieldsType === 'FieldsV1' &&
    typeof apiVersion === 'string' &&
    apiVersion !== '' &&
    typeof (manager ?? '') === 'string' &&
    typeof (subresource ?? '') === 'string' &&
    (time === undefined || time === null || (typeof time === 'string' && RFC_3339.test(time)))
  );
}

function decodeEntry(entry: ManagedFieldsEntry): ManagerEntry {
  if (!isManagedFieldsEntry(entry)) throw new Error('malformed entry of managedFields');
  return {
    manager: entry.manager ?? '',
    operation: entry.operation === 'Apply' ? 'Apply' : 'Update',
    apiVersion: entry.apiVersion ?? '',
    subresource: entry.subresource ?? '',
    time: entry.time ? timestamp(new Date(entry.time)) : undefined,
    fields: decodeFields(entry.fieldsV1),
  };
}

/** Applies come before updates, each oldest first. Entries without fields are left out. */
export function encodeManagedFields(owners: readonly ManagerEntry[]): ManagedFieldsEntry[] {
  return owners
    .filter(({ fields }) => !isEmpty(fields))
    .sort((a, b) => compareText(a.operation, b.operation) || byAge(a, b))
    .map(({ manager, operation, apiVersion, time, fields, subresource }) => ({
      ...(manager && { manager }),
      operation,
      apiVersion,
      ...(time && { time }),
      fieldsType: 'FieldsV1',
      fieldsV1: encodeFields(fields),
      ...(subresource && { subresource }),
    }));
}

function byAge(a: ManagerEntry, b: ManagerEntry): number {
  return compareText(a.time ?? '', b.time ?? '') || byManager(a, b);
}

export function byManager(a: ManagerEntry, b: ManagerEntry): number {
  return (
    compareText(a.manager, b.manager) ||
    compareText(a.operation, b.operation) ||
    compareText(a.apiVersion, b.apiVersion) ||
    compareText(a.subresource, b.subresource)
  );
}

/** Adds entries. If a manager already has one, the fields are merged and the new time is kept. */
export function addEntries(owners: readonly ManagerEntry[], added: readonly ManagerEntry[]): ManagerEntry[] {
  const merged = new Map<string, ManagerEntry>();
  for (const owner of [...owners, ...added.filter(({ fields }) => !isEmpty(fields))]) {
    const identifier = managerIdentifier(owner);
    const previous = merged.get(identifier);
    merged.set(identifier, previous ? { ...owner, fields: union(previous.fields, owner.fields) } : owner);
  }
  return [...merged.values()];
}

/** As Kubernetes does, merges the oldest Update entries into `ancient-changes`, per version, until ten are left. */
export function capUpdateManagers(owners: readonly ManagerEntry[]): ManagerEntry[] {
  const updaters = owners.filter(({ operation, fields }) => operation === 'Update' && !isEmpty(fields)).sort(byAge);
  const kept = new Set(updaters);
  const earlierBuckets = new Map(updaters.filter(isBucket).map((bucket) => [bucket.apiVersion, bucket]));
  const oldest = new Map<string, ManagerEntry>();
  // By version. The sets are merged once, at the end: a caller can send thousands of managers.
  const buckets = new Map<string, { newest: ManagerEntry; sets: FieldSet[] }>();
  for (const owner of updaters) {
    if (kept.size + buckets.size <= MAX_UPDATERS) break;
    if (!kept.has(owner)) continue;
    const { apiVersion } = owner;
    const older = oldest.get(apiVersion);
    if (!older) {
      oldest.set(apiVersion, owner);
      continue;
    }
    // If an earlier write left an `ancient-changes` entry, merge into that and leave the oldest entry as it is.
    const base = isBucket(owner) ? older : (earlierBuckets.get(apiVersion) ?? older);
    const sets = buckets.get(apiVersion)?.sets ?? [base.fields];
    sets.push(owner.fields);
    buckets.set(apiVersion, { newest: owner, sets });
    kept.delete(base);
    kept.delete(owner);
  }
  const merged = [...buckets.values()].map(({ newest, sets }) => ({
    ...newest,
    manager: ANCIENT_CHANGES,
    subresource: '',
    fields: unionOf(sets),
  }));
  return [...owners.filter(({ operation }) => operation === 'Apply'), ...kept, ...merged];
}

function isBucket({ manager, subresource }: ManagerEntry): boolean {
  return manager === ANCIENT_CHANGES && !subresource;
}

/** Whether the same managers own the same fields. Times do not count, nor does the order, which follows from them. */
export function sameOwners(a: ManagedFieldsEntry[] | undefined, b: ManagedFieldsEntry[] | undefined): boolean {
  return a === b || ((a?.length ?? 0) === (b?.length ?? 0) && jsonEqual(withoutTimes(a), withoutTimes(b)));
}

function withoutTimes(entries: ManagedFieldsEntry[] = []): ManagedFieldsEntry[] {
  const key = (entry: ManagedFieldsEntry): string =>
    JSON.stringify([entry.manager, entry.operation, entry.apiVersion, entry.subresource]);
  return entries.map((entry) => ({ ...entry, time: undefined })).sort((a, b) => compareText(key(a), key(b)));
}

/** Whether the entry names the field at a path of object keys, or a part of it. A wildcard does not count. */
export function ownsPath({ fieldsV1 }: ManagedFieldsEntry, path: readonly string[]): boolean {
  let node: Json | undefined = fieldsV1;
  return path.every((key) => (node = getPath(node, [fieldElement(key)])) !== undefined);
}

/** Whether the manifest of a server-side apply names the field. */
export function hasApplier({ metadata }: KubeObject, path: readonly string[]): boolean {
  return metadata.managedFields?.some((entry) => entry.operation === 'Apply' && ownsPath(entry, path)) ?? false;
}
