import { OnlyChild, type Children } from './only-child.js';

/**
 * A set of field paths, as a tree keyed by path element (see path-element.ts). Sets are immutable and share subtrees.
 * No child is empty, so a node with children always has a member somewhere below.
 */
export interface FieldSet {
  /** Whether the path to this node is itself in the set. */
  readonly member: boolean;
  readonly children: Children<FieldSet>;
}

export const EMPTY: FieldSet = { member: false, children: new Map() };
export const LEAF: FieldSet = { member: true, children: EMPTY.children };

export function isEmpty(set: FieldSet): boolean {
  return !set.member && set.children.size === 0;
}

/** How many paths the set has. */
export function sizeOf(set: FieldSet): number {
  let size = Number(set.member);
  for (const [, child] of set.children) size += sizeOf(child);
  return size;
}

export function childOf(set: FieldSet, element: string): FieldSet {
  return set.children.get(element) ?? EMPTY;
}

/** Builds a node by mapping each entry of `source` to a child. Empty children are left out. */
export function buildSet<T>(
  member: boolean,
  source: Iterable<readonly [string, T]>,
  toChild: (value: T, element: string) => FieldSet,
): FieldSet {
  let children: Map<string, FieldSet> | undefined;
  for (const [element, value] of source) {
    const child = toChild(value, element);
    if (!isEmpty(child)) (children ??= new Map()).set(element, child);
  }
  return nodeOf(member, children);
}

export function nodeOf(member: boolean, children: ReadonlyMap<string, FieldSet> | undefined): FieldSet {
  if (children && children.size > 1) return { member, children };
  const [only] = children ?? [];
  if (only) return { member, children: new OnlyChild(...only) };
  return member ? LEAF : EMPTY;
}

/** The set with its children at `elements` changed. It is the same set if none of them changes. */
export function mapChildren(
  set: FieldSet,
  elements: Iterable<string>,
  change: (child: FieldSet, element: string) => FieldSet,
): FieldSet {
  let children: Map<string, FieldSet> | undefined;
  for (const element of elements) {
    const child = childOf(set, element);
    const changed = change(child, element);
    if (changed === child) continue;
    children ??= new Map(set.children);
    if (isEmpty(changed)) children.delete(element);
    else children.set(element, changed);
  }
  return children ? nodeOf(set.member, children) : set;
}

export function withMember(set: FieldSet, member: boolean): FieldSet {
  if (set.children.size === 0) return member ? LEAF : EMPTY;
  return set.member === member ? set : { member, children: set.children };
}

/** The set with the subtree at `path` replaced. */
export function withSubtree(set: FieldSet, path: readonly string[], subtree: FieldSet): FieldSet {
  const [element, ...rest] = path;
  if (element === undefined) return subtree;
  return mapChildren(set, [element], (child) => withSubtree(child, rest, subtree));
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  if (a === b || isEmpty(b)) return a;
  if (isEmpty(a)) return b;
  const merged = mapChildren(a, b.children.keys(), (child, element) => union(child, childOf(b, element)));
  return withMember(merged, a.member || b.member);
}

export function unionOf(sets: readonly FieldSet[]): FieldSet {
  if (sets.length <= 2) return union(sets[0] ?? EMPTY, sets[1] ?? EMPTY);
  // Merging in halves avoids copying one large result again for each small set.
  const half = sets.length >> 1;
  return union(unionOf(sets.slice(0, half)), unionOf(sets.slice(half)));
}

export function intersection(a: FieldSet, b: FieldSet): FieldSet {
  const [small, large] = a.children.size <= b.children.size ? [a, b] : [b, a];
  return buildSet(a.member && b.member, small.children, (child, element) =>
    intersection(child, childOf(large, element)),
  );
}

/** The members of `a` that are not members of `b`. What lies below a member of `b` stays. */
export function difference(a: FieldSet, b: FieldSet): FieldSet {
  if (isEmpty(a) || isEmpty(b)) return a;
  const smaller = a.children.size <= b.children.size ? a : b;
  const rest = mapChildren(a, smaller.children.keys(), (child, element) => difference(child, childOf(b, element)));
  return withMember(rest, a.member && !b.member);
}

/** `a` without the members of `roots` and all that lies below them, except where `spared` has something there. */
export function withoutSubtrees(a: FieldSet, roots: FieldSet, spared = EMPTY): FieldSet {
  if (roots.member) return isEmpty(spared) ? EMPTY : a;
  const smaller = a.children.size <= roots.children.size ? a : roots;
  return mapChildren(a, smaller.children.keys(), (child, element) =>
    withoutSubtrees(child, childOf(roots, element), childOf(spared, element)),
  );
}
