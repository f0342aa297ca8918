/** Breadth-first search. Maps each reachable node, `start` included, to the node from which it was first reached. */
function reach<T>(start: T, next: (node: T) => Iterable<T>): Map<T, T | undefined> {
  const reached = new Map<T, T | undefined>([[start, undefined]]);
  for (const node of reached.keys()) {
    for (const other of next(node)) if (!reached.has(other)) reached.set(other, node);
  }
  return reached;
}

/** A shortest path, with both of its ends. */
export function pathBetween<T>(start: T, end: T, next: (node: T) => Iterable<T>): T[] | undefined {
  const reached = reach(start, next);
  if (!reached.has(end)) return undefined;
  const path: T[] = [];
  for (let node: T | undefined = end; node !== undefined; node = reached.get(node)) path.unshift(node);
  return path;
}

/** The strongly connected component of `start`: itself, and every node that lies on a cycle with it. */
export function cycleOf<T>(start: T, next: (node: T) => Iterable<T>, previous: (node: T) => Iterable<T>): Set<T> {
  const behind = reach(start, previous);
  return new Set([...reach(start, next).keys()].filter((node) => behind.has(node)));
}

export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
