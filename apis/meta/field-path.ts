import { getOwn, isObject, type Json } from './json.js';
import { tryParse } from './mistakes.js';
import type { Place } from './place.js';

/** Longer than the keys that a message quotes in full. */
const MAX_KEY_LENGTH = 400;

/**
 * Follows the end of a field path, such as `.disks[0].name`, as far as the value goes; `rest` is what is left of the
 * text, which may go on as a sentence. A key may hold dots, so the value's own keys decide where one ends.
 */
export function followFieldPath(root: Json | undefined, text: string): { place: Place; rest: string } {
  const place: Place = [];
  let rest = text;
  for (let step = firstStep(root, rest); step; step = firstStep(step.member, rest)) {
    place.push(step.key);
    rest = rest.slice(step.length);
  }
  return { place, rest };
}

function firstStep(
  value: Json | undefined,
  text: string,
): { key: string | number; member: Json; length: number } | undefined {
  if (Array.isArray(value)) {
    const [whole = '', index] = /^\[(\d+)\]/.exec(text) ?? [];
    const member = value[Number(index)];
    return member === undefined ? undefined : { key: Number(index), member, length: whole.length };
  }
  if (!isObject(value)) return undefined;
  for (const [key, length] of possibleKeys(text)) {
    const member = getOwn(value, key);
    if (member !== undefined) return { key, member, length };
  }
  return undefined;
}

/** A key may hold dots and spaces itself, so each place where it could end is tried, the farthest first. */
function possibleKeys(text: string): [key: string, length: number][] {
  const head = text.slice(0, MAX_KEY_LENGTH);
  if (head.startsWith('[')) {
    return [...head.matchAll(/\]/g)].map(({ index }) => [
      unquote(head.slice(1, index)) ?? head.slice(1, index),
      index + 1,
    ]);
  }
  if (!head.startsWith('.')) return [];
  return [...head.matchAll(/[.[\s:,;"')]|$/g)].reverse().map(({ index }) => [head.slice(1, index), index]);
}

/** The string that a message has quoted. `undefined` if the text is no such quotation. */
export function unquote(text: string | undefined): string | undefined {
  return text?.startsWith('"') ? tryParse(() => JSON.parse(text) as string) : undefined;
}
