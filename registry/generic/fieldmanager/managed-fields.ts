import { isObject, jsonEqual } from '../../../apis/meta/json.js';
import { timestamp, type ManagedFieldsEntry } from '../../../apis/meta/types.js';
import { isEmpty, union, type FieldSet } from './field-set.js';
import { decodeFields, encodeFields } from './fields-v1.js';
import { compareText } from './go-json.js';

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

/** Adds an entry. If the manager already has one, the fields are merged and the new time is kept. */
export function addEntry(owners: readonly ManagerEntry[], owner: ManagerEntry): ManagerEntry[] {
  if (isEmpty(owner.fields)) return [...owners];
  const identity = managerIdentifier(owner);
  const previous = owners.find((other) => managerIdentifier(other) === identity);
  const fields = previous ? union(previous.fields, owner.fields) : owner.fields;
  return [...owners.filter((other) => other !== previous), { ...owner, fields }];
}

/** As Kubernetes does, merges the oldest Update entries into `ancient-changes`, per version, until ten are left. */
export function capUpdateManagers(owners: readonly ManagerEntry[]): ManagerEntry[] {
  const updaters = owners.filter(({ operation, fields }) => operation === 'Update' && !isEmpty(fields)).sort(byAge);
  const buckets = new Map<string, ManagerEntry>();
  const kept = new Set(updaters);
  for (const owner of updaters) {
    if (kept.size <= MAX_UPDATERS) break;
    if (!kept.has(owner)) continue;
    const older = buckets.get(owner.apiVersion);
    buckets.set(owner.apiVersion, owner);
    if (!older) continue;
    const isBucket = (other: ManagerEntry): boolean =>
      other.manager === ANCIENT_CHANGES && other.apiVersion === owner.apiVersion && !other.subresource;
    // If an earlier write left an `ancient-changes` entry, merge into that and leave the oldest entry as it is.
    const base = isBucket(older) || isBucket(owner) ? older : (updaters.find(isBucket) ?? older);
    const bucket = { ...owner, manager: ANCIENT_CHANGES, subresource: '', fields: union(base.fields, owner.fields) };
    kept.delete(base);
    kept.delete(owner);
    kept.add(bucket);
    buckets.set(owner.apiVersion, bucket);
  }
  return [...owners.filter(({ operation }) => operation === 'Apply'), ...kept];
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
