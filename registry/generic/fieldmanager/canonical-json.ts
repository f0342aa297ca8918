import { entriesOf, isNumber, isObject, numericValue, type Json } from '../../../apis/meta/json.js';

const ESCAPED_BY_GO = /[<>&\u2028\u2029]/g;

/** JSON as Kubernetes writes it: keys sorted, one spelling for each number, and HTML's characters escaped. */
export function canonicalJson(value: Json): string {
  return encode(value).replace(ESCAPED_BY_GO, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function encode(value: Json): string {
  if (isNumber(value)) {
    const number = numericValue(value);
    return typeof value === 'number' || Number.isFinite(Number(number)) ? String(number) : value.text;
  }
  if (Array.isArray(value)) return `[${value.map(encode).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = entriesOf(value).sort(([a], [b]) => compareText(a, b));
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${encode(member)}`).join(',')}}`;
}
