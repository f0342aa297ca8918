import { CelError, quoted } from './runtime/errors.js';

export type Token = { text: string; offset: number } & (
  | { kind: 'symbol' | 'name' | 'quotedName' | 'int' | 'uint' | 'double' | 'end' }
  | { kind: 'text'; value: string | Buffer }
);

const BLANK = /(?:[ \t\r\n\f]+|\/\/[^\n]*)*/y;
const OPENING_QUOTE = /([bB]?)([rR]?)("""|'''|"|')/y;
const WORDS = [
  ['double', /\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+/y],
  ['uint', /(?:0x[\da-fA-F]+|\d+)[uU]/y],
  ['int', /0x[\da-fA-F]+|\d+/y],
  ['symbol', /[=!<>]=|&&|\|\||in\b|[-+*/%<>!?:.,()[\]{}]/y],
  ['name', /[A-Za-z_]\w*/y],
  ['quotedName', /`[\w./ -]+`/y],
] as const;
const ESCAPE = /\\(?:([abfnrtv\\?"'`])|([0-3][0-7]{2})|[xX]([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8}))/y;
const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** A compile error that says where it is, as `<input>:line:column`. */
export function errorAt(source: string, offset: number, problem: string): CelError {
  const lines = source.slice(0, offset).split('\n');
  return new CelError(`ERROR: <input>:${lines.length}:${(lines.at(-1) ?? '').length + 1}: ${problem}`);
}

export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  let offset = 0;
  for (;;) {
    offset += matchAt(BLANK, source, offset)?.[0].length ?? 0;
    if (offset === source.length) return tokens;
    const token = readStringLiteral(source, offset) ?? readWord(source, offset);
    tokens.push(token);
    offset += token.text.length;
  }
}

function matchAt(pattern: RegExp, source: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(source);
}

function readWord(source: string, offset: number): Token {
  for (const [kind, pattern] of WORDS) {
    const match = matchAt(pattern, source, offset);
    if (match) return { kind, text: match[0], offset };
  }
  throw errorAt(source, offset, `Syntax error: unexpected character ${quoted(source.charAt(offset))}`);
}

function readStringLiteral(source: string, offset: number): Token | undefined {
  const opening = matchAt(OPENING_QUOTE, source, offset);
  if (!opening) return undefined;
  const [prefix, bytes, raw, quote = ''] = opening;
  const parts: Buffer[] = [];
  let position = offset + prefix.length;
  let plainFrom = position;
  const endPlainPart = (): number => parts.push(Buffer.from(source.slice(plainFrom, position).replace(/\r\n?/g, '\n')));
  while (!source.startsWith(quote, position)) {
    const character = source.charAt(position);
    if (character === '' || (quote.length === 1 && '\r\n'.includes(character))) {
      throw errorAt(source, offset, 'Syntax error: unterminated string');
    }
    if (raw || character !== '\\') {
      position++;
      continue;
    }
    const escape = matchAt(ESCAPE, source, position);
    const decoded = escape && decodeEscape(escape, Boolean(bytes));
    if (!decoded) throw errorAt(source, position, 'Syntax error: invalid escape sequence');
    endPlainPart();
    parts.push(decoded);
    plainFrom = position += escape[0].length;
  }
  endPlainPart();
  const value = Buffer.concat(parts);
  const text = source.slice(offset, position + quote.length);
  return { kind: 'text', text, offset, value: bytes ? value : value.toString() };
}

function decodeEscape([, letter, octal, hex, short, long]: RegExpExecArray, inBytes: boolean): Buffer | undefined {
  if (letter) return Buffer.from(CONTROLS[letter] ?? letter);
  const code = octal ? parseInt(octal, 8) : parseInt(hex ?? short ?? long ?? '', 16);
  if (inBytes) return octal || hex ? Buffer.of(code) : undefined;
  const isCharacter = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return isCharacter ? Buffer.from(String.fromCodePoint(code)) : undefined;
}
