/** YAML in block style, laid out as kubectl's is. No step of it takes long, however large the value. */
import { isObject, stringify, type JsonObject } from '../meta/json.js';
import { wellFormed } from './json-codec.js';
import { resolvePlain } from './yaml-scalars.js';

/** Text in order. A nested part stands for all the text in it, so that whoever joins them needs no recursion. */
export type Part = string | IterableIterator<Part>;

const INDENT = '  ';
/** A longer scalar is written in slices. */
const SLICE_LENGTH = 4096;
/** YAML's limit for a key that has no `?` before it, in code points. */
const MAX_IMPLICIT_KEY = 1024;

/** Text that Kubernetes takes for a merge key, or that other readers take for a date, a time or a number. */
const AMBIGUOUS = /^(?:<<$|=$|\d{4}-\d\d?-\d|[-+]?\d[\d_]*:[\d_:.]*$|[-+]?[\d_]+(?:\.[\d_]*)?(?:e[-+]?\d+)?$|0[xob])/i;
/** What cannot be seen, or is a line break only to YAML 1.1. Readers also disagree on leading white space in a block. */
const NEEDS_ESCAPES = /^\s|[^\n -~\u00a1-\u2027\u202a-\ufefe\uff00-\ufffd]/;
/** What would be read as syntax in a line without quotes. */
const HAS_INDICATOR = /^[,[\]{}#&*!|>'"%@`]|^[-?](?: |$)|: | #|[: ]$/;
const DOCUMENT_MARKER = /^(?:---|\.\.\.)(?: |$)/;

const ESCAPED = /["\\]|[^ -~\u00a1-\u2027\u202a-\ufefe\uff00-\ufffd]/g;
const NAMED_ESCAPES: Readonly<Record<string, string>> = {
  '\0': '0',
  '\x07': 'a',
  '\b': 'b',
  '\t': 't',
  '\n': 'n',
  '\v': 'v',
  '\f': 'f',
  '\r': 'r',
  '\x1b': 'e',
  '"': '"',
  '\\': '\\',
  '\x85': 'N',
  '\xa0': '_',
  '\u2028': 'L',
  '\u2029': 'P',
};

export function* documentParts(value: unknown): Generator<Part> {
  yield nodePart(value, '');
  yield '\n';
}

/** Starts where the cursor is, and leaves its last line open. Its other lines begin with `indent`. */
function nodePart(value: unknown, indent: string): Part {
  if (typeof value === 'string') return stringPart(value, indent);
  if (Array.isArray(value)) return value.length > 0 ? sequenceParts(value, indent) : '[]';
  return isObject(value) ? mappingParts(value, keysOf(value), indent) : stringify(value ?? null);
}

function keysOf(object: JsonObject): string[] {
  return Object.keys(object)
    .filter((key) => object[key] !== undefined)
    .sort();
}

function* sequenceParts(items: readonly unknown[], indent: string): Generator<Part> {
  const [inner, nextItem] = [indent + INDENT, `\n${indent}- `];
  for (const [index, item] of items.entries()) {
    yield index === 0 ? '- ' : nextItem;
    yield nodePart(item, inner);
  }
}

function* mappingParts(object: JsonObject, keys: readonly string[], indent: string): Generator<Part> {
  if (keys.length === 0) yield '{}';
  const [inner, newLine] = [indent + INDENT, `\n${indent}`];
  for (const [index, key] of keys.entries()) {
    if (index > 0) yield newLine;
    const value = object[key];
    const name = inlinePart(key, indent, isAlwaysQuoted(key) || key.includes('\n'));
    if (typeof name !== 'string' || key.includes('\n') || !fitsImplicitKey(name)) {
      yield* ['? ', name, `${newLine}: `, nodePart(value, inner)];
    } else if (isObject(value)) {
      const members = keysOf(value);
      yield members.length > 0 ? `${name}:${newLine}${INDENT}` : `${name}: `;
      yield mappingParts(value, members, inner);
    } else if (Array.isArray(value) && value.length > 0) {
      // The dashes stand in the key's own column.
      yield `${name}:${newLine}`;
      yield sequenceParts(value, indent);
    } else {
      yield `${name}: `;
      yield nodePart(value, inner);
    }
  }
}

function fitsImplicitKey(name: string): boolean {
  return name.length <= MAX_IMPLICIT_KEY || [...name].length <= MAX_IMPLICIT_KEY;
}

function isAlwaysQuoted(text: string): boolean {
  return resolvePlain(text) !== text || AMBIGUOUS.test(text) || NEEDS_ESCAPES.test(text);
}

function stringPart(text: string, indent: string): Part {
  const quoted = isAlwaysQuoted(text);
  return !quoted && text.includes('\n') ? literalParts(text, indent || INDENT) : inlinePart(text, indent, quoted);
}

/** A string on one line: plain if it can be, and else in double quotes. */
function inlinePart(text: string, indent: string, alwaysQuoted: boolean): Part {
  const quoted = alwaysQuoted || HAS_INDICATOR.test(text) || (indent === '' && DOCUMENT_MARKER.test(text));
  if (!quoted) return plainPart(text);
  return text.length <= SLICE_LENGTH ? `"${escape(text)}"` : quotedParts(text);
}

function plainPart(text: string): Part {
  return text.length <= SLICE_LENGTH ? wellFormed(text) : slicesOf(text, wellFormed);
}

function* quotedParts(text: string): Generator<Part> {
  yield* ['"', slicesOf(text, escape), '"'];
}

/** A `|` block. Its header says whether the text ends in no line break, in one, or in several. */
function* literalParts(text: string, indent: string): Generator<Part> {
  yield text.endsWith('\n\n') ? '|+' : text.endsWith('\n') ? '|' : '|-';
  const newLine = `\n${indent}`;
  for (let start = 0; start < text.length;) {
    const lineBreak = text.indexOf('\n', start);
    const end = lineBreak === -1 ? text.length : lineBreak;
    yield end === start ? '\n' : newLine;
    if (end > start) yield plainPart(text.slice(start, end));
    start = end + 1;
  }
}

/** No slice ends between the halves of a surrogate pair. */
function* slicesOf(text: string, encode: (slice: string) => string): Generator<string> {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + SLICE_LENGTH;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    yield encode(text.slice(start, end));
  }
}

function escape(text: string): string {
  return wellFormed(text).replace(ESCAPED, (character) => {
    const name = NAMED_ESCAPES[character];
    if (name) return `\\${name}`;
    const hex = character.charCodeAt(0).toString(16).toUpperCase();
    return hex.length <= 2 ? `\\x${hex.padStart(2, '0')}` : `\\u${hex}`;
  });
}
