/**
 * Who owns the fields of which there is no record, such as those that another server wrote. Flux and kubectl take over
 * the fields of certain managers, and then remove whatever their manifest lacks. That must not happen to a field that
 * somebody added by hand, so unrecorded fields go to a manager that no tool takes over.
 */
import type { ManagedFieldsEntry } from '../../../apis/meta/types.js';
import { EMPTY, withSubtree } from './field-set.js';
import { LAST_APPLIED } from './last-applied.js';
import { addEntries, decodeManagedFields, encodeManagedFields, type ManagerEntry } from './managed-fields.js';
import { fieldElement } from './path-element.js';

/** Kubernetes' name. Flux takes it over, so it is only for an object whose caller has cleared the owners. */
export const BEFORE_FIRST_APPLY = 'before-first-apply';

/** `kubectl apply --server-side` takes over whichever manager owns this annotation. */
const LAST_APPLIED_PATH = ['metadata', 'annotations', LAST_APPLIED].map(fieldElement);

/** Gives the fields of `found` to `manager`. */
export function creditUnrecorded(
  owners: readonly ManagerEntry[],
  found: readonly ManagerEntry[],
  manager: string,
): ManagerEntry[] {
  const credited = found.map((one) => ({ ...one, manager, fields: withSubtree(one.fields, LAST_APPLIED_PATH, EMPTY) }));
  return addEntries(owners, credited);
}

function isBeforeFirstApply({ manager, operation }: Pick<ManagedFieldsEntry, 'manager' | 'operation'>): boolean {
  return manager === BEFORE_FIRST_APPLY && operation === 'Update';
}

/** Records from earlier releases give unrecorded fields to `before-first-apply`. They read as if `manager` had them. */
export function withoutBeforeFirstApply(entries: ManagedFieldsEntry[], manager: string): ManagedFieldsEntry[] {
  if (!entries.some(isBeforeFirstApply)) return entries;
  const owners = decodeManagedFields(entries);
  const others = owners.filter((owner) => !isBeforeFirstApply(owner));
  return encodeManagedFields(creditUnrecorded(others, owners.filter(isBeforeFirstApply), manager));
}
