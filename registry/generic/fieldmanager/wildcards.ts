/**
 * Shortens managedFields that would not fit in an annotation. The children of a large map or list are replaced by one
 * wildcard, which stands for every child that no other manager owns explicitly.
 */
import { isObject, jsonEqual, type JsonObject } from '../../../apis/meta/json.js';
import type { ManagedFieldsEntry } from '../../../apis/meta/types.js';
import {
  buildSet,
  childOf,
  difference,
  EMPTY,
  mapChildren,
  sizeOf,
  union,
  unionOf,
  withMember,
  type FieldSet,
} from './field-set.js';
import type { ManagerEntry } from './managed-fields.js';
import { appliedFields, typedChildren, type TypedChild, type TypedValue } from './typed-value.js';

/** Valid FieldsV1 that no real item has: a key with no fields. */
const WILDCARD = 'k:{}';

/**
 * Each wildcard can stand for the whole object, and a caller can send thousands. So once they have stood for this many
 * times its fields, the wildcards of further managers stay as they are.
 */
const MAX_EXPANSION = 4;

/** Puts a wildcard in each map or list whose children take more than `maxBytes` of FieldsV1, innermost first. */
export function collapseToWildcards(entries: readonly ManagedFieldsEntry[], maxBytes: number): ManagedFieldsEntry[] {
  return entries.map((entry) => ({ ...entry, fieldsV1: shrink(entry.fieldsV1 ?? {}, maxBytes, 0).node }));
}

function shrink(fields: JsonObject, maxBytes: number, depth: number): { node: JsonObject; bytes: number } {
  const node: JsonObject = {};
  let bytes = 0;
  for (const element of Object.keys(fields)) {
    const child = fields[element];
    const inner = shrink(isObject(child) ? child : {}, maxBytes, depth + 1);
    node[element] = inner.node;
    bytes += element.length + inner.bytes;
  }
  if (depth === 0 || bytes <= maxBytes) return { node, bytes };
  return { node: { '.': fields['.'], [WILDCARD]: {} }, bytes: WILDCARD.length };
}

/** Replaces wildcards with the fields of the live object that they stand for. */
export function expandWildcards(owners: readonly ManagerEntry[], live: TypedValue): readonly ManagerEntry[] {
  if (!owners.some(({ fields }) => hasWildcard(fields))) return owners;
  const unnamed = difference(nonDefaultFields(live), unionOf(owners.map(({ fields }) => fields)));
  let room = MAX_EXPANSION * sizeOf(unnamed);
  return owners.map((owner) => {
    if (room < 0) return owner;
    const fields = expand(owner.fields, unnamed);
    room -= Math.max(0, sizeOf(fields) - sizeOf(owner.fields));
    return { ...owner, fields };
  });
}

function hasWildcard(set: FieldSet): boolean {
  if (set.children.get(WILDCARD)) return true;
  for (const [, child] of set.children) if (hasWildcard(child)) return true;
  return false;
}

function expand(set: FieldSet, unnamed: FieldSet): FieldSet {
  const claimsAll = set.children.get(WILDCARD) !== undefined;
  const listed = mapChildren(set, set.children.keys(), (child, element) =>
    element === WILDCARD ? EMPTY : expand(child, claimsAll ? EMPTY : childOf(unnamed, element)),
  );
  return claimsAll ? union(listed, withMember(unnamed, false)) : listed;
}

/** The fields that a wildcard can stand for. One that has its default value may never have been set by anyone. */
function nonDefaultFields(part: TypedChild): FieldSet {
  if (part.declared && jsonEqual(part.value, part.type.default)) return EMPTY;
  const parts = typedChildren(part);
  return parts?.size ? buildSet(!part.declared, parts, nonDefaultFields) : appliedFields(part);
}
