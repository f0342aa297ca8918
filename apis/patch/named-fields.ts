import { getOwn, getPath, isObject, setOwn, type Json, type JsonObject } from '../meta/json.js';
import type { JsonPatchOperation } from './json-patch.js';

/** The fields that a JSON patch's operations wrote, as a tree. The items of a list go under their indexes. */
export function fieldsNamedBy(operations: readonly JsonPatchOperation[], result: Json): JsonObject {
  const root: JsonObject = {};
  const branches = new Set<Json>([root]);
  for (const { op, path } of operations) {
    const value = op === 'remove' || op === 'test' ? undefined : path.reduce<Json | undefined>(partAt, result);
    if (value === undefined) continue;
    if (path.length === 0) return isObject(result) ? result : root;
    let node = root;
    for (const [depth, key] of path.entries()) {
      const child = depth === path.length - 1 ? value : (getOwn(node, key) ?? newBranch(branches));
      setOwn(node, key, child);
      // What is not one of our branches is a value that an operation named whole, and must not be changed.
      if (!isObject(child) || !branches.has(child)) break;
      node = child;
    }
  }
  return root;
}

function partAt(value: Json | undefined, key: string): Json | undefined {
  return Array.isArray(value) ? value[Number(key)] : getPath(value, [key]);
}

function newBranch(branches: Set<Json>): JsonObject {
  const node = {};
  branches.add(node);
  return node;
}
