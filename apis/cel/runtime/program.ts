import { Meter, type CostBudget } from './cost.js';
import { CostError, Pause } from './errors.js';
import type { Bindings, Step } from './steps.js';
import { yieldIfBusy } from './turns.js';
import type { CelValue } from './values.js';

/**
 * A compiled expression, which any number of requests may share. There is no static type check, so the caller must
 * check the type of the result. A CEL bool, string or null is the JavaScript value.
 */
export class CelProgram {
  readonly #run: Step;
  readonly #usedVariables: ReadonlySet<string>;

  constructor(run: Step, usedVariables: ReadonlySet<string>) {
    this.#run = run;
    this.#usedVariables = usedVariables;
  }

  /** Whether the expression mentions this variable. One that it does not mention need not be bound. */
  uses(variable: string): boolean {
    return this.#usedVariables.has(variable);
  }

  /**
   * Throws a `CelError` if the expression fails. That is a `CostError` if it went over its own limit, or used up
   * `budget`, which is then `exhausted`. Use `evaluateAsync` wherever `authorizer` or `variables` is bound.
   */
  evaluate(bindings: Bindings, budget?: CostBudget): CelValue {
    budget?.spend(0);
    const meter = new Meter({ timed: true });
    let result: CelValue;
    try {
      result = this.#run({ bindings, locals: [], meter });
    } catch (error) {
      // A paused evaluation is run again from the start, so only its last run is charged.
      if (!(error instanceof Pause)) budget?.spend(meter.spent);
      throw error instanceof RangeError ? new CostError(`operation cancelled: ${error.message}`) : error;
    }
    budget?.spend(meter.spent);
    return result;
  }

  /**
   * As `evaluate`, but yields to the event loop and supports `authorizer`. At each new access check it stops, awaits
   * the decision and starts again. If a check rejects, so does this, with the same error.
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
        await yieldIfBusy(startedAt);
      }
      await pause.fetch();
    }
  }
}
