import { errorAt, tokenize, type Token } from './lexer.js';
import { CelError, quoted } from './runtime/errors.js';
import type { MapEntry, Expression, ListItem, StructExpression, StructField } from './runtime/syntax.js';
import { Uint, type CelValue } from './runtime/values.js';

const MAX_LENGTH = 100_000;
const MAX_DEPTH = 250;

/** From the lowest precedence to the highest. */
const BINARY_OPERATORS = [
  ['==', '!=', '<', '<=', '>', '>=', 'in'],
  ['+', '-'],
  ['*', '/', '%'],
];
const CONSTANTS = new Map<string, CelValue>([
  ['true', true],
  ['false', false],
  ['null', null],
]);

export function parse(source: string): Expression {
  if (source.length > MAX_LENGTH) throw new CelError(`the expression is longer than ${MAX_LENGTH} characters`);
  return new Parser(source).parse();
}

class Parser {
  readonly #source: string;
  readonly #tokens: Token[];
  #position = 0;
  #depth = 0;

  constructor(source: string) {
    this.#source = source;
    this.#tokens = tokenize(source);
  }

  parse(): Expression {
    const expression = this.#expression();
    if (this.#peek().kind !== 'end') throw this.#unexpected(this.#peek());
    return expression;
  }

  #expression(): Expression {
    const outer = this.#depth;
    this.#descend();
    let result = this.#logical('||');
    if (this.#accept('?')) {
      const whenTrue = this.#logical('||');
      this.#expect(':');
      result = { kind: 'conditional', condition: result, whenTrue, whenFalse: this.#expression() };
    }
    this.#depth = outer;
    return result;
  }

  #logical(kind: '&&' | '||'): Expression {
    const operand = (): Expression => (kind === '||' ? this.#logical('&&') : this.#binary(0));
    const first = operand();
    const operands = [first];
    while (this.#accept(kind)) operands.push(operand());
    return operands.length === 1 ? first : { kind, operands };
  }

  #binary(level: number): Expression {
    const operators = BINARY_OPERATORS[level];
    if (!operators) return this.#unary();
    const outer = this.#depth;
    let result = this.#binary(level + 1);
    while (operators.includes(this.#peek().text)) {
      const { text: name, offset } = this.#next();
      this.#descend();
      result = { kind: 'call', offset, name, args: [result, this.#binary(level + 1)] };
    }
    this.#depth = outer;
    return result;
  }

  #unary(): Expression {
    const { text: name, offset } = this.#peek();
    if ((name !== '!' && name !== '-') || this.#atNegativeNumber()) return this.#member();
    let count = 0;
    while (this.#accept(name)) count++;
    const operand = this.#member();
    return count % 2 === 0 ? operand : { kind: 'call', offset, name, args: [operand] };
  }

  #member(): Expression {
    const outer = this.#depth;
    let result = this.#primary();
    for (;;) {
      if (this.#accept('.')) result = this.#selection(result);
      else if (this.#accept('[')) result = this.#index(result);
      else break;
      this.#descend();
    }
    this.#depth = outer;
    return result;
  }

  #selection(target: Expression): Expression {
    const optional = this.#accept('?');
    const { kind, offset } = this.#peek();
    const name = this.#fieldName();
    const isCall = kind === 'name' && !optional && this.#accept('(');
    if (!isCall) return { kind: 'select', target, field: name, optional };
    return { kind: 'call', offset, name, target, args: this.#arguments() };
  }

  #index(target: Expression): Expression {
    const { value: key, optional } = this.#item();
    this.#expect(']');
    return { kind: 'index', target, key, optional };
  }

  #primary(): Expression {
    if (this.#accept('[')) return { kind: 'list', items: this.#sequence(']', () => this.#item()) };
    if (this.#accept('{')) return { kind: 'map', entries: this.#sequence('}', () => this.#entry()) };
    if (this.#accept('(')) {
      const inner = this.#expression();
      this.#expect(')');
      return inner;
    }
    // A leading dot names the root scope, which is the only one.
    if (this.#peek().text === '.' && this.#peek(1).kind === 'name') this.#next();
    const { kind, text: name, offset } = this.#peek();
    if (kind !== 'name' || CONSTANTS.has(name)) return { kind: 'literal', value: this.#literal() };
    if (this.#atStruct()) return this.#struct();
    this.#next();
    return this.#accept('(') ? { kind: 'call', offset, name, args: this.#arguments() } : { kind: 'name', offset, name };
  }

  #atStruct(): boolean {
    let ahead = 1;
    while (this.#peek(ahead).text === '.' && this.#peek(ahead + 1).kind === 'name') ahead += 2;
    return this.#peek(ahead).text === '{';
  }

  #struct(): StructExpression {
    const { offset } = this.#peek();
    let type = '';
    while (!this.#accept('{')) type += this.#next().text;
    return { kind: 'struct', offset, type, fields: this.#sequence('}', () => this.#structField()) };
  }

  #structField(): StructField {
    const optional = this.#accept('?');
    const name = this.#fieldName();
    this.#expect(':');
    return { name, optional, value: this.#expression() };
  }

  #fieldName(): string {
    const token = this.#next();
    if (token.kind === 'quotedName') return token.text.slice(1, -1);
    if (token.kind !== 'name' || CONSTANTS.has(token.text)) throw this.#unexpected(token);
    return token.text;
  }

  #literal(): CelValue {
    // The sign belongs to the literal, or the smallest int could not be written.
    const negative = this.#atNegativeNumber() && this.#accept('-');
    const token = this.#next();
    if (token.kind === 'text') return token.value;
    if (token.kind === 'name') return CONSTANTS.get(token.text) ?? null;
    if (token.kind !== 'int' && token.kind !== 'uint' && token.kind !== 'double') throw this.#unexpected(token);
    const value = numberLiteral(token, negative);
    if (value === undefined) throw errorAt(this.#source, token.offset, `invalid ${token.kind} literal`);
    return value;
  }

  #item(): ListItem {
    const optional = this.#accept('?');
    return { optional, value: this.#expression() };
  }

  #entry(): MapEntry {
    const { value: key, optional } = this.#item();
    this.#expect(':');
    return { key, optional, value: this.#expression() };
  }

  #arguments(): Expression[] {
    const args: Expression[] = [];
    while (!this.#accept(')')) {
      if (args.length > 0) this.#expect(',');
      args.push(this.#expression());
    }
    return args;
  }

  /** Elements separated by commas. A trailing comma is allowed. */
  #sequence<T>(closing: string, element: () => T): T[] {
    const elements: T[] = [];
    while (!this.#accept(closing)) {
      elements.push(element());
      if (this.#peek().text !== closing) this.#expect(',');
    }
    return elements;
  }

  #atNegativeNumber(): boolean {
    return this.#peek().text === '-' && ['int', 'double'].includes(this.#peek(1).kind);
  }

  #descend(): void {
    if (++this.#depth > MAX_DEPTH) throw errorAt(this.#source, this.#peek().offset, 'max recursion depth exceeded');
  }

  #peek(ahead = 0): Token {
    return this.#tokens[this.#position + ahead] ?? { kind: 'end', text: '', offset: this.#source.length };
  }

  #next(): Token {
    const token = this.#peek();
    this.#position++;
    return token;
  }

  #accept(symbol: string): boolean {
    const found = this.#peek().text === symbol;
    if (found) this.#position++;
    return found;
  }

  #expect(symbol: string): void {
    if (!this.#accept(symbol)) throw this.#unexpected(this.#peek(), `, expected '${symbol}'`);
  }

  #unexpected({ kind, text, offset }: Token, hint = ''): CelError {
    const found = kind === 'end' ? 'end of the expression' : quoted(text);
    return errorAt(this.#source, offset, `Syntax error: unexpected ${found}${hint}`);
  }
}

/** Undefined if it is out of range. */
function numberLiteral({ kind, text }: Token, negative: boolean): CelValue | undefined {
  if (kind === 'double') return Number.isFinite(Number(text)) ? Number(text) * (negative ? -1 : 1) : undefined;
  if (kind === 'uint') {
    const value = BigInt(text.slice(0, -1));
    return BigInt.asUintN(64, value) === value ? new Uint(value) : undefined;
  }
  const value = negative ? -BigInt(text) : BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}
