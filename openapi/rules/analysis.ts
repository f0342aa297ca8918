/**
 * Follows a CEL expression through the schemas of its variables, without running it. It is no full type check: what it
 * cannot follow is of any type, and so is never reported.
 */
import { MACROS } from '../../apis/cel/macros.js';
import type { CallExpression, Expression } from '../../apis/cel/runtime/syntax.js';
import { ITEMS } from '../../apis/meta/json-path.js';
import type { Schema } from '../../apis/meta/schema.js';
import { admittedTypes, ANYTHING, lookUp, orAnything, type Absence } from '../validation/lookup.js';
import { isParsedFormat, unescapeName } from './cel-values.js';

/** What is known of the value of an expression. */
export interface StaticValue {
  schema: Schema;
  /** The field that it is, such as `spec.disks[*].name`. */
  field?: string;
  optional?: boolean;
  /** Of a list that the expression has built. */
  item?: StaticValue;
}

/** One place where an expression takes a member of a field by its name. */
export interface FieldRead {
  parent: StaticValue;
  key: string;
  field: string;
  found: Schema | Absence;
  /** It only asks whether the member is there, as `has` and `.?` do. */
  isTest: boolean;
}

export interface Analysis {
  /** Those that the result may have, or `undefined` for any. */
  types: string[] | undefined;
  reads: FieldRead[];
  /** Operators whose two sides never have the same type. */
  mismatches: { operator: string; left: StaticValue; right: StaticValue }[];
}

type Scope = ReadonlyMap<string, StaticValue>;

const UNKNOWN: StaticValue = { schema: ANYTHING };
const ofType = (type: string): StaticValue => ({ schema: { type } });
const [BOOLEAN, INTEGER, STRING] = [ofType('boolean'), ofType('integer'), ofType('string')];
const LITERALS: Record<string, StaticValue> = {
  boolean: BOOLEAN,
  bigint: INTEGER,
  number: ofType('number'),
  string: STRING,
};

const COMPARISONS = new Set(['==', '!=', '<', '<=', '>', '>=']);
const ARITHMETIC = new Set(['+', '-', '*', '/', '%']);
const LIST_TO_LIST = new Set(['distinct', 'reverse', 'slice', 'sort']);
const RESULTS: [RegExp, StaticValue][] = [
  [/^(!|in|hasValue|bool|matches|contains|startsWith|endsWith|is[A-Z]\w+)$/, BOOLEAN],
  [/^(size|int|indexOf|lastIndexOf|compareTo)$/, INTEGER],
  [/^(string|format|join|trim|replace|substring|lowerAscii|upperAscii)$/, STRING],
];

/** `typed` says that the values have a schema's types and escaped names, as in a schema's own rules. */
export function analyze(expression: Expression, variables: Record<string, StaticValue>, typed: boolean): Analysis {
  const analyzer = new Analyzer(typed);
  const result = analyzer.visit(expression, new Map(Object.entries(variables)));
  return { types: analyzer.typesOf(result), reads: analyzer.reads, mismatches: analyzer.mismatches };
}

class Analyzer {
  readonly reads: FieldRead[] = [];
  readonly mismatches: Analysis['mismatches'] = [];
  readonly #typed: boolean;

  constructor(typed: boolean) {
    this.#typed = typed;
  }

  typesOf({ schema, optional }: StaticValue): string[] | undefined {
    return optional || (this.#typed && isParsedFormat(schema.format)) ? undefined : admittedTypes(schema);
  }

  visit(expression: Expression, scope: Scope): StaticValue {
    const visit = (part: Expression): StaticValue => this.visit(part, scope);
    switch (expression.kind) {
      case 'literal':
        return LITERALS[typeof expression.value] ?? UNKNOWN;
      case 'name':
        return scope.get(expression.name) ?? UNKNOWN;
      case 'select':
        return this.#member(visit(expression.target), expression.field, expression.optional);
      case 'index': {
        const [target, key] = [visit(expression.target), stringLiteral(expression.key)];
        if (key !== undefined) return this.#member(target, key, expression.optional);
        visit(expression.key);
        return { ...elementOf(target), optional: target.optional || expression.optional };
      }
      case 'list':
        for (const { value } of expression.items) visit(value);
        return ofType('array');
      case 'map':
        for (const { key, value } of expression.entries) [key, value].forEach(visit);
        return ofType('object');
      case 'struct':
        return UNKNOWN;
      case '&&':
      case '||':
        expression.operands.forEach(visit);
        return BOOLEAN;
      case 'conditional':
        visit(expression.condition);
        return this.#either(visit(expression.whenTrue), visit(expression.whenFalse));
      case 'call':
        return this.#macro(expression, scope) ?? this.#call(expression, scope);
    }
  }

  #member(parent: StaticValue, written: string, asksOnly: boolean): StaticValue {
    const isEscaped = this.#typed && parent.schema.properties && typeof lookUp(parent.schema, written) === 'string';
    const key = isEscaped ? unescapeName(written) : written;
    const optional = asksOnly || parent.optional;
    if (parent.field === undefined) return { ...UNKNOWN, optional };
    const [field, found] = [`${parent.field}.${key}`, lookUp(parent.schema, key)];
    this.reads.push({ parent, key, field, found, isTest: Boolean(optional) });
    return typeof found === 'string' ? { ...UNKNOWN, optional } : { schema: found, field, optional };
  }

  #macro({ name, target, args }: CallExpression, scope: Scope): StaticValue | undefined {
    const [first] = args;
    if (!target && name === 'has' && first?.kind === 'select') {
      this.#member(this.visit(first.target, scope), first.field, true);
      return BOOLEAN;
    }
    const macro = MACROS.get(`${name}/${args.length}`);
    if (!target || !macro) return undefined;
    const range = this.visit(target, scope);
    const inner = new Map(scope);
    for (const [index, value] of loopVariables(name, range, macro.variables).entries()) {
      const variable = args[index];
      if (variable?.kind === 'name') inner.set(variable.name, value);
    }
    const body = args.slice(macro.variables).map((part) => this.visit(part, inner));
    const result = body.at(-1) ?? UNKNOWN;
    if (name === 'all' || name.startsWith('exists')) return BOOLEAN;
    if (name === 'filter' || name === 'sortBy') return isList(range) ? range : ofType('array');
    if (name === 'map' || name === 'transformList') return { ...ofType('array'), item: result };
    return name.startsWith('opt') ? { ...result, optional: true } : ofType('object');
  }

  #call({ name, target, args }: CallExpression, scope: Scope): StaticValue {
    const [first = UNKNOWN, second] = (target ? [target, ...args] : args).map((part) => this.visit(part, scope));
    const key = name === 'in' && args[0] && stringLiteral(args[0]);
    if (key && second && this.typesOf(second)?.join() === 'object') this.#member(second, key, true);
    if (second && (COMPARISONS.has(name) || ARITHMETIC.has(name))) {
      if (this.#neverAlike(first, second)) this.mismatches.push({ operator: name, left: first, right: second });
      return COMPARISONS.has(name) ? BOOLEAN : this.#either(first, second);
    }
    if (target && (name === 'value' || name === 'orValue')) {
      const content = { ...first, optional: false };
      return second && this.#neverAlike(content, second) ? UNKNOWN : content;
    }
    if (target && (name === 'first' || name === 'last')) return { ...elementOf(first), optional: true };
    if (target && LIST_TO_LIST.has(name) && isList(first)) return first;
    return RESULTS.find(([names]) => names.test(name))?.[1] ?? UNKNOWN;
  }

  /** What two values have in common. */
  #either(a: StaticValue, b: StaticValue): StaticValue {
    if (a.schema === b.schema && a.optional === b.optional) return a;
    const [type, ...others] = new Set([a, b].flatMap((value) => this.typesOf(value) ?? [undefined]));
    return type && others.length === 0 ? ofType(type) : UNKNOWN;
  }

  #neverAlike(a: StaticValue, b: StaticValue): boolean {
    const [left, right] = [a, b].map((value) => this.typesOf(value)?.map((type) => type.replace('integer', 'number')));
    return !!left && !!right && !left.some((type) => right.includes(type));
  }
}

function stringLiteral(expression: Expression): string | undefined {
  return expression.kind === 'literal' && typeof expression.value === 'string' ? expression.value : undefined;
}

function isList({ schema }: StaticValue): boolean {
  return admittedTypes(schema)?.join() === 'array';
}

/** An item of a list, or the value of any entry of a map. */
function elementOf(value: StaticValue): StaticValue {
  const { schema, item } = value;
  const field = value.field && `${value.field}[*]`;
  if (isList(value)) return item ?? { schema: orAnything(lookUp(schema, ITEMS)), field };
  const { additionalProperties: entries, properties, patternProperties } = schema;
  return typeof entries === 'object' && !properties && !patternProperties ? { schema: entries, field } : UNKNOWN;
}

/** One variable ranges over a list's items or a map's keys; two over indexes and items, or keys and values. */
function loopVariables(macro: string, range: StaticValue, count: number): StaticValue[] {
  if (macro.startsWith('opt')) return [{ ...range, optional: false }];
  if (isList(range)) return count === 2 ? [INTEGER, elementOf(range)] : [elementOf(range)];
  const key = range.field && admittedTypes(range.schema)?.join() === 'object' ? STRING : UNKNOWN;
  return count === 2 ? [key, elementOf(range)] : [key];
}
