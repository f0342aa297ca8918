import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { isObject, jsonEqual, type Json } from '../../../apis/meta/json.js';
import { badRequest, invalid } from '../../../apis/meta/status.js';
import {
  apiVersionOf,
  timestamp,
  type KubeObject,
  type ManagedFieldsEntry,
  type ResourceInfo,
} from '../../../apis/meta/types.js';
import { compareTyped, type Comparison } from './compare.js';
import { conflictError } from './conflicts.js';
import {
  buildSet,
  childOf,
  difference,
  EMPTY,
  intersection,
  isEmpty,
  LEAF,
  mapChildren,
  union,
  unionOf,
  withMember,
  withoutSubtrees,
  withSubtree,
  type FieldSet,
} from './field-set.js';
import { objectFieldType, type FieldType } from './field-type.js';
import { KUBECTL, lastAppliedOf, refreshLastApplied } from './last-applied.js';
import {
  addEntries,
  capUpdateManagers,
  decodeManagedFields,
  encodeManagedFields,
  managerIdentifier,
  ownsPath,
  type ManagerEntry,
} from './managed-fields.js';
import { checkListItems, merge } from './merge.js';
import { fieldElement } from './path-element.js';
import { leaveNull, leaveValid, prune } from './prune.js';
import { isBlank, storedFields, trackedFields, withUntrackedFields } from './tracked-fields.js';
import { allFields, appliedFields, typeAt, typedChildren, type TypedChild, type TypedValue } from './typed-value.js';
import { BEFORE_FIRST_APPLY, creditUnrecorded } from './unrecorded.js';
import { expandWildcards } from './wildcards.js';

const MAX_MANAGER_BYTES = 128;
const MAX_SUBRESOURCE_BYTES = 256;

/** The object's root and its `metadata`. Every object has them, so nobody owns them and no apply prunes them. */
const ALWAYS_PRESENT = withSubtree(LEAF, [fieldElement('metadata')], LEAF);

/** Each is a list of object keys, from the root of the object. */
type Paths = readonly (readonly string[])[];

type OwnerTest = (owner: Pick<ManagedFieldsEntry, 'manager' | 'operation'>) => boolean;

interface UpdateRequest<T> {
  /** Absent for a create. */
  live?: KubeObject;
  next: T;
  manager: string;
  /** The write came through this subresource. */
  subresource?: string;
  /** As for an apply. */
  defaulted?: Paths;
}

export interface ApplyRequest {
  /** Absent for a create. */
  live?: KubeObject;
  config: KubeObject;
  manager: string;
  /** The apply came through this subresource. */
  subresource?: string;
  force: boolean;
  /** Fields of `live` that hold the server's values. Only an applier whose entry names one owns it, and can conflict. */
  defaulted?: Paths;
  /** A caller has cleared the owners of `live`. Otherwise, having none means that none were ever recorded. */
  cleared?: boolean;
}

/** Keeps `metadata.managedFields` for one type of object, as Kubernetes does for a custom resource. Does no I/O. */
export class FieldManager {
  readonly #info: ResourceInfo;
  readonly #unrecordedManager: string;
  #compiled?: FieldType;

  constructor(info: ResourceInfo, unrecordedManager: string) {
    this.#unrecordedManager = unrecordedManager;
    this.#info = info;
  }

  /** `next` with its managedFields, after any write that is no apply. Both objects have their schema defaults. */
  update<T extends KubeObject>({ live, next, manager, subresource = '', defaulted = [] }: UpdateRequest<T>): T {
    const before = this.#typed(storedFields(live));
    const recorded = this.#startingOwners(live, next);
    const owners = withoutDefaulted(this.#reconcileWithSchema(recorded, before), recorded, defaulted);
    // An object without owners stays so until its first apply.
    if (live && owners.length === 0) return withOwners(next, []);
    const comparison = compareTyped(before, this.#typed(storedFields(next)));
    const writer = { ...this.#owner(manager, 'Update', comparison.changed), subresource };
    return withOwners(next, capUpdateManagers(addEntries(withoutChangedFields(owners, comparison), [writer])));
  }

  /** The merged object with its managedFields. `live` has its schema defaults; `config` and the result do not. */
  apply({ live, config, manager, subresource = '', force, defaulted = [], cleared }: ApplyRequest): KubeObject {
    this.#checkConfig(config);
    const before = this.#typed(storedFields(live));
    const applied = this.#typed(trackedFields(config));
    checkListItems(applied);

    const recorded = decodeManagedFields(live?.metadata.managedFields);
    let owners = this.#reconcileWithSchema(recorded, before);
    if (owners.length === 0) {
      const existing = this.#owner(BEFORE_FIRST_APPLY, 'Update', allFields(before));
      owners = cleared ? addEntries([], [existing]) : creditUnrecorded([], [existing], this.#unrecordedManager);
    }
    owners = withoutDefaulted(owners, recorded, defaulted);
    const applier = { ...this.#owner(manager, 'Apply', appliedFields(applied)), subresource };
    const isKubectl = manager === KUBECTL && !subresource;
    const identifier = managerIdentifier(applier);
    const previous = owners.find((owner) => managerIdentifier(owner) === identifier);
    const others = owners.filter((owner) => owner !== previous);

    const merged = this.#typed(merge(before.value, applied.value, before.type));
    const owned = previous ? unionOf([ALWAYS_PRESENT, applier.fields, ...others.map(({ fields }) => fields)]) : EMPTY;
    const scope = { previous: previous?.fields ?? EMPTY, owned };
    const pruned = prune(merged, scope, leaveNull) ?? null;
    const comparison = compareTyped(before, this.#typed(pruned));
    if (!force) this.#checkConflicts(others, comparison.changed, isKubectl ? live : undefined);

    // Where pruning has emptied a field that the manifest sets to null, store the null now, so that a repeat is a no-op.
    const result =
      pruned === merged.value ? pruned : merge(prune(merged, scope, leaveValid), applied.value, before.type);
    const time = jsonEqual(before.value, pruned) ? previous?.time : applier.time;
    const object = withUntrackedFields(isObject(result) ? result : {}, config, live);
    return withOwners(isKubectl ? refreshLastApplied(object, config) : object, [
      ...withoutChangedFields(others, comparison),
      { ...applier, time },
    ]);
  }

  /** Takes these fields, and everything below them, from every owner or from some. */
  disown<T extends KubeObject>(object: T, paths: Paths, from: OwnerTest = () => true): T {
    const loses = (entry: ManagedFieldsEntry): boolean => from(entry) && paths.some((path) => ownsPath(entry, path));
    if (!object.metadata.managedFields?.some(loses)) return object;
    const roots = setOf(paths);
    const owners = decodeManagedFields(object.metadata.managedFields).map((owner) =>
      from(owner) ? { ...owner, fields: withoutSubtrees(owner.fields, roots) } : owner,
    );
    if (owners.some(({ fields }) => !isEmpty(fields))) return withOwners(object, owners);
    // Without any entry the object would be untracked, and the next apply would find every field unrecorded.
    const fields = setOf(paths.map((path) => path.slice(0, 1)));
    const placeholders = owners.map((owner) => ({ ...owner, fields }));
    return withOwners(object, placeholders);
  }

  /**
   * Catches up with edits that another writer made without updating the record. `stored` is `object` without its
   * schema defaults: what it holds and nobody owns counts as unrecorded. Fields that are gone lose their owners.
   */
  creditUnowned(object: KubeObject, stored: KubeObject): KubeObject {
    const current = this.#typed(storedFields(object));
    const existing = allFields(current);
    // The wildcards of a coarse record go too: they would claim the added fields, and the next apply would prune them.
    const owners = decodeManagedFields(object.metadata.managedFields).map((owner) => ({
      ...owner,
      fields: intersection(foldAtomic(owner.fields, current.type), existing),
    }));
    const unowned = unownedFields(this.#typed(storedFields(stored)), unionOf(owners.map(({ fields }) => fields)));
    const manager = this.#unrecordedManager;
    return withOwners(object, creditUnrecorded(owners, [this.#owner(manager, 'Update', unowned)], manager));
  }

  #typed(value: Json): TypedValue {
    return { value, type: (this.#compiled ??= objectFieldType(this.#info.schema)) };
  }

  #owner(manager: string, operation: ManagerEntry['operation'], fields: FieldSet): ManagerEntry {
    return {
      manager: manager || 'unknown',
      operation,
      apiVersion: apiVersionOf(this.#info),
      subresource: '',
      time: timestamp(),
      fields: difference(fields, ALWAYS_PRESENT),
    };
  }

  /** Expands coarse records to single fields again, and follows fields that the schema has since made atomic. */
  #reconcileWithSchema(owners: readonly ManagerEntry[], live: TypedValue): readonly ManagerEntry[] {
    return expandWildcards(owners, live).map((owner) => ({ ...owner, fields: foldAtomic(owner.fields, live.type) }));
  }

  /** A caller may clear or replace the owners. One that sends none, or garbles them, keeps the live ones. */
  #startingOwners(live: KubeObject | undefined, next: KubeObject): ManagerEntry[] {
    const sent = next.metadata.managedFields;
    const kept = live?.metadata.managedFields;
    if (!sent || sent === kept) return decodeManagedFields(kept);
    if (isReset(sent)) return [];
    const owners = decodeManagedFields(sent);
    const errors = owners.flatMap(validateOwner);
    if (errors.length > 0) throw invalid(this.#info, next.metadata.name ?? '', errors);
    return owners.length > 0 ? owners : decodeManagedFields(kept);
  }

  #checkConfig({ apiVersion, kind, metadata }: KubeObject): void {
    const expected = apiVersionOf(this.#info);
    if ((apiVersion ?? expected) !== expected || (kind ?? this.#info.kind) !== this.#info.kind) {
      throw badRequest(`invalid object type: ${apiVersion ?? expected}, Kind=${kind ?? this.#info.kind}`);
    }
    if (metadata.managedFields) throw badRequest('metadata.managedFields must be nil');
  }

  /** `migrating` is the live object if kubectl applies. Fields unchanged since its client-side apply never conflict. */
  #checkConflicts(others: readonly ManagerEntry[], changed: FieldSet, migrating: KubeObject | undefined): void {
    const disputesOver = (contested: FieldSet): ManagerEntry[] =>
      others
        .map((owner) => ({ ...owner, fields: intersection(owner.fields, contested) }))
        .filter(({ fields }) => !isEmpty(fields));
    let disputes = disputesOver(changed);
    const lastApplied = disputes.length > 0 && migrating ? lastAppliedOf(migrating) : undefined;
    if (lastApplied) {
      const manifest = this.#typed(trackedFields(lastApplied));
      const drift = compareTyped(manifest, this.#typed(storedFields(migrating)));
      const forgiven = difference(appliedFields(manifest), union(drift.changed, drift.removed));
      disputes = disputesOver(difference(changed, forgiven));
    }
    if (disputes.length > 0) throw conflictError(disputes);
  }
}

function withOwners<T extends KubeObject>(object: T, owners: readonly ManagerEntry[]): T {
  const { managedFields, ...metadata } = object.metadata;
  const entries = encodeManagedFields(owners);
  return { ...object, metadata: entries.length > 0 ? { ...metadata, managedFields: entries } : metadata };
}

function setOf(paths: Paths): FieldSet {
  return unionOf(paths.map((path) => withSubtree(EMPTY, path.map(fieldElement), LEAF)));
}

/** An applier keeps the paths that its `recorded` entry names. One that it has only through a wildcard goes too. */
function withoutDefaulted(
  owners: readonly ManagerEntry[],
  recorded: readonly ManagerEntry[],
  paths: Paths,
): readonly ManagerEntry[] {
  if (paths.length === 0) return owners;
  const roots = setOf(paths);
  const appliers = recorded.filter(({ operation }) => operation === 'Apply');
  const named = new Map(appliers.map((applier) => [managerIdentifier(applier), applier.fields]));
  return owners.map((owner) => ({
    ...owner,
    fields: withoutSubtrees(owner.fields, roots, named.get(managerIdentifier(owner))),
  }));
}

/** Takes from each owner what a write changed or removed. */
function withoutChangedFields(owners: readonly ManagerEntry[], { changed, removed }: Comparison): ManagerEntry[] {
  return owners.map((owner) => ({ ...owner, fields: difference(difference(owner.fields, changed), removed) }));
}

/** Whoever owned a part of a value that the schema has since made atomic owns the value. */
function foldAtomic(set: FieldSet, type: FieldType): FieldSet {
  if (set.children.size === 0) return set;
  if (!type.object && !type.list) return LEAF;
  return mapChildren(set, set.children.keys(), (child, element) => foldAtomic(child, typeAt(type, element)));
}

/** A declared container is not unowned while something in it has an owner, or it could never be pruned again. */
function unownedFields(part: TypedChild, owned: FieldSet): FieldSet {
  if (isEmpty(owned)) return allFields(part);
  const inner = buildSet(false, typedChildren(part) ?? [], (child, element) =>
    unownedFields(child, childOf(owned, element)),
  );
  return withMember(inner, !owned.member && !part.declared);
}

/** `[]`, or one entry with nothing in it. */
export function isReset(entries: readonly ManagedFieldsEntry[]): boolean {
  const isZero = ([name, value]: [string, Json]): boolean => value === '' || (name !== 'fieldsV1' && isBlank(value));
  return entries.length <= 1 && Object.entries(entries[0] ?? {}).every(isZero);
}

function validateOwner({ manager, subresource }: ManagerEntry, index: number): FieldError[] {
  const path = `metadata.managedFields[${index}]`;
  const errors: FieldError[] = [];
  if (Buffer.byteLength(manager) > MAX_MANAGER_BYTES) {
    errors.push(field.tooLong(`${path}.manager`, `may not be more than ${MAX_MANAGER_BYTES} bytes`));
  }
  if (/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/u.test(manager)) {
    errors.push(field.invalid(`${path}.manager`, manager, 'may only contain printable characters'));
  }
  if (Buffer.byteLength(subresource) > MAX_SUBRESOURCE_BYTES) {
    errors.push(field.tooLong(`${path}.subresource`, `may not be more than ${MAX_SUBRESOURCE_BYTES} bytes`));
  }
  return errors;
}
