import { isObject, numberFrom, setOwn, trimmed, withoutPaths, type Json, type JsonObject } from '../meta/json.js';
import type { DecodedBody } from '../meta/options.js';
import { badRequest, StatusError } from '../meta/status.js';
import { Duplicates, type PathSegments } from './duplicates.js';
import type { Offsets } from './offsets.js';

/** How deep an object may nest maps and lists. No real spec comes near it, and recursive code is safe within it. */
export const MAX_DEPTH = 200;
/** FieldsV1 starts four levels below the root, and gives a scalar a level of its own. */
const MAX_MANAGED_FIELDS_DEPTH = MAX_DEPTH + 5;
/** A text has room for any object with its managedFields, even as the value of a JSON patch's operation. */
export const MAX_TEXT_DEPTH = MAX_MANAGED_FIELDS_DEPTH + 2;
export const TOO_DEEP = `nesting exceeds the maximum depth of ${MAX_DEPTH} levels`;
/** Longer than any double takes to write out in full. */
export const MAX_NUMBER_LENGTH = 2000;

// Finds sixteen digits that may be a number, which rules out those in a word or after "sha256:". The pattern repeats
// `\d` instead of using `\d{16}`, which lets the regular expression engine skip ahead.
const LONG_INTEGER = new RegExp(`${'\\d'.repeat(16)}(?<!(?:[\\w."]|\\w:)\\d{16})`);
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const LONE_SURROGATE = /\p{Surrogate}/gu;
const LITERALS = [true, false, null].map((value) => ({ value, text: String(value) }));

const TAB = 0x09;
const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** The text is not JSON at all, as opposed to JSON that is beyond a limit. */
export class JsonSyntaxError extends StatusError {
  constructor(message: string) {
    super(400, 'BadRequest', message);
  }
}

/** Parses trusted text, such as the host's. Integers that a double would round stay exact. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  return LONG_INTEGER.test(text) ? new JsonReader(text, { trusted: true }).read().value : value;
}

/** Parses a user's text. Every number keeps its spelling. An error gives the position and quotes nothing. */
export function decodeJson(text: string): DecodedBody {
  return new JsonReader(text, { trusted: false }).read();
}

/** Parses a user's file, which may hold several values one after another, as jq prints them. */
export function decodeJsonDocuments(text: string, offsets: Offsets): DecodedBody[] {
  return new JsonReader(text, { trusted: false, offsets }).readAll();
}

/** Applies the depth limit to an object. Its managedFields may nest as deep as it takes to describe the rest. */
export function checkDepth(object: Json): void {
  if (!isDeeperThan(object, MAX_DEPTH)) return;
  const content = isObject(object) ? withoutPaths(object, [['metadata', 'managedFields']]) : object;
  if (isDeeperThan(content, MAX_DEPTH) || isDeeperThan(object, MAX_MANAGED_FIELDS_DEPTH)) throw tooDeep();
}

export function tooDeep(): StatusError {
  return badRequest(`the object's ${TOO_DEEP}`);
}

function isDeeperThan(value: Json | undefined, levels: number): boolean {
  if (Array.isArray(value)) return levels <= 0 || value.some((item) => isDeeperThan(item, levels - 1));
  if (!isObject(value)) return false;
  return levels <= 0 || Object.keys(value).some((key) => isDeeperThan(value[key], levels - 1));
}

/** Replaces each half of a surrogate pair that stands alone with U+FFFD, as Go does. */
export function wellFormed(text: string): string {
  return text.replace(LONE_SURROGATE, '\ufffd');
}

/** Lines and columns count from one. */
export function positionOf(text: string, offset: number): { line: number; column: number } {
  let line = 1;
  let lineStart = 0;
  for (let end = text.indexOf('\n'); end !== -1 && end < offset; end = text.indexOf('\n', end + 1)) {
    line++;
    lineStart = end + 1;
  }
  return { line, column: offset - lineStart + 1 };
}

/** A container that is being read; in an object, `key` is the member that is being read. */
interface OpenContainer {
  container: Json[] | JsonObject;
  key: string;
}

/** Does not recurse, since an object on the host may nest deeper than the call stack allows. */
class JsonReader {
  readonly #text: string;
  readonly #trusted: boolean;
  readonly #open: OpenContainer[] = [];
  readonly #offsets?: Offsets;
  #duplicates = new Duplicates();
  #offset = 0;

  constructor(text: string, { trusted, offsets }: { trusted: boolean; offsets?: Offsets }) {
    this.#text = text;
    this.#trusted = trusted;
    this.#offsets = offsets;
  }

  read(): DecodedBody {
    const document = this.#document();
    if (!Number.isNaN(this.#peek())) throw this.#error('unexpected text after the top-level value');
    return document;
  }

  readAll(): DecodedBody[] {
    const documents: DecodedBody[] = [];
    do {
      documents.push(this.#document());
      this.#duplicates = new Duplicates();
    } while (!Number.isNaN(this.#peek()));
    return documents;
  }

  #document(): DecodedBody {
    let value = this.#descend();
    for (let parent = this.#open.at(-1); parent; parent = this.#open.at(-1)) {
      const { container } = parent;
      const inArray = Array.isArray(container);
      if (inArray) container.push(value);
      else setOwn(container, parent.key, value);

      if (this.#accept(COMMA)) {
        if (inArray) this.#noteItem(container);
        else this.#nextKey(parent);
        value = this.#descend();
      } else if (this.#accept(inArray ? CLOSE_BRACKET : CLOSE_BRACE)) {
        this.#open.pop();
        value = inArray && !this.#offsets ? trimmed(container) : container;
      } else {
        throw this.#expected(inArray ? "',' or ']'" : "',' or '}'");
      }
    }
    return { value, duplicates: this.#duplicates.paths };
  }

  /** Opens containers until it has read a whole value: a scalar or an empty container. */
  #descend(): Json {
    for (;;) {
      const code = this.#peek();
      if (code === QUOTE) return this.#string();
      if (code !== OPEN_BRACE && code !== OPEN_BRACKET) return this.#numberOrLiteral();
      if (this.#open.length >= MAX_TEXT_DEPTH && !this.#trusted) throw badRequest(this.#describe(TOO_DEEP));
      this.#offset++;
      if (code === OPEN_BRACKET) {
        if (this.#accept(CLOSE_BRACKET)) return [];
        const container: Json[] = [];
        this.#noteItem(container);
        this.#open.push({ container, key: '' });
      } else {
        if (this.#accept(CLOSE_BRACE)) return {};
        const container: JsonObject = {};
        this.#open.push({ container, key: this.#key(container) });
      }
    }
  }

  #nextKey(parent: OpenContainer): void {
    parent.key = this.#key(parent.container);
    if (Object.hasOwn(parent.container, parent.key)) this.#duplicates.add(() => this.#path());
  }

  #path(): PathSegments {
    return this.#open.map(({ container, key }) => (Array.isArray(container) ? container.length : key));
  }

  #key(container: object): string {
    if (this.#peek() !== QUOTE) throw this.#expected('a key in double quotes');
    const start = this.#offset;
    const key = this.#string();
    if (!this.#accept(COLON)) throw this.#expected("':' after a key");
    this.#offsets?.set(container, key, { start, value: this.#valueOffset() });
    return key;
  }

  #noteItem(list: Json[]): void {
    if (!this.#offsets) return;
    const value = this.#valueOffset();
    this.#offsets.set(list, list.length, { start: this.#offset, value });
  }

  #valueOffset(): number {
    return this.#peek() === QUOTE ? this.#offset + 1 : this.#offset;
  }

  #string(): string {
    const text = this.#text;
    const start = this.#offset;
    let end = start + 1;
    let escaped = false;
    for (let code = text.charCodeAt(end); code !== QUOTE; code = text.charCodeAt(++end)) {
      if (code === BACKSLASH) {
        escaped = true;
        end++;
      } else if (!(code >= SPACE)) {
        throw this.#error(end < text.length ? 'a control character in a string' : 'unexpected end of a string', end);
      }
    }
    this.#offset = end + 1;
    // In V8 a slice keeps the whole text in memory. The host's objects stay cached, so their strings are copied.
    if (!escaped && !this.#trusted) return text.slice(start + 1, end);
    try {
      return wellFormed(JSON.parse(text.slice(start, end + 1)) as string);
    } catch {
      throw this.#error('an invalid escape in a string', start);
    }
  }

  #numberOrLiteral(): Json {
    const start = this.#offset;
    NUMBER.lastIndex = start;
    if (NUMBER.test(this.#text)) {
      this.#offset = NUMBER.lastIndex;
      const literal = this.#text.slice(start, this.#offset);
      if (literal.length > MAX_NUMBER_LENGTH || !Number.isFinite(Number(literal))) {
        throw badRequest(this.#describe('a number is too long or out of range', start));
      }
      // As with strings, a slice of the host's text would keep all of that text in memory.
      return numberFrom(this.#trusted ? Buffer.from(literal).toString() : literal);
    }
    const literal = LITERALS.find(({ text }) => this.#text.startsWith(text, start));
    if (!literal) throw this.#expected('a value');
    this.#offset += literal.text.length;
    return literal.value;
  }

  /** The code of the next character that is not white space; NaN at the end. */
  #peek(): number {
    let code = this.#text.charCodeAt(this.#offset);
    while (code === SPACE || code === LINE_FEED || code === CARRIAGE_RETURN || code === TAB) {
      code = this.#text.charCodeAt(++this.#offset);
    }
    return code;
  }

  #accept(code: number): boolean {
    if (this.#peek() !== code) return false;
    this.#offset++;
    return true;
  }

  #expected(what: string): StatusError {
    return this.#error(`${this.#offset < this.#text.length ? '' : 'unexpected end of input, '}expected ${what}`);
  }

  #error(cause: string, offset = this.#offset): StatusError {
    return new JsonSyntaxError(this.#describe(cause, offset));
  }

  #describe(cause: string, offset = this.#offset): string {
    const { line, column } = positionOf(this.#text, offset);
    return `invalid JSON at line ${line}, column ${column}: ${cause}`;
  }
}
