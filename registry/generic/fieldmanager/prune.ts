import { copyObject, isObject, setOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { childOf, type FieldSet } from './field-set.js';
import { fieldName } from './path-element.js';
import { isBlank } from './tracked-fields.js';
import { itemElement, typedChildren, type TypedChild, type TypedValue } from './typed-value.js';

/** The value for a map or list that pruning has emptied but that a manager still owns. `undefined` removes it. */
type EmptiedValue = (container: TypedValue) => Json | undefined;

interface PruneScope {
  /** What the manager applied the last time. */
  readonly previous: FieldSet;
  /** What anybody owns now, that manager included. */
  readonly owned: FieldSet;
  /** The manager's last apply included an enclosing field. */
  readonly applied?: boolean;
  /** An enclosing field was applied the last time and nobody owns it now, so owning a field below does not keep it. */
  readonly abandoned?: boolean;
}

/** Removes what a manager applied before and nobody owns now. Returns the same value if there is none. */
export function prune(container: TypedValue, scope: PruneScope, whenEmptied: EmptiedValue): Json | undefined {
  const parts = scope.previous.children.size > 0 ? typedChildren(container) : undefined;
  if (!parts) return container.value;

  const edits = new Map<string, Json | undefined>();
  for (const [element, previous] of scope.previous.children) {
    const part = parts.get(element);
    if (!part) continue;
    const owned = childOf(scope.owned, element);
    const wasApplied = isInSet(previous, part);
    const applied = scope.applied || wasApplied;
    const abandoned = scope.abandoned || (applied && !isInSet(owned, part));
    const isRemoved = wasApplied && (abandoned || keepsOnlyEmptyLists(part, owned)) && holdsFields(part);
    const value = isRemoved ? undefined : prune(part, { previous, owned, applied, abandoned }, whenEmptied);
    if (value !== part.value) edits.set(element, value);
  }
  if (edits.size === 0) return container.value;
  const edited = edit(container, edits);
  return Object.keys(edited).length > 0 ? edited : whenEmptied(container);
}

/** A declared property is in a set if anything below it is. A map entry or a list item must be a member itself. */
function isInSet(set: FieldSet, part: TypedChild): boolean {
  return set.member || (part.declared === true && set.children.size > 0);
}

/** Whether an apply of this value would own any field. That is false for `ports: []`, and for `{ports: []}`. */
function holdsFields(part: TypedChild): boolean {
  const parts = part.declared ? typedChildren(part) : undefined;
  if (!parts) return true;
  for (const [, child] of parts) if (holdsFields(child)) return true;
  return parts.size === 0 && isObject(part.value);
}

/** Whether pruning would leave only empty lists in an object. Kubernetes then removes it, even if it is owned. */
function keepsOnlyEmptyLists(part: TypedChild, owned: FieldSet): boolean {
  const parts = part.declared && isObject(part.value) ? typedChildren(part) : undefined;
  let keepsSome = false;
  for (const [element, child] of parts ?? []) {
    const childOwned = childOf(owned, element);
    if (isInSet(childOwned, child) && !keepsOnlyEmptyLists(child, childOwned) && holdsFields(child)) return false;
    keepsSome ||= isInSet(childOwned, child) || !holdsFields(child);
  }
  return keepsSome;
}

function edit({ value, type }: TypedValue, edits: Map<string, Json | undefined>): Json[] | JsonObject {
  const { list } = type;
  if (list && Array.isArray(value)) {
    return value.flatMap((item) => {
      const element = itemElement(item, list) ?? '';
      const edited = edits.has(element) ? edits.get(element) : item;
      return edited === undefined ? [] : [edited];
    });
  }
  const object = isObject(value) ? copyObject(value) : {};
  for (const [element, edited] of edits) {
    const name = fieldName(element) ?? '';
    if (edited === undefined) delete object[name];
    else setOwn(object, name, edited);
  }
  return object;
}

/** Kubernetes leaves a null, and computes managedFields from that result. */
export const leaveNull: EmptiedValue = () => null;

/** Kubernetes' null may break the schema. So this keeps it only if allowed, and else leaves the default, `{}` or `[]`. */
export const leaveValid: EmptiedValue = ({ value, type }) => {
  if (type.nullable) return null;
  if (!isBlank(type.default)) return undefined;
  return Array.isArray(value) ? [] : {};
};
