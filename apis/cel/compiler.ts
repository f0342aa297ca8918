import { errorAt } from './lexer.js';
import { checkLiteral, FUNCTION_NAMES, overloadsOf, NAMED_TYPES } from './library/index.js';
import { isPatchType } from './library/patches.js';
import { MACROS, type Macro } from './macros.js';
import { parse } from './parser.js';
import { member, optionalMember } from './runtime/access.js';
import { Meter, PRICE } from './runtime/cost.js';
import { CelError, UndeclaredReference } from './runtime/errors.js';
import { dispatch } from './runtime/overloads.js';
import { CelProgram } from './runtime/program.js';
import { asBool, contentOf, decide, type Frame, type Step } from './runtime/steps.js';
import {
  dottedName,
  type CallExpression,
  type MapEntry,
  type Expression,
  type ListItem,
  type StructExpression,
} from './runtime/syntax.js';
import { BuiltMap, CelList, CelStruct, CelType, Optional, textLength, type CelValue } from './runtime/values.js';

/** All that an expression can call, macros included. */
export const CALLABLE_NAMES: readonly string[] = [
  ...new Set([...FUNCTION_NAMES, ...[...MACROS.keys()].map((key) => key.slice(0, -2)), 'has', 'or', 'orValue']),
];

export interface CompileOptions {
  /** Declares `Object`, the types below it, and `JSONPatch`, as in a MutatingAdmissionPolicy. */
  patchTypes?: boolean;
}

/**
 * Throws a `CelError` for bad syntax or an unknown function or variable, even in a branch that never runs. To offer
 * `authorizer.requestResource`, declare and bind only `authorizer`.
 */
export function compileCel(source: string, variables: readonly string[], options: CompileOptions = {}): CelProgram {
  const compiler = new Compiler(source, variables, options);
  return new CelProgram(compiler.step(parse(source)), compiler.usedVariables);
}

/** Returns the error instead, for callers that keep a broken expression and report it at each use. */
export function tryCompileCel(
  source: string,
  variables: readonly string[],
  options?: CompileOptions,
): CelProgram | CelError {
  try {
    return compileCel(source, variables, options);
  } catch (error) {
    if (error instanceof CelError) return error;
    throw error;
  }
}

/** Turns the syntax tree into closures. */
class Compiler {
  readonly usedVariables = new Set<string>();
  readonly #source: string;
  readonly #variables: readonly string[];
  readonly #options: CompileOptions;
  readonly #locals: string[] = [];
  /** Bounds the work done at compile time to check literals, such as regular expressions. */
  readonly #meter = new Meter();

  constructor(source: string, variables: readonly string[], options: CompileOptions) {
    this.#options = options;
    this.#source = source;
    this.#variables = variables;
  }

  step(expression: Expression): Step {
    switch (expression.kind) {
      case 'literal':
        return () => expression.value;
      case 'name':
        return this.#name(expression.name, expression.offset);
      case 'select': {
        const { target, field, optional } = expression;
        const type = this.#type(dottedName(expression) ?? '');
        return type ? () => type : this.#member(target, () => field, optional);
      }
      case 'index':
        return this.#member(expression.target, this.step(expression.key), expression.optional);
      case 'list':
        return this.#list(expression.items);
      case 'map':
        return this.#map(expression.entries);
      case 'struct':
        return this.#struct(expression);
      case '&&':
      case '||':
        return this.#logical(expression.kind === '||', expression.operands);
      case 'conditional':
        return this.#conditional(expression.condition, expression.whenTrue, expression.whenFalse);
      case 'call':
        return this.#special(expression) ?? this.#call(expression);
    }
  }

  #type(name: string): CelType | undefined {
    return this.#declaresStruct(name) ? new CelType(name) : NAMED_TYPES.get(name);
  }

  #declaresStruct(type: string): boolean {
    return Boolean(this.#options.patchTypes) && isPatchType(type);
  }

  #name(name: string, offset: number): Step {
    const slot = this.#locals.lastIndexOf(name);
    if (slot >= 0) return ({ locals }) => locals[slot] as CelValue;
    if (!this.#variables.includes(name)) {
      const type = this.#type(name);
      if (type) return () => type;
      const error = errorAt(this.#source, offset, `undeclared reference to '${name}'`);
      throw new UndeclaredReference(error, name, [...this.#locals, ...this.#variables]);
    }
    this.usedVariables.add(name);
    return ({ bindings }) => {
      const value = bindings[name];
      if (value === undefined) throw new CelError(`no such attribute(s): ${name}`);
      return value;
    };
  }

  #member(target: Expression, key: Step, optional: boolean): Step {
    const container = this.step(target);
    const read = optional ? optionalMember : member;
    return (frame) => {
      const from = container(frame);
      const name = key(frame);
      frame.meter.charge(1 + textLength(name) * PRICE.scannedCharacter);
      return read(from, name);
    };
  }

  #item({ value, optional }: ListItem): (frame: Frame) => CelValue | undefined {
    const step = this.step(value);
    return optional ? (frame) => contentOf(step(frame)) : step;
  }

  #list(items: ListItem[]): Step {
    const literals = items.flatMap(({ value, optional }) => (value.kind === 'literal' && !optional ? value.value : []));
    if (literals.length === items.length) {
      const constant = CelList.of(literals);
      return () => constant;
    }
    const steps = items.map((item) => this.#item(item));
    return (frame) => {
      frame.meter.charge(1 + steps.length * PRICE.item);
      return CelList.of(steps.map((step) => step(frame)).filter((value) => value !== undefined));
    };
  }

  #struct({ type, fields, offset }: StructExpression): Step {
    if (!this.#declaresStruct(type)) throw errorAt(this.#source, offset, `undeclared reference to '${type}'`);
    const entries = fields.map(({ name, ...item }): MapEntry => ({ key: { kind: 'literal', value: name }, ...item }));
    return this.#map(entries, () => new CelStruct(type));
  }

  #map(entries: MapEntry[], create = (): BuiltMap => new BuiltMap()): Step {
    const steps = entries.map((entry) => ({ key: this.step(entry.key), value: this.#item(entry) }));
    const build: Step = (frame) => {
      frame.meter.charge(5);
      const map = create();
      for (const step of steps) {
        const [key, value] = [step.key(frame), step.value(frame)];
        frame.meter.charge(1 + textLength(key) * PRICE.scannedCharacter);
        if (value !== undefined) map.set(key, value);
      }
      return map;
    };
    if (entries.some(({ key, value }) => key.kind !== 'literal' || value.kind !== 'literal')) return build;
    let constant: CelValue | undefined;
    return (frame) => (constant ??= build(frame));
  }

  #logical(decisive: boolean, operands: Expression[]): Step {
    const steps = operands.map((operand) => this.step(operand));
    return (frame) => decide(decisive, steps.length, (index) => (steps[index] as Step)(frame), frame.meter);
  }

  #conditional(condition: Expression, whenTrue: Expression, whenFalse: Expression): Step {
    const [test, first, second] = [this.step(condition), this.step(whenTrue), this.step(whenFalse)];
    return (frame) => {
      frame.meter.charge(PRICE.branch);
      return asBool(test(frame)) ? first(frame) : second(frame);
    };
  }

  /** Macros, `has`, `or` and `orValue`, whose arguments must not be evaluated in advance. */
  #special(call: CallExpression): Step | undefined {
    const { name, target, args } = call;
    const macro = MACROS.get(`${name}/${args.length}`);
    if (target && macro) return this.#macro(macro, target, call);
    const [argument] = args;
    if (!argument || args.length > 1) return undefined;
    if (!target) return name === 'has' ? this.#has(argument, call.offset) : undefined;
    if (name !== 'or' && name !== 'orValue') return undefined;
    const [first, fallback] = [this.step(target), this.step(argument)];
    return (frame) => {
      frame.meter.charge(PRICE.item);
      const value = first(frame);
      // As in Kubernetes, `or` and `orValue` on a plain value give that value. Published policies depend on it.
      if (!(value instanceof Optional)) return value;
      if (value.value === undefined) return fallback(frame);
      return name === 'or' ? value : value.value;
    };
  }

  #has(argument: Expression, offset: number): Step {
    if (argument.kind !== 'select' || argument.optional) {
      throw errorAt(this.#source, offset, 'invalid argument to has() macro');
    }
    const read = this.#member(argument.target, () => argument.field, true);
    return (frame) => contentOf(read(frame)) !== undefined;
  }

  #macro(macro: Macro, target: Expression, { args, offset }: CallExpression): Step {
    const { variables } = macro;
    const names = args.slice(0, variables).flatMap((argument) => (argument.kind === 'name' ? argument.name : []));
    if (new Set(names).size < variables) throw errorAt(this.#source, offset, 'variables must be distinct simple names');
    const range = this.step(target);
    const slot = this.#locals.length;
    this.#locals.push(...names);
    const [body, filter] = args
      .slice(variables)
      .map((argument) => this.step(argument))
      .reverse();
    this.#locals.length = slot;
    const call = { target: range, slot, variables, filter, body: body as Step };
    return (frame) => {
      frame.meter.charge(1);
      return macro.run(call, frame);
    };
  }

  #call({ name, target, args, offset }: CallExpression): Step {
    // `sets.contains(a, b)` is a function in a namespace, though it is written like a method.
    const namespaced = target?.kind === 'name' ? overloadsOf(`${target.name}.${name}`, false, args.length) : undefined;
    const operands = target && !namespaced ? [target, ...args] : args;
    const candidates = namespaced ?? overloadsOf(name, target !== undefined, operands.length);
    if (!candidates) {
      const error = errorAt(this.#source, offset, `undeclared reference to '${name}' with ${args.length} argument(s)`);
      throw new UndeclaredReference(error, name, CALLABLE_NAMES);
    }
    try {
      checkLiteral(name, operands, this.#meter);
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      throw errorAt(this.#source, offset, `invalid ${name} argument: ${error.message}`);
    }
    const steps = operands.map((operand) => this.step(operand));
    return (frame) => {
      const values = steps.map((step) => step(frame));
      return dispatch(candidates, values, frame.meter);
    };
  }
}
