import { canonicalJson, unicodeEscape, type Json } from '../../../apis/meta/json.js';

/** JSON as Go's encoder writes it, byte for byte: canonical, and with HTML's characters escaped. */
export function goJson(value: Json): string {
  if (typeof value === 'number') return String(value);
  return canonicalJson(value).replace(/[<>&\u2028\u2029]/g, unicodeEscape);
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
