/**
 * One step of a field path, spelled as in FieldsV1: `f:name` for a member of an object, `k:{"name":"a"}` for an item
 * of a keyed list, `v:"a"` for an item of a set, and `i:3` for a position. Each step has exactly one spelling, so
 * steps compare as strings.
 */
import { parseJson } from '../../../apis/codec/json-codec.js';
import { entriesOf, isNumber, isObject, numericValue, stringify, type Json } from '../../../apis/meta/json.js';
import { goJson, compareText } from './go-json.js';

export function fieldElement(name: string): string {
  return `f:${name}`;
}

/** From the key's fields, in the order of their names. */
export function keyElement(fields: readonly (readonly [string, Json])[]): string {
  return `k:{${fields.map(([name, value]) => `${goJson(name)}:${goJson(value)}`).join()}}`;
}

export function valueElement(value: Json): string {
  return `v:${goJson(value)}`;
}

/** The name in an `f:` element. */
export function fieldName(element: string): string | undefined {
  return element.startsWith('f:') ? element.slice(2) : undefined;
}

/** The canonical form of a client's path element, or `undefined` for an unknown prefix. Throws if it is malformed. */
export function parseElement(text: string): string | undefined {
  if (text[1] !== ':') throw new Error('a path element must start with a letter and a colon');
  switch (text[0]) {
    case 'f':
      return text;
    case 'v':
      return valueElement(payloadOf(text));
    case 'k': {
      const key = payloadOf(text);
      if (!isObject(key)) throw new Error('the key of a list item must be an object');
      return `k:${goJson(key)}`;
    }
    case 'i':
      if (!/^i:[+-]?\d{1,18}$/.test(text)) throw new Error('the index of a list item must be an integer');
      return `i:${BigInt(text.slice(2))}`;
    default:
      return undefined;
  }
}

/** As in Kubernetes' messages: `.name`, `[name="a",port=80]`, `[="a"]` or `[3]`. */
export function describeElement(element: string): string {
  const name = fieldName(element);
  if (name !== undefined) return `.${name}`;
  const payload = payloadOf(element);
  if (element.startsWith('k:') && isObject(payload)) {
    const pairs = entriesOf(payload).map(([key, value]) => `${key}=${stringify(value)}`);
    return `[${pairs.join(',')}]`;
  }
  return `[${element.startsWith('v:') ? '=' : ''}${stringify(payload)}]`;
}

/** In the order of Kubernetes' messages, where numbers sort by value. */
export function sortElements(elements: Iterable<string>): string[] {
  const all = [...elements];
  if (all.every((element) => fieldName(element) !== undefined)) return all.sort();
  const keyed = all.map((element) => ({ element, terms: termsOf(element) }));
  return keyed.sort((a, b) => compareTerms(a.terms, b.terms)).map(({ element }) => element);
}

function payloadOf(element: string): Json {
  return parseJson(element.slice(2));
}

function termsOf(element: string): Json[] {
  const payload = fieldName(element) ?? payloadOf(element);
  return [element.charAt(0), ...(isObject(payload) ? entriesOf(payload).flat() : [payload])];
}

function compareTerms(a: Json[], b: Json[]): number {
  for (let index = 0; index < a.length && index < b.length; index++) {
    const left = a[index] ?? null;
    const right = b[index] ?? null;
    const order =
      isNumber(left) && isNumber(right)
        ? Number(numericValue(left)) - Number(numericValue(right))
        : compareText(textOf(left), textOf(right));
    if (order) return order;
  }
  return a.length - b.length;
}

function textOf(term: Json): string {
  return typeof term === 'string' ? term : stringify(term);
}
