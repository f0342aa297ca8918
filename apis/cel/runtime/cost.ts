import { CostError } from './errors.js';
import { checkExpressionTime } from './turns.js';

/** Kubernetes' limits, in its units: one unit is about one step of evaluation. */
const EXPRESSION_COST_LIMIT = 1_000_000;
export const POLICY_COST_BUDGET = 10_000_000;
export const MATCH_CONDITIONS_COST_BUDGET = 2_500_000;

/** Costs of work that grows with its input. For ordinary input they are at or under Kubernetes' own. */
export const PRICE = {
  /** A character that native code compares, copies or scans. */
  scannedCharacter: 0.01,
  /** A character that is parsed, converted or added to a new string. */
  character: 0.1,
  /** An item that is copied or compared. */
  item: 0.25,
  /** A step that is free in Kubernetes, such as one side of `&&`. */
  branch: 0.1,
  /** An error that is thrown and discarded. */
  recovery: 20,
} as const;

/** A few milliseconds of work. Ordinary expressions cost less in all, and never read the clock again. */
const COST_BETWEEN_TIME_CHECKS = 20_000;

const OUT_OF_BUDGET = 'validation failed due to running out of cost budget, no further validation rules will be run';

/** The cost that several expressions may add up to, such as all those of one policy. */
export class CostBudget {
  #remaining: number;

  constructor(limit: number = POLICY_COST_BUDGET) {
    this.#remaining = limit;
  }

  /** Once true, every further evaluation on this budget throws a `CostError`. */
  get exhausted(): boolean {
    return this.#remaining < 0;
  }

  spend(cost: number): void {
    this.#remaining -= cost;
    if (this.exhausted) throw new CostError(OUT_OF_BUDGET);
  }
}

/** The cost of one evaluation. Work is charged before it is done. */
export class Meter {
  readonly #startedAt = performance.now();
  #spent = 0;
  #nextTimeCheck: number;

  /** With `timed`, `charge` also applies this thread's limit on the time of an expression. */
  constructor({ timed = false } = {}) {
    this.#nextTimeCheck = timed ? COST_BETWEEN_TIME_CHECKS : Infinity;
  }

  /** Capped at the limit, since the charge that went over it was for work that was never done. */
  get spent(): number {
    return Math.min(this.#spent, EXPRESSION_COST_LIMIT);
  }

  charge(cost: number): void {
    this.#spent += cost;
    if (this.#spent > EXPRESSION_COST_LIMIT) throw new CostError('operation cancelled: actual cost limit exceeded');
    if (this.#spent < this.#nextTimeCheck) return;
    this.#nextTimeCheck = this.#spent + COST_BETWEEN_TIME_CHECKS;
    checkExpressionTime(this.#startedAt);
  }
}
