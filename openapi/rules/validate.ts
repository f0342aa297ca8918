import { CelError, CostBudget, CostError, type Bindings, type CelProgram } from '../../apis/cel/environment.js';
import { yieldIfBusy } from '../../apis/cel/runtime/turns.js';
import { Optional } from '../../apis/cel/runtime/values.js';
import { field, memberPath, type FieldError } from '../../apis/meta/field-errors.js';
import { entriesOf, getOwn, isObject, jsonEqual, type Json } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { nullsAsDefaults } from '../defaulting/nulls.js';
import { pairItems } from '../list-items.js';
import { CelViews } from './cel-values.js';
import { compileRules, type CompiledRule, type RuleNode } from './compile.js';

const MAX_MESSAGE_BYTES = 5 * 1024;
/** Charged for each evaluation of a rule, so that the budget also bounds rules that cost nothing. */
const VISIT_COST = 2;
/** Validation stops after this many errors. */
const MAX_ERRORS = 1000;

/** Rules rely on the types, required fields, enums and sizes of the schema, so Kubernetes runs none after these. */
const BLOCKING_REASONS = new Set([
  'FieldValueTypeInvalid',
  'FieldValueRequired',
  'FieldValueNotSupported',
  'FieldValueTooLong',
  'FieldValueTooMany',
]);
/** `<nil>` is how Kubernetes spells the field of a cause that has none. */
const RULES_NOT_CHECKED = field.invalid(
  '<nil>',
  null,
  'some validation rules were not checked because the object was invalid; ' +
    'correct the existing errors to complete validation',
);

/** A field's new and old values. */
interface FieldChange {
  path: string;
  value: Json;
  /** Absent on create, and for a new field or item. */
  previous: Json | undefined;
}

/** Checks a value against the `x-kubernetes-validations` of its schema. */
export class RuleValidator {
  /** Describes the rules that do not compile. Such a rule refuses any write that changes its field. */
  readonly problems: string[] = [];
  readonly #root: RuleNode | undefined;
  readonly #path: string;

  constructor(schema: Schema, path: string) {
    this.#root = compileRules(schema, undefined, path, this.problems);
    this.#path = path;
  }

  /**
   * Both values must be defaulted, and there is no `previous` on create. It yields to the event loop between rules,
   * which together may take seconds.
   *
   * `refusedFor` has the errors for which the write is refused already. After some of those no rule runs, so never pass
   * errors that will only be Warnings.
   */
  async validate(value: Json, previous?: Json, refusedFor: readonly FieldError[] = []): Promise<FieldError[]> {
    if (!this.#root) return [];
    const due = dueRules(this.#root, { path: this.#path, value, previous }, false);
    if (refusedFor.some(({ reason }) => BLOCKING_REASONS.has(reason))) {
      for (const [, { unchanged }] of due) if (!unchanged) return [RULES_NOT_CHECKED];
      return [];
    }
    const run = new RuleRun();
    let startedAt = performance.now();
    for (const [rule, input] of due) {
      run.add(rule, input);
      if (run.stopped) break;
      await yieldIfBusy(startedAt);
      startedAt = performance.now();
    }
    return run.errors;
  }
}

interface RuleInput {
  path: string;
  self: CelViews;
  oldSelf: CelViews | undefined;
  unchanged: boolean;
}

/** The rules that a write must pass, each with the value that it judges. */
function* dueRules(
  node: RuleNode,
  { path, value, previous }: FieldChange,
  insideUnchanged: boolean,
): Generator<[CompiledRule, RuleInput]> {
  if (value === null) return;
  const before = previous === null ? nullsAsDefaults(node.schema, previous) : previous;
  const change = { path, value, previous: before ?? undefined };
  const unchanged = insideUnchanged || jsonEqual(value, change.previous);
  // Ratcheting: an unchanged value is checked only by transition rules, which are those that read `oldSelf`.
  if (unchanged && !node.hasTransitions) return;
  const self = new CelViews(node.schema, value);
  const oldSelf = change.previous === undefined ? undefined : new CelViews(node.schema, change.previous);
  for (const rule of node.rules) {
    const isDue = rule.isTransition ? oldSelf || rule.source.optionalOldSelf : !unchanged;
    if (isDue) yield [rule, { path, self, oldSelf, unchanged }];
  }
  for (const branch of node.allOf) yield* dueRules(branch, change, unchanged);
  for (const [child, childChange] of childChanges(node, change)) yield* dueRules(child, childChange, unchanged);
}

class RuleRun {
  readonly errors: FieldError[] = [];
  readonly #budget = new CostBudget();
  #tooCostly = false;

  get stopped(): boolean {
    return this.#tooCostly || this.errors.length >= MAX_ERRORS;
  }

  add(rule: CompiledRule, input: RuleInput): void {
    const error = this.#check(rule, input);
    if (error) this.errors.push(error);
  }

  #check(rule: CompiledRule, { path, self, oldSelf, unchanged }: RuleInput): FieldError | undefined {
    const { program } = rule;
    try {
      this.#budget.spend(VISIT_COST);
      if (program instanceof CelError) throw program;
      const bindings = this.#bindings(rule, program, self, oldSelf);
      if (program.evaluate(bindings, this.#budget) === true) return undefined;
      return ruleError(rule, path, self.json, this.#messageOf(rule, bindings));
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      // A rule that errors on an unchanged value must not block every update. But an exhausted budget is always
      // reported, since the remaining rules go unchecked.
      if (unchanged && !this.#budget.exhausted) return undefined;
      this.#tooCostly = error instanceof CostError;
      return field.invalid(path, self.schema.type ?? '', this.#explain(error, rule));
    }
  }

  /**
   * A rule fails when it reads a null, and a stored null would then block every update. So the rule sees the default in
   * place of the null if it is a transition rule, or if it cannot be evaluated on the stored value either.
   */
  #bindings(rule: CompiledRule, program: CelProgram, self: CelViews, oldSelf: CelViews | undefined): Bindings {
    const useDefaults =
      rule.isTransition || (oldSelf?.hidesDefaults && this.#cannotEvaluate(program, { self: oldSelf.withNulls }));
    const view = useDefaults ? 'withDefaults' : 'withNulls';
    const old = oldSelf?.[view];
    return { self: self[view], oldSelf: rule.source.optionalOldSelf ? new Optional(old) : (old ?? null) };
  }

  #cannotEvaluate(program: CelProgram, bindings: Bindings): boolean {
    try {
      program.evaluate(bindings, this.#budget);
      return false;
    } catch (error) {
      if (error instanceof CostError || !(error instanceof CelError)) throw error;
      return true;
    }
  }

  #messageOf({ message, source }: CompiledRule, bindings: Bindings): string {
    const fixed = source.message?.trim() || `failed rule: ${source.rule.trim()}`;
    try {
      return usableMessage(message?.evaluate(bindings, this.#budget)) ?? fixed;
    } catch (error) {
      if (error instanceof CelError) return fixed;
      throw error;
    }
  }

  #explain(error: CelError, { program, source }: CompiledRule): string {
    const { message } = error;
    const name = source.message?.trim() || source.rule.trim();
    if (this.#budget.exhausted) return message;
    if (error === program) return `rule compile error: ${message}`;
    if (error instanceof CostError) {
      return `'${message}': no further validation rules will be run due to call cost exceeds limit for rule: ${name}`;
    }
    if (!message.startsWith('no such overload')) return `${message} evaluating rule: ${name}`;
    return `'${message}': call arguments did not match a supported operator, function or macro signature for rule: ${name}`;
  }
}

function* childChanges(node: RuleNode, { path, value, previous }: FieldChange): Generator<[RuleNode, FieldChange]> {
  if (Array.isArray(value) && node.items) {
    const before = Array.isArray(previous) ? previous : [];
    const pairs = pairItems(node.schema, value, before);
    for (const [index, item] of value.entries()) {
      yield [node.items, { path: `${path}[${index}]`, value: item, previous: before[pairs[index] ?? -1] }];
    }
  }
  if (!isObject(value)) return;
  const before = isObject(previous) ? previous : undefined;
  for (const [key, child] of node.properties) {
    yield [child, { path: memberPath(path, key), value: getOwn(value, key) ?? null, previous: getOwn(before, key) }];
  }
  if (!node.entries) return;
  for (const [key, entry] of entriesOf(value)) {
    if (getOwn(node.schema.properties, key)) continue;
    yield [node.entries, { path: `${path}[${memberPath('', key)}]`, value: entry, previous: getOwn(before, key) }];
  }
}

function ruleError({ source, pathSuffix }: CompiledRule, parent: string, value: Json, detail: string): FieldError {
  const path = (parent + pathSuffix).replace(/^\./, '');
  switch (source.reason) {
    case 'FieldValueForbidden':
      return field.forbidden(path, detail);
    case 'FieldValueRequired':
      return field.required(path, detail);
    case 'FieldValueDuplicate':
      return field.duplicate(path, value);
    default:
      return field.invalid(path, value, detail);
  }
}

function usableMessage(result: unknown): string | undefined {
  const text = typeof result === 'string' ? result.trim() : '';
  return text && !text.includes('\n') && Buffer.byteLength(text) <= MAX_MESSAGE_BYTES ? text : undefined;
}
