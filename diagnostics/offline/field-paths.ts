/** Finds the field of a manifest that one of the server's messages speaks of. */
import type { PathSegments } from '../../apis/codec/duplicates.js';
import { getOwn, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';

/** Longer than the keys that a message quotes in full. */
const MAX_KEY_LENGTH = 400;
const PATH_STARTS = [/\b(spec|metadata)[.[]\S/, /(?<=^|^the )(spec|metadata|kind)\b/];
const QUOTED = /"(?:[^"\\]|\\.)*"/;

/** The first path in a message, as far as the manifest has it. A key or value that it quotes leads one step further. */
export function pathInMessage(manifest: JsonObject, message: string): PathSegments {
  // The Warning about nulls lists paths below the spec.
  const text = message.replace(/^spec: /, 'spec.');
  const start = PATH_STARTS.map((pattern) => text.search(pattern)).find((at) => at >= 0);
  if (start === undefined) return [];
  const { path, value } = follow(manifest, text.slice(start));
  const quoted = unquote(QUOTED.exec(text)?.[0]);
  if (quoted === undefined || !isObject(value)) return path;
  const key = Object.hasOwn(value, quoted) ? quoted : Object.keys(value).find((one) => value[one] === quoted);
  return key === undefined ? path : [...path, key];
}

/** A path such as `spec.users.ann.roles[0]`, as far as the manifest has it. */
export function pathOf(manifest: JsonObject, field: string): PathSegments {
  return follow(manifest, field).path;
}

function follow(root: JsonObject, text: string): { path: PathSegments; value: Json } {
  const path: (string | number)[] = [];
  let [value, rest]: [Json, string] = [root, `.${text}`];
  for (let step = firstStep(value, rest); step; step = firstStep(value, rest)) {
    path.push(step.key);
    [value, rest] = [step.member, rest.slice(step.length)];
  }
  return { path, value };
}

function firstStep(value: Json, text: string): { key: string | number; member: Json; length: number } | undefined {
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

function unquote(text: string | undefined): string | undefined {
  try {
    return text?.startsWith('"') ? (JSON.parse(text) as string) : undefined;
  } catch {
    return undefined;
  }
}
