import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { func, method, type Overload } from '../runtime/overloads.js';
import { CelList, typeName } from '../runtime/values.js';

const SURROGATE = /[\ud800-\udfff]/;
const SPACE = /\p{White_Space}/u;
/** Charged for each pair of characters in the text and the needle, which is a search's worst case. */
const SEARCH_STEP_PRICE = 0.001;
/** The letters that escape the control characters 7 to 13: `\a`, `\b`, `\t` and so on. */
const ESCAPE_LETTERS = 'abtnvfr';

/** CEL counts code points, where JavaScript counts UTF-16 units. */
function lengthOf(text: string, meter: Meter): number {
  if (!SURROGATE.test(text)) return text.length;
  meter.charge(text.length * PRICE.character);
  let count = 0;
  for (let unit = 0; unit < text.length; unit = nextUnit(text, unit)) count++;
  return count;
}

function nextUnit(text: string, unit: number): number {
  return unit + ((text.codePointAt(unit) ?? 0) > 0xffff ? 2 : 1);
}

/** The UTF-16 offset of the code point with this index. The index may be that of the end of the text. */
function unitOf(text: string, index: bigint, meter: Meter): number {
  const length = lengthOf(text, meter);
  if (index < 0n || index > length) throw new CelError(`index out of range: ${index}`);
  if (length === text.length) return Number(index);
  let unit = 0;
  for (let left = Number(index); left > 0; left--) unit = nextUnit(text, unit);
  return unit;
}

function chargeSearch(text: string, needle: string, meter: Meter): void {
  meter.charge(Math.max(0, text.length - needle.length) * needle.length * SEARCH_STEP_PRICE);
}

function search(
  direction: 'indexOf' | 'lastIndexOf',
  text: string,
  needle: string,
  from: bigint,
  meter: Meter,
): bigint {
  if (needle === '') return from;
  if (from >= lengthOf(text, meter)) return -1n;
  chargeSearch(text, needle, meter);
  const unit = text[direction](needle, unitOf(text, from, meter));
  return unit < 0 ? -1n : BigInt(lengthOf(text.slice(0, unit), meter));
}

function lastIndexOf(text: string, needle: string, meter: Meter): bigint {
  const length = BigInt(lengthOf(text, meter));
  if (needle === '') return length;
  return text === '' ? -1n : search('lastIndexOf', text, needle, length - 1n, meter);
}

function charAt(text: string, index: bigint, meter: Meter): string {
  const unit = unitOf(text, index, meter);
  return text.slice(unit, nextUnit(text, unit));
}

function substring(text: string, start: bigint, end: bigint, meter: Meter): string {
  if (start > end) throw new CelError(`invalid substring range. start: ${start}, end: ${end}`);
  return text.slice(unitOf(text, start, meter), unitOf(text, end, meter));
}

/** At most `limit` parts, the last of which holds the rest; all of them if it is negative. */
function split(text: string, separator: string, limit: bigint, meter: Meter): string[] {
  chargeSearch(text, separator, meter);
  meter.charge(text.length * PRICE.character);
  if (limit === 0n) return [];
  const parts = separator === '' ? Array.from(text) : text.split(separator);
  meter.charge(parts.length * PRICE.character);
  if (limit < 0n || limit >= parts.length) return parts;
  const rest = parts.splice(Number(limit) - 1);
  return [...parts, rest.join(separator)];
}

function join(parts: readonly string[], separator: string, meter: Meter): string {
  const length = parts.reduce((total, part) => total + part.length + separator.length, 0);
  meter.charge(length * PRICE.character);
  return parts.join(separator);
}

function joinList(list: CelList, separator: string, meter: Meter): string {
  meter.charge(list.size * PRICE.item);
  const parts = list.toArray().map((item) => {
    if (typeof item !== 'string') throw new CelError(`join: invalid input: ${typeName(item)}`);
    return item;
  });
  return join(parts, separator, meter);
}

function replace(text: string, old: string, replacement: string, limit: bigint, meter: Meter): string {
  if (old !== '') return join(split(text, old, limit < 0n ? limit : limit + 1n, meter), replacement, meter);
  // The empty string is found before each character, and at the end.
  const parts = ['', ...split(text, '', -1n, meter), ''];
  const rest = limit < 0n ? [] : parts.splice(Number(limit) + 1);
  return join(parts, replacement, meter) + rest.join('');
}

/** Trims Unicode's white space, as Go does. JavaScript's `trim` differs on U+0085 and U+FEFF. */
function trim(text: string, meter: Meter): string {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (end > start && SPACE.test(text.charAt(end - 1))) end--;
  meter.charge((text.length - (end - start)) * PRICE.item);
  return text.slice(start, end);
}

function recase(name: string, letters: RegExp, change: (run: string) => string): Overload {
  return method(name, ['string'], (text, meter) => {
    meter.charge(text.length * PRICE.character);
    return text.replace(letters, change);
  });
}

export function quote(text: string, meter: Meter): string {
  meter.charge(text.length * PRICE.item);
  // eslint-disable-next-line no-control-regex
  return `"${text.replace(/[\x07-\r"\\]/g, (character) => `\\${ESCAPE_LETTERS[character.charCodeAt(0) - 7] ?? character}`)}"`;
}

export const STRINGS: Overload[] = [
  ...[func, method].flatMap((declare) => [
    declare('size', ['string'], (text, meter) => BigInt(lengthOf(text, meter))),
    declare('size', ['bytes'], (bytes) => BigInt(bytes.length)),
  ]),
  method('startsWith', ['string', 'string'], (text, prefix) => text.startsWith(prefix)),
  method('endsWith', ['string', 'string'], (text, suffix) => text.endsWith(suffix)),
  method('contains', ['string', 'string'], (text, needle, meter) => {
    chargeSearch(text, needle, meter);
    return text.includes(needle);
  }),
  method('charAt', ['string', 'int'], charAt),
  method('indexOf', ['string', 'string'], (text, needle, meter) => search('indexOf', text, needle, 0n, meter)),
  method('indexOf', ['string', 'string', 'int'], (...args) => search('indexOf', ...args)),
  method('lastIndexOf', ['string', 'string'], lastIndexOf),
  method('lastIndexOf', ['string', 'string', 'int'], (...args) => search('lastIndexOf', ...args)),
  method('substring', ['string', 'int'], (text, start, meter) => text.slice(unitOf(text, start, meter))),
  method('substring', ['string', 'int', 'int'], substring),
  method('split', ['string', 'string'], (text, separator, meter) => CelList.of(split(text, separator, -1n, meter))),
  method('split', ['string', 'string', 'int'], (...args) => CelList.of(split(...args))),
  method('join', ['list'], (list, meter) => joinList(list, '', meter)),
  method('join', ['list', 'string'], joinList),
  method('replace', ['string', 'string', 'string'], (text, old, to, meter) => replace(text, old, to, -1n, meter)),
  method('replace', ['string', 'string', 'string', 'int'], replace),
  method('trim', ['string'], trim),
  recase('lowerAscii', /[A-Z]+/g, (run) => run.toLowerCase()),
  recase('upperAscii', /[a-z]+/g, (run) => run.toUpperCase()),
  func('strings.quote', ['string'], quote),
];
