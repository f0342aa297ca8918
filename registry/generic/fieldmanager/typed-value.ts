import { getOwn, isObject, setOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { buildSet, LEAF, type FieldSet } from './field-set.js';
import { ATOMIC, type FieldType } from './field-type.js';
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

type ListType = NonNullable<FieldType['list']>;

/** The children of a value by path element, or `undefined` if it is atomic. */
export function typedChildren({ value, type }: TypedValue): Map<string, TypedChild> | undefined {
  if (Array.isArray(value)) return type.list && listItems(value, type.list);
  if (!type.object || !isObject(value)) return undefined;
  const parts = new Map<string, TypedChild>();
  for (const name of Object.keys(value)) {
    const member = value[name];
    if (member === undefined) continue;
    const declared = type.object.declared.get(name);
    parts.set(fieldElement(name), { value: member, type: declared ?? type.object.other, declared: !!declared });
  }
  return parts;
}

function listItems(items: Json[], list: ListType): Map<string, TypedChild> | undefined {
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
  const key: JsonObject = {};
  for (const name of keys) {
    const given = getOwn(item, name);
    const value = given === undefined ? type.object?.declared.get(name)?.default : given;
    if (value !== undefined) setOwn(key, name, value);
  }
  return Object.keys(key).length > 0 ? keyElement(key) : undefined;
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
