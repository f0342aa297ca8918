/** The JSONPath of a CRD's printer columns: keys, indexes, slices, unions, `*`, `..` and filters. */
import { show } from './field-errors.js';
import { entriesOf, getPath, isNumber, isObject, numberFrom, numericValue, type Json } from './json.js';

/** Gives what a path, or one step of it, finds in a value, in order. */
export type JsonPath = (value: Json) => Json[];

/** In a path of keys, a step into the items of a list. */
export const ITEMS = Symbol('items');

type Scalar = string | number | bigint | boolean;

const KEY = String.raw`(?:\\.|[^\s.,[\]$@{}\\])`;
const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;

/** The first pattern that matches the start of the remaining text decides the next step. */
const STEPS: [pattern: RegExp, parse: (inner: string) => JsonPath][] = [
  [new RegExp(String.raw`^\.(?=\.${KEY})|^\.\.(?=\[)`), () => descendants],
  [new RegExp(String.raw`^\.(${KEY}+)`), (key) => (key === '*' ? children : member(key))],
  [new RegExp(String.raw`^\[\?\(((?:${QUOTED}|[^"')])+)\)\]`), parseFilter],
  [/^\[([^\]]+)\]/, parseUnion],
];

const COMPARISONS: Record<string, (left: Scalar, right: Scalar) => boolean> = {
  // Loose equality compares a bigint with a double by value.
  '==': (left, right) => left == right,
  '!=': (left, right) => left != right,
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
};

/** Throws an error that quotes the part that it cannot read. */
export function parseJsonPath(text: string): JsonPath {
  const steps = splitSteps(text).map(({ step }) => step);
  return (value) => steps.reduce((found, step) => found.flatMap((one) => step(one)), [value]);
}

/**
 * Each step as a schema sees it: the key that it takes, or `ITEMS` for some items of a list. It is `undefined` for one
 * that may lead to several fields, such as `*`. Throws as `parseJsonPath` does.
 */
export function jsonPathKeys(text: string): (string | typeof ITEMS | undefined)[] {
  return splitSteps(text).map(({ whole, inner }) => {
    if (whole.startsWith('.')) return inner === '' || inner === '*' ? undefined : unescaped(inner);
    if (whole.startsWith('[?') || !inner.includes("'")) return ITEMS;
    return inner.includes(',') ? undefined : unescaped(inner.trim().slice(1, -1));
  });
}

function splitSteps(text: string): { whole: string; inner: string; step: JsonPath }[] {
  const steps = [];
  for (let rest = text; rest;) {
    const [pattern, parse] = STEPS.find(([one]) => one.test(rest)) ?? [];
    const [whole, inner = ''] = pattern?.exec(rest) ?? [];
    if (!parse || !whole) throw unreadable(rest);
    steps.push({ whole, inner, step: parse(inner) });
    rest = rest.slice(whole.length);
  }
  return steps;
}

function unreadable(text: string): Error {
  return new Error(`cannot read ${show(text)} as JSONPath`);
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/g, '$1');
}

function member(escapedKey: string): JsonPath {
  const path = [unescaped(escapedKey)];
  return (value) => {
    const found = getPath(value, path);
    return found === undefined ? [] : [found];
  };
}

function children(value: Json): Json[] {
  if (isObject(value)) return entriesOf(value).map(([, child]) => child);
  return Array.isArray(value) ? value : [];
}

/** The value and all that it holds, each before its own children. */
function descendants(root: Json): Json[] {
  const found: Json[] = [];
  for (let pending = [root], value; (value = pending.pop()) !== undefined;) {
    found.push(value);
    for (const child of [...children(value)].reverse()) pending.push(child);
  }
  return found;
}

function parseUnion(text: string): JsonPath {
  const parts = text.split(',').map((part) => parseSubscript(part.trim()));
  return (value) => parts.flatMap((part) => part(value));
}

function parseSubscript(text: string): JsonPath {
  if (/^'[^']*'$/.test(text)) return member(text.slice(1, -1));
  if (/^-?\d+$/.test(text)) return slice(Number(text), Number(text) + 1 || undefined, 1);
  const range = /^(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?$/.exec(text === '*' ? ':' : text);
  if (!range) throw unreadable(`[${text}]`);
  const [, start = 0, end, stride = 1] = range;
  return slice(Number(start), end === undefined ? undefined : Number(end), Number(stride));
}

/** A negative bound counts from the end. As in Kubernetes, a bound outside the list finds nothing. */
function slice(start: number, end: number | undefined, stride: number): JsonPath {
  const needed = Math.max(Math.abs(start), Math.abs(end ?? 0));
  return (list) =>
    Array.isArray(list) && list.length >= needed ? list.slice(start, end).filter((_, i) => i % stride === 0) : [];
}

function parseFilter(text: string): JsonPath {
  const [, left, operator = '', right = ''] = /^([^!<>=]+)([!<>=]+)(.+)$/.exec(text) ?? [];
  const operand = parseOperand(left ?? text);
  const passes =
    left === undefined ? (item: Json) => operand(item).length > 0 : comparison(operand, operator, parseOperand(right));
  return (list) => (Array.isArray(list) ? list.filter(passes) : []);
}

function comparison(left: JsonPath, operator: string, right: JsonPath): (item: Json) => boolean {
  const compare = COMPARISONS[operator];
  if (!compare) throw unreadable(operator);
  return (item) => {
    const [a, b] = [left(item)[0], right(item)[0]];
    if (isNumber(a) && isNumber(b)) return compare(numericValue(a), numericValue(b));
    return (typeof a === 'string' || typeof a === 'boolean') && typeof a === typeof b && compare(a, b as Scalar);
  };
}

function parseOperand(padded: string): JsonPath {
  const text = padded.trim();
  if (text.startsWith('@')) return parseJsonPath(text.slice(1));
  if (new RegExp(`^(?:${QUOTED})$`).test(text)) return () => [unescaped(text.slice(1, -1))];
  if (/^-?\d+(\.\d+)?$/.test(text)) return () => [numberFrom(text)];
  if (text === 'true' || text === 'false') return () => [text === 'true'];
  throw unreadable(text);
}
