/**
 * The CEL environment of policies, match conditions, schema rules and default rules.
 *
 * ```ts
 * const program = compileCel('variables.trusted || object.spec.replicas < 5', ['object', 'variables', 'authorizer']);
 *
 * const budget = new CostBudget(POLICY_COST_BUDGET);
 * const inputs = { object: toCel(object), authorizer: celAuthorizer({ user, requestResource, check }) };
 * const variables = lazyVariables([{ name: 'trusted', program: trusted }], inputs, budget);
 * const allowed = (await program.evaluateAsync({ ...inputs, variables }, budget)) === true;
 * ```
 */
import { setImmediate } from 'node:timers/promises';
import { compile, type Compiled } from './compiler.js';
import { Meter, type CostBudget } from './cost.js';
import { CelError, CostError } from './errors.js';
import { PendingCheck } from './library/authorizer.js';
import type { Bindings } from './steps.js';
import type { CelValue } from './values.js';

export { CostBudget, MATCH_CONDITIONS_COST_BUDGET, POLICY_COST_BUDGET } from './cost.js';
export { CelError, CostError } from './errors.js';
export { toCel } from './json-values.js';
export { celAuthorizer, type AccessAttributes, type AccessCheck, type AccessDecision } from './library/authorizer.js';
export type { Bindings } from './steps.js';
export { typeName, type CelValue } from './values.js';
export { lazyVariables, type Variable } from './variables.js';

/** After an evaluation that took longer, other requests get their turn before the next one. */
const LONG_EVALUATION_MS = 10;

/**
 * Throws a `CelError` for bad syntax, or for a function or variable that is unknown. Declare and bind `authorizer`
 * alone: `authorizer.requestResource` comes with it.
 */
export function compileCel(source: string, variables: readonly string[]): CelProgram {
  return new CelProgram(compile(source, variables));
}

/**
 * A compiled expression, which any number of requests may share. Types are checked as it runs, so the caller checks
 * the result's: a CEL bool, string or null is JavaScript's own.
 */
export class CelProgram {
  readonly #compiled: Compiled;

  constructor(compiled: Compiled) {
    this.#compiled = compiled;
  }

  /** Whether the expression mentions this variable. One that it does not mention need not be bound. */
  uses(variable: string): boolean {
    return this.#compiled.used.has(variable);
  }

  /**
   * Throws a `CelError` if the expression fails. That is a `CostError` if it went over its own limit, or used up
   * `budget`, which is then `exhausted`. Use `evaluateAsync` wherever an authorizer is within reach, even if only
   * through `variables`.
   */
  evaluate(bindings: Bindings, budget?: CostBudget): CelValue {
    budget?.spend(0);
    const meter = new Meter();
    let result: CelValue;
    try {
      result = this.#compiled.run({ bindings, locals: [], meter });
    } catch (error) {
      // An attempt that stops for a check is made again, and is charged then.
      if (!(error instanceof PendingCheck)) budget?.spend(meter.spent);
      throw error instanceof RangeError ? new CostError(`operation cancelled: ${error.message}`) : error;
    }
    budget?.spend(meter.spent);
    return result;
  }

  /**
   * As `evaluate`, but waits for the checks of `celAuthorizer`: at each new check it stops, awaits the answer and
   * starts over. The price of a check bounds how often. If a check rejects, so does this, with the same error.
   */
  async evaluateAsync(bindings: Bindings, budget?: CostBudget): Promise<CelValue> {
    for (;;) {
      const started = performance.now();
      try {
        return this.evaluate(bindings, budget);
      } catch (error) {
        if (!(error instanceof PendingCheck)) throw error;
        await error.ask();
      } finally {
        if (performance.now() - started > LONG_EVALUATION_MS) await setImmediate();
      }
    }
  }
}

/** For callers that keep an expression which does not compile, to report it at each use. */
export function tryCompileCel(source: string, variables: readonly string[]): CelProgram | CelError {
  try {
    return compileCel(source, variables);
  } catch (error) {
    if (error instanceof CelError) return error;
    throw error;
  }
}
