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
import { compile, type Compiled } from './compiler.js';
import { celAuthorizer, type AccessAttributes, type AccessCheck, type AccessDecision } from './library/authorizer.js';
import { CostBudget, MATCH_CONDITIONS_COST_BUDGET, Meter, POLICY_COST_BUDGET } from './runtime/cost.js';
import { CelError, CostError, Pause } from './runtime/errors.js';
import { toCel } from './runtime/json-values.js';
import type { Bindings } from './runtime/steps.js';
import { giveWay } from './runtime/turns.js';
import type { CelValue } from './runtime/values.js';
import { lazyVariables, type Variable } from './variables.js';

export { CostBudget, MATCH_CONDITIONS_COST_BUDGET, POLICY_COST_BUDGET } from './runtime/cost.js';
export { CelError, CostError } from './runtime/errors.js';
export { toCel } from './runtime/json-values.js';
export { celAuthorizer, type AccessAttributes, type AccessCheck, type AccessDecision } from './library/authorizer.js';
export type { Bindings } from './runtime/steps.js';
export { typeName, type CelValue } from './runtime/values.js';
export { lazyVariables, type Variable } from './variables.js';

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
   * `budget`, which is then `exhausted`. Use `evaluateAsync` wherever `authorizer` or `variables` is bound.
   */
  evaluate(bindings: Bindings, budget?: CostBudget): CelValue {
    budget?.spend(0);
    const meter = new Meter();
    let result: CelValue;
    try {
      result = this.#compiled.run({ bindings, locals: [], meter });
    } catch (error) {
      // An attempt that pauses is made again, and is charged then.
      if (!(error instanceof Pause)) budget?.spend(meter.spent);
      throw error instanceof RangeError ? new CostError(`operation cancelled: ${error.message}`) : error;
    }
    budget?.spend(meter.spent);
    return result;
  }

  /**
   * As `evaluate`, but lets other requests run, and waits for the checks of `celAuthorizer`: at each new check it
   * pauses, awaits the answer and starts over. If a check rejects, so does this, with the same error.
   */
  async evaluateAsync(bindings: Bindings, budget?: CostBudget): Promise<CelValue> {
    for (;;) {
      const startedAt = performance.now();
      let pause: Pause;
      try {
        return this.evaluate(bindings, budget);
      } catch (error) {
        if (!(error instanceof Pause)) throw error;
        pause = error;
      } finally {
        await giveWay(startedAt);
      }
      await pause.fetch();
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
