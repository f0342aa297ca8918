import { CelError, CostBudget, CostError, type Bindings, type CelProgram } from '../apis/cel/program.js';
import { giveWay } from '../apis/cel/runtime/turns.js';
import { Optional } from '../apis/cel/runtime/values.js';
import { field, type FieldError } from '../apis/meta/field-errors.js';
import { entriesOf, getOwn, isObject, jsonEqual, type Json } from '../apis/meta/json.js';
import type { Schema } from '../apis/meta/schema.js';
import { pairItems } from './list-items.js';
import { nullsAsDefaults } from './nulls.js';
import { memberPath } from '../apis/meta/field-errors.js';
import { compileRules, type Rule, type RuleNode } from './rules-compile.js';
import { CelViews } from './rules-values.js';

const MAX_MESSAGE_BYTES = 5 * 1024;
/** What each check takes from the budget, so that rules which cost nothing cannot go on without end. */
const VISIT_COST = 2;
/** The write is refused by then, and a longer list helps nobody. */
const MAX_ERRORS = 1000;

/** A value, and what stood in its place before the write. */
interface Place {
  path: string;
  value: Json;
  /** Absent on create, and for a new field or item. */
  previous: Json | undefined;
}

/** Checks a value against the `x-kubernetes-validations` of its schema. */
export class RuleValidator {
  /** The rules that do not compile. Each refuses the writes that change its value. */
  readonly problems: string[] = [];
  readonly #root: RuleNode | undefined;
  readonly #path: string;

  constructor(schema: Schema, path: string) {
    this.#root = compileRules(schema, undefined, path, this.problems);
    this.#path = path;
  }

  /** Both values must be defaulted. Yields to the event loop between rules, which together may take seconds. */
  async validateAsync(value: Json, previous?: Json): Promise<FieldError[]> {
    if (!this.#root) return [];
    const errors: FieldError[] = [];
    let startedAt = performance.now();
    for (const error of new RuleRun().visit(this.#root, { path: this.#path, value, previous }, false)) {
      if (error) errors.push(error);
      await giveWay(startedAt);
      startedAt = performance.now();
    }
    return errors;
  }
}

interface RuleInput {
  path: string;
  self: CelViews;
  oldSelf: CelViews | undefined;
  unchanged: boolean;
}

class RuleRun {
  readonly #budget = new CostBudget();
  #errors = 0;
  #stopped = false;

  /** Checks one rule at each step. */
  *visit(
    node: RuleNode,
    { path, value, previous }: Place,
    insideUnchanged: boolean,
  ): Generator<FieldError | undefined> {
    if (this.#stopped || value === null) return;
    const before = previous === null ? nullsAsDefaults(node.schema, previous) : previous;
    const place = { path, value, previous: before ?? undefined };
    const unchanged = insideUnchanged || jsonEqual(value, place.previous);
    // What a write leaves alone is judged only by the rules that compare it with its past.
    if (unchanged && !node.hasTransitions) return;
    const self = new CelViews(node.schema, value);
    const oldSelf = place.previous === undefined ? undefined : new CelViews(node.schema, place.previous);
    for (const rule of node.rules) {
      if (this.#stopped || (unchanged && !rule.isTransition)) continue;
      const error = this.#check(rule, { path, self, oldSelf, unchanged });
      if (error && ++this.#errors >= MAX_ERRORS) this.#stopped = true;
      yield error;
    }
    for (const branch of node.allOf) yield* this.visit(branch, place, unchanged);
    for (const [child, childPlace] of childrenOf(node, place)) yield* this.visit(child, childPlace, unchanged);
  }

  #check(rule: Rule, { path, self, oldSelf, unchanged }: RuleInput): FieldError | undefined {
    const { program, source } = rule;
    if (rule.isTransition && !oldSelf && !source.optionalOldSelf) return undefined;
    try {
      this.#budget.spend(VISIT_COST);
      if (program instanceof CelError) throw program;
      const bindings = this.#bindings(rule, program, self, oldSelf);
      if (program.evaluate(bindings, this.#budget) === true) return undefined;
      return ruleError(rule, path, self.json, this.#messageOf(rule, bindings));
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      // A broken rule must not lock an object. An empty budget is different: other rules would go unchecked.
      if (unchanged && !this.#budget.exhausted) return undefined;
      this.#stopped = error instanceof CostError;
      return field.invalid(path, self.schema.type ?? '', this.#explain(error, rule));
    }
  }

  /**
   * A stored null is no default, and a rule that reads it fails. The rule gets the default in its place where that
   * failure would lock the object: if it compares with `oldSelf`, or if it fails on the stored value already.
   */
  #bindings(rule: Rule, program: CelProgram, self: CelViews, oldSelf: CelViews | undefined): Bindings {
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

  #messageOf({ message, source }: Rule, bindings: Bindings): string {
    const fixed = source.message?.trim() || `failed rule: ${source.rule.trim()}`;
    try {
      return usableMessage(message?.evaluate(bindings, this.#budget)) ?? fixed;
    } catch (error) {
      if (error instanceof CelError) return fixed;
      throw error;
    }
  }

  #explain(error: CelError, { program, source }: Rule): string {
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

function* childrenOf(node: RuleNode, { path, value, previous }: Place): Generator<[RuleNode, Place]> {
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

function ruleError({ source, pathSuffix }: Rule, parent: string, value: Json, detail: string): FieldError {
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
