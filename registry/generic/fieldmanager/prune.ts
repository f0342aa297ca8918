import { isObject, setOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { childOf, isEmpty, type FieldSet } from './field-set.js';
import { appliedFields, itemElement, partsOf, type Part, type Typed } from './parts.js';
import { fieldName } from './path-element.js';
import { isBlank } from './tracked.js';

/** What to leave of a container that lost its last part but still has an owner. `undefined` removes it. */
type Remains = (container: Typed) => Json | undefined;

interface Scope {
  /** What the manager applied the last time. */
  readonly previous: FieldSet;
  /** What anybody owns now, that manager included. */
  readonly owned: FieldSet;
  /** An enclosing field was applied the last time. */
  readonly applied?: boolean;
  /** An enclosing field lies in what was applied and has no owner, so ownership below it protects nothing. */
  readonly abandoned?: boolean;
}

/** Removes what a manager applied before and nobody owns now. Returns the same value if there is none. */
export function prune(container: Typed, scope: Scope, remains: Remains): Json | undefined {
  const parts = scope.previous.children.size > 0 ? partsOf(container) : undefined;
  if (!parts) return container.value;

  const edits = new Map<string, Json | undefined>();
  for (const [element, previous] of scope.previous.children) {
    const part = parts.get(element);
    if (!part) continue;
    const owned = childOf(scope.owned, element);
    const wasApplied = covers(previous, part);
    const applied = scope.applied || wasApplied;
    const abandoned = scope.abandoned || (applied && !covers(owned, part));
    const goes = wasApplied && (abandoned || keepsOnlyEmptyLists(part, owned)) && holdsFields(part);
    const value = goes ? undefined : prune(part, { previous, owned, applied, abandoned }, remains);
    if (value !== part.value) edits.set(element, value);
  }
  if (edits.size === 0) return container.value;
  const edited = edit(container, edits);
  return Object.keys(edited).length > 0 ? edited : remains(container);
}

/** A declared property goes with what is in it. A map entry or a list item must be owned by name. */
function covers(set: FieldSet, part: Part): boolean {
  return set.member || (part.declared === true && set.children.size > 0);
}

/** An empty keyed list or set is no field, and neither is a declared object that has nothing else in it. */
function holdsFields(part: Part): boolean {
  return !part.declared || !isEmpty(appliedFields(part));
}

/** Kubernetes removes such an object even if it has an owner, since no field would be left in it. */
function keepsOnlyEmptyLists(part: Part, owned: FieldSet): boolean {
  const parts = part.declared && isObject(part.value) ? partsOf(part) : undefined;
  let keepsSome = false;
  for (const [element, child] of parts ?? []) {
    const childOwned = childOf(owned, element);
    if (covers(childOwned, child) && !keepsOnlyEmptyLists(child, childOwned) && holdsFields(child)) return false;
    keepsSome ||= covers(childOwned, child) || !holdsFields(child);
  }
  return keepsSome;
}

function edit({ value, type }: Typed, edits: Map<string, Json | undefined>): Json[] | JsonObject {
  const { list } = type;
  if (list && Array.isArray(value)) {
    return value.flatMap((item) => {
      const element = itemElement(item, list) ?? '';
      const edited = edits.has(element) ? edits.get(element) : item;
      return edited === undefined ? [] : [edited];
    });
  }
  const object = isObject(value) ? { ...value } : {};
  for (const [element, edited] of edits) {
    const name = fieldName(element) ?? '';
    if (edited === undefined) delete object[name];
    else setOwn(object, name, edited);
  }
  return object;
}

/** Kubernetes leaves a null, and works out the owners from that. */
export const leaveNull: Remains = () => null;

/** What that null comes to: the default, or a null where one is valid. Kubernetes fails the apply on any other. */
export const leaveValid: Remains = ({ value, type }) => {
  if (type.nullable) return null;
  if (!isBlank(type.default)) return undefined;
  return Array.isArray(value) ? [] : {};
};
