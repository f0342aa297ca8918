import { isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { EMPTY, LEAF, nodeOf, withMember, type FieldSet } from './field-set.js';
import { parseElement } from './path-element.js';

const SELF = '.';
const MAX_DEPTH = 512;
/** Most nodes are this one, so they share it. */
const NO_CHILDREN: JsonObject = Object.freeze({});

/** Reads FieldsV1. Throws if it is malformed. As in Kubernetes, a path element with an unknown prefix is skipped. */
export function decodeFields(fields: Json | undefined): FieldSet {
  return withMember(decodeNode(fields ?? null, 0), false);
}

function decodeNode(node: Json, depth: number): FieldSet {
  if (node === null) return LEAF;
  if (!isObject(node)) throw new Error('a set of fields must be an object');
  if (depth > MAX_DEPTH) throw new Error(`a set of fields may be at most ${MAX_DEPTH} levels deep`);
  let children: Map<string, FieldSet> | undefined;
  for (const text of Object.keys(node)) {
    const element = text === SELF ? undefined : parseElement(text);
    if (element !== undefined) (children ??= new Map()).set(element, decodeNode(node[text] ?? null, depth + 1));
  }
  return children ? nodeOf(Object.hasOwn(node, SELF), children) : LEAF;
}

/** Writes the FieldsV1 format, with sorted keys. */
export function encodeFields(set: FieldSet): JsonObject {
  if (set.children.size === 0) return NO_CHILDREN;
  const node: JsonObject = {};
  if (set.member) node[SELF] = NO_CHILDREN;
  for (const element of [...set.children.keys()].sort())
    node[element] = encodeFields(set.children.get(element) ?? EMPTY);
  return node;
}
