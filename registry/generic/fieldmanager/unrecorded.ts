/**
 * Who owns the fields of which there is no record. Tools take over some managers and then remove what their manifest
 * lacks, which must not happen to a database that somebody added by hand.
 */
import type { ManagedFieldsEntry } from '../../../apis/meta/types.js';
import { EMPTY, withSubtree } from './field-set.js';
import { LAST_APPLIED } from './last-applied.js';
import { credit, decodeOwners, encodeOwners, type Owner } from './owners.js';
import { fieldElement } from './path-element.js';

/** Kubernetes' name. Flux takes it over, so it is only for an object whose caller has cleared the owners. */
export const BEFORE_FIRST_APPLY = 'before-first-apply';

/** Flux also takes over its own updates, and every manager whose name starts with `kubectl`. */
export const UNRECORDED = 'cozystack-api';

/** `kubectl apply --server-side` takes over whichever manager owns this annotation. */
const LAST_APPLIED_PATH = ['metadata', 'annotations', LAST_APPLIED].map(fieldElement);

/** Gives the fields of `found` to a manager that no tool takes over. */
export function creditUnrecorded(owners: readonly Owner[], found: Owner): Owner[] {
  return credit(owners, { ...found, manager: UNRECORDED, fields: withSubtree(found.fields, LAST_APPLIED_PATH, EMPTY) });
}

function isBeforeFirstApply({ manager, operation }: Pick<ManagedFieldsEntry, 'manager' | 'operation'>): boolean {
  return manager === BEFORE_FIRST_APPLY && operation === 'Update';
}

/** Stored records may give unrecorded fields to `before-first-apply`. They are read as if they did not. */
export function withoutBeforeFirstApply(entries: ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  if (!entries.some(isBeforeFirstApply)) return entries;
  const owners = decodeOwners(entries);
  const others = owners.filter((owner) => !isBeforeFirstApply(owner));
  return encodeOwners(owners.filter(isBeforeFirstApply).reduce(creditUnrecorded, others));
}
