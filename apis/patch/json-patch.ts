import { MAX_TEXT_DEPTH, tooDeep } from '../codec/json-codec.js';
import { show } from '../meta/field-errors.js';
import {
  copyObject,
  entriesOf,
  getOwn,
  isObject,
  jsonEqual,
  setOwn,
  stringify,
  type Json,
  type JsonObject,
} from '../meta/json.js';
import { badRequest, StatusError, tooLarge } from '../meta/status.js';

const OPS = ['add', 'remove', 'replace', 'move', 'copy', 'test'] as const;

export type JsonPatchOperation = { op: (typeof OPS)[number]; path: string[]; from?: string[]; value?: Json };

/** A `test` operation found another value. */
export class TestFailed extends StatusError {}

type Container = Json[] | JsonObject;

const MAX_OPERATIONS = 10_000;
const MAX_COPIED_BYTES = 3 * 1024 * 1024;
/** Bounds the work of editing and copying one value by turns. It counts keys and values. */
const MAX_RECOPIED_MEMBERS = 30_000;
/** Bounds the work of moving list items: enough for every operation to insert at the head of a list of 20,000. */
const MAX_SHIFTED_ITEMS = MAX_OPERATIONS * 20_000;

/** As in Kubernetes, a body that is not a list of objects is a 400, and a malformed operation is a 422. */
export function parseJsonPatch(value: Json): JsonPatchOperation[] {
  if (!Array.isArray(value) || !value.every(isObject)) throw badRequest('a JSON patch must be an array of objects');
  if (value.length > MAX_OPERATIONS) {
    throw tooLarge(`The allowed maximum operations in a JSON patch is ${MAX_OPERATIONS}, got ${value.length}`);
  }
  return value.map((operation, index) => {
    const op = OPS.find((known) => known === operation.op);
    if (!op) throw failed(index, `"op" is ${show(operation.op)}, not one of ${OPS.join(', ')}`);
    const path = parsePointer(operation, 'path', index);
    if (op === 'remove') return { op, path };
    if (op === 'move' || op === 'copy') return { op, path, from: parsePointer(operation, 'from', index) };
    return { op, path, value: operation.value ?? null };
  });
}

/**
 * Applies all of the operations or none. It departs from RFC 6902 where Kubernetes does: a key that an object lacks
 * can be replaced, and is null to `test` and `copy`; a negative index counts from the end; and the whole document can
 * only be replaced or tested. The result may nest deeper than the target and the patch: see `checkDepth`.
 */
export function applyJsonPatch(target: Json, operations: readonly JsonPatchOperation[]): Json {
  const draft = new Draft(target);
  for (const [index, operation] of operations.entries()) {
    try {
      draft.apply(operation);
    } catch (error) {
      if (!(error instanceof OperationFailure)) throw error;
      const why = `${operation.op} ${showPointer(operation.path)}: ${error.message}`;
      throw failed(index, why, error instanceof ValueDiffers ? TestFailed : StatusError);
    }
  }
  return draft.root;
}

function parsePointer(operation: JsonObject, member: 'path' | 'from', index: number): string[] {
  const pointer = operation[member];
  if (typeof pointer !== 'string' || (pointer !== '' && !pointer.startsWith('/'))) {
    throw failed(index, `"${member}" is ${show(pointer)}, not a JSON pointer such as "/spec/replicas"`);
  }
  const segments = pointer.split('/').slice(1);
  return pointer.includes('~') ? segments.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~')) : segments;
}

function showPointer(path: readonly string[]): string {
  return show(path.map((key) => `/${escapePointerKey(key)}`).join(''));
}

export function escapePointerKey(key: string): string {
  return key.replaceAll('~', '~0').replaceAll('/', '~1');
}

function failed(index: number, why: string, Failure = StatusError): StatusError {
  return new Failure(422, 'Invalid', `JSON patch operation ${index} failed: ${why}`);
}

class OperationFailure extends Error {}
class ValueDiffers extends OperationFailure {}

/** The document under edit. Each container is copied once, when it is first changed, and edited in place after. */
class Draft {
  root: Json;
  readonly #copies = new Set<Json>();
  /** The size in JSON of each container that a `copy` has shared. None of them is edited in place. */
  readonly #shared = new Map<Container, number>();
  #copiedBytes = 0;
  #recopiedMembers = 0;
  #shiftedItems = 0;

  constructor(root: Json) {
    this.root = root;
  }

  apply({ op, path, from = [], value = null }: JsonPatchOperation): void {
    switch (op) {
      case 'add':
        return this.#add(path, value);
      case 'remove':
        return void this.#remove(path);
      case 'replace':
        return this.#replace(path, value);
      case 'move':
        return this.#add(path, this.#remove(from));
      case 'copy':
        return this.#add(path, this.#duplicate(from));
      case 'test':
        if (!jsonEqual(value, this.#get(path))) throw new ValueDiffers('the value differs');
    }
  }

  #get(path: readonly string[]): Json {
    let value = this.root;
    for (const [depth, key] of path.entries()) value = memberOf(asContainer(value, path, depth), key) ?? null;
    return value;
  }

  #add(path: readonly string[], value: Json): void {
    const [parent, key] = this.#editableParent(path);
    if (!Array.isArray(parent)) return setOwn(parent, key, value);
    const index = key === '-' ? parent.length : indexIn(parent.length + 1, key);
    this.#countShift(parent.length - index);
    parent.splice(index, 0, value);
  }

  #remove(path: readonly string[]): Json {
    const [parent, key] = this.#editableParent(path);
    const removed = memberOf(parent, key);
    if (removed === undefined) throw new OperationFailure(`there is no key ${show(key)} to remove`);
    if (Array.isArray(parent)) {
      const index = indexIn(parent.length, key);
      this.#countShift(parent.length - index);
      parent.splice(index, 1);
    } else {
      delete parent[key];
    }
    return removed;
  }

  #replace(path: readonly string[], value: Json): void {
    if (path.length === 0) this.root = asContainer(value, path, 0);
    else setMember(...this.#editableParent(path), value);
  }

  #duplicate(from: readonly string[]): Json {
    if (from.length === 0) throw new OperationFailure('the whole document cannot be copied');
    const value = this.#get(from);
    if (this.#copies.has(value) && this.#recopiedMembers > MAX_RECOPIED_MEMBERS) {
      throw tooLarge('the JSON patch copies too often what it has edited; send the result instead');
    }
    this.#copiedBytes += this.#share(value, 0);
    if (this.#copiedBytes > MAX_COPIED_BYTES) throw new OperationFailure(`the copies exceed ${MAX_COPIED_BYTES} bytes`);
    return value;
  }

  /** Lets a value stand in two places, and returns its size in JSON. A copy of a copy costs nothing to measure. */
  #share(value: Json, depth: number): number {
    if (!Array.isArray(value) && !isObject(value)) return Buffer.byteLength(stringify(value));
    const known = this.#shared.get(value);
    if (known !== undefined) return known;
    // Earlier operations may have nested the value too deep for recursion.
    if (depth >= MAX_TEXT_DEPTH) throw tooDeep();
    const members = Array.isArray(value) ? value : entriesOf(value).flat();
    // One bracket, and after each key and value a colon, a comma or the other bracket.
    let bytes = 1 + Math.max(1, members.length);
    for (const member of members) bytes += this.#share(member, depth + 1);
    if (this.#copies.delete(value)) this.#recopiedMembers += members.length;
    this.#shared.set(value, bytes);
    return bytes;
  }

  #editableParent(path: readonly string[]): [parent: Container, key: string] {
    const last = path.at(-1);
    if (last === undefined) throw new OperationFailure('the whole document can only be replaced or tested');
    let parent = this.#editable(asContainer(this.root, path, 0));
    this.root = parent;
    for (const [depth, key] of path.slice(0, -1).entries()) {
      const child = this.#editable(asContainer(memberOf(parent, key), path, depth + 1));
      setMember(parent, key, child);
      parent = child;
    }
    return [parent, last];
  }

  #editable(container: Container): Container {
    if (this.#copies.has(container)) return container;
    const copy = Array.isArray(container) ? [...container] : copyObject(container);
    this.#copies.add(copy);
    return copy;
  }

  #countShift(items: number): void {
    this.#shiftedItems += items;
    if (this.#shiftedItems > MAX_SHIFTED_ITEMS) {
      throw tooLarge('the JSON patch inserts or removes too often in a long list; replace the list instead');
    }
  }
}

function asContainer(value: Json | undefined, path: readonly string[], depth: number): Container {
  if (Array.isArray(value) || isObject(value)) return value;
  throw new OperationFailure(`there is no object or array at ${showPointer(path.slice(0, depth))}`);
}

function memberOf(container: Container, key: string): Json | undefined {
  return Array.isArray(container) ? container[indexIn(container.length, key)] : getOwn(container, key);
}

function setMember(container: Container, key: string, value: Json): void {
  if (Array.isArray(container)) container[indexIn(container.length, key)] = value;
  else setOwn(container, key, value);
}

function indexIn(length: number, key: string): number {
  if (!/^[+-]?\d+$/.test(key)) throw new OperationFailure(`${show(key)} is not an array index`);
  const index = Number(key);
  if (index >= length || index < -length) throw new OperationFailure(`the index ${show(key)} is out of range`);
  return index < 0 ? index + length : index;
}
