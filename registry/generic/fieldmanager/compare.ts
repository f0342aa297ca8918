import { jsonEqual } from '../../../apis/meta/json.js';
import { EMPTY, isEmpty, LEAF, nodeOf, type FieldSet } from './field-set.js';
import { allFields, typedChildren, type TypedValue } from './typed-value.js';

export interface Comparison {
  /** Fields that were added, or that have another value. */
  readonly changed: FieldSet;
  readonly removed: FieldSet;
}

const SAME: Comparison = { changed: EMPTY, removed: EMPTY };
const REPLACED: Comparison = { changed: LEAF, removed: EMPTY };

export function compareTyped(before: TypedValue, after: TypedValue): Comparison {
  if (before.value === after.value) return SAME;
  const oldParts = typedChildren(before);
  const newParts = typedChildren(after);
  if (!oldParts?.size && !newParts?.size) return jsonEqual(before.value, after.value) ? SAME : REPLACED;

  let changed: Map<string, FieldSet> | undefined;
  let removed: Map<string, FieldSet> | undefined;
  let inBoth = 0;
  for (const [element, part] of newParts ?? []) {
    const old = oldParts?.get(element);
    if (old) inBoth++;
    const inner = old ? compareTyped(old, part) : { changed: allFields(part), removed: EMPTY };
    if (!isEmpty(inner.changed)) (changed ??= new Map()).set(element, inner.changed);
    if (!isEmpty(inner.removed)) (removed ??= new Map()).set(element, inner.removed);
  }
  for (const [element, part] of oldParts && oldParts.size > inBoth ? oldParts : []) {
    if (!newParts?.get(element)) (removed ??= new Map()).set(element, allFields(part));
  }
  // A change between null and a map or list only adds or removes children. The field itself is not replaced.
  const replaced = (!oldParts && before.value !== null) || (!newParts && after.value !== null);
  return { changed: nodeOf(replaced, changed), removed: nodeOf(false, removed) };
}
