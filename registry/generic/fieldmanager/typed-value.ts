import { getOwn, isObject, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { buildSet, LEAF, type FieldSet } from './field-set.js';
import { ATOMIC, type FieldType, type ListType, type ObjectType } from './field-type.js';
import { fieldElement, fieldName, keyElement, valueElement } from './path-element.js';

export interface TypedValue {
  readonly value: Json;
  readonly type: FieldType;
}

/** A member of an object, or an item of an associative list: what a manager can own separately. */
export interface TypedChild extends TypedValue {
  /** A property that the schema names, as opposed to a map entry or a list item. */
  readonly declared?: boolean;
  /** Several items have this key. They count as one atomic field, whose value is the list of them. */
  readonly duplicated?: boolean;
}

/** The children of a value, by path element. */
export interface TypedChildren extends Iterable<readonly [string, TypedChild]> {
  readonly size: number;
  get(element: string): TypedChild | undefined;
}

/** `undefined` if the value is atomic. */
export function typedChildren({ value, type }: TypedValue): TypedChildren | undefined {
  if (Array.isArray(value)) return type.list && listItems(value, type.list);
  return type.object && isObject(value) ? new Members(value, type.object) : undefined;
}

/** Reads the object itself. Copying each into a Map would be a fifth of the time of a large apply. */
class Members implements TypedChildren {
  readonly #object: JsonObject;
  readonly #type: ObjectType;
  #listed?: string[];

  constructor(object: JsonObject, type: ObjectType) {
    this.#object = object;
    this.#type = type;
  }

  get size(): number {
    return this.#names.length;
  }

  get(element: string): TypedChild | undefined {
    const name = fieldName(element);
    return name === undefined || getOwn(this.#object, name) === undefined ? undefined : this.#child(name);
  }

  *[Symbol.iterator](): Iterator<[string, TypedChild]> {
    for (const name of this.#names) yield [fieldElement(name), this.#child(name)];
  }

  get #names(): string[] {
    return (this.#listed ??= Object.keys(this.#object).filter((name) => this.#object[name] !== undefined));
  }

  #child(name: string): TypedChild {
    const declared = this.#type.declared.get(name);
    return { value: this.#object[name] ?? null, type: declared ?? this.#type.other, declared: !!declared };
  }
}

/** `undefined` if an item has no path element, which makes the list atomic. */
export function listItems(items: Json[], list: ListType): Map<string, TypedChild> | undefined {
  const parts = new Map<string, TypedChild>();
  for (const item of items) {
    const element = itemElement(item, list);
    if (element === undefined) return undefined;
    const twin = parts.get(element);
    if (!twin) parts.set(element, { value: item, type: list.item });
    else if (twin.duplicated) (twin.value as Json[]).push(item);
    else parts.set(element, { value: [twin.value, item], type: ATOMIC, duplicated: true });
  }
  return parts;
}

/** The path element of a list item, or `undefined` if it has none. An omitted key field counts with its default. */
export function itemElement(item: Json, { keys, item: type }: ListType): string | undefined {
  if (keys.length === 0) return item === null || Array.isArray(item) || isObject(item) ? undefined : valueElement(item);
  if (!isObject(item)) return undefined;
  const pairs: [string, Json][] = [];
  for (const name of keys) {
    const given = getOwn(item, name);
    const value = given === undefined ? type.object?.declared.get(name)?.default : given;
    if (value !== undefined) pairs.push([name, value]);
  }
  return pairs.length > 0 ? keyElement(pairs) : undefined;
}

/** The type at an element below `type`, whatever the value is. */
export function typeAt(type: FieldType, element: string): FieldType {
  const name = fieldName(element);
  if (name === undefined) return type.list?.item ?? ATOMIC;
  return type.object?.declared.get(name) ?? type.object?.other ?? ATOMIC;
}

/** The value and everything in it: what an update owns when it adds the value. */
export function allFields(typed: TypedValue): FieldSet {
  const parts = typedChildren(typed);
  return parts ? buildSet(true, parts, allFields) : LEAF;
}

/** The fields that an apply owns. For a declared object or list those are its contents, or the object itself if `{}`. */
export function appliedFields(part: TypedChild): FieldSet {
  const parts = typedChildren(part);
  if (!parts) return LEAF;
  return buildSet(!part.declared || (parts.size === 0 && isObject(part.value)), parts, appliedFields);
}
