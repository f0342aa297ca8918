import {
  CelError,
  CostBudget,
  MATCH_CONDITIONS_COST_BUDGET,
  tryCompileCel,
  typeName,
  type Bindings,
  type CelProgram,
  type CelValue,
  type CompileOptions,
} from '../../../apis/cel/environment.js';
import type { NamedExpression } from './types.js';

export const REQUEST_VARIABLES = ['object', 'oldObject', 'request', 'namespaceObject', 'authorizer'];

/** An expression of a policy or a webhook. One that does not compile is kept, and fails at each use. */
export class Expression {
  readonly source: string;
  readonly program: CelProgram | CelError;
  /** Set if it does not compile: the path of the field that holds it, and the error. */
  readonly problem?: string;

  constructor(path: string, source: string, variables: readonly string[], options?: CompileOptions) {
    this.source = source;
    this.program = tryCompileCel(source, variables, options);
    if (this.program instanceof CelError) this.problem = `${path}: ${this.program.message}`;
  }

  uses(variable: string): boolean {
    return !(this.program instanceof CelError) && this.program.uses(variable);
  }

  /** Returns the value or the error. Throws only if the cost budget runs out, which stops later expressions too. */
  async evaluate(bindings: Bindings, budget: CostBudget): Promise<CelValue | CelError> {
    if (this.program instanceof CelError) return new CelError(`compilation error: ${this.program.message}`);
    try {
      return await this.program.evaluateAsync(bindings, budget);
    } catch (error) {
      if (!(error instanceof CelError) || budget.exhausted) throw error;
      return this.#failure(error.message);
    }
  }

  /** As `evaluate`, for an expression that must give a bool. */
  async test(bindings: Bindings, budget: CostBudget): Promise<boolean | CelError> {
    const result = await this.evaluate(bindings, budget);
    if (typeof result === 'boolean' || result instanceof CelError) return result;
    return this.#failure(`must evaluate to bool but got ${typeName(result)}`);
  }

  #failure(why: string): CelError {
    return new CelError(`expression '${this.source}' resulted in error: ${why}`);
  }
}

export function problemsOf(expressions: readonly Expression[]): string[] {
  return expressions.flatMap(({ problem }) => problem ?? []);
}

export function compileConditions(
  path: string,
  conditions: readonly NamedExpression[] = [],
  variables: readonly string[],
): Expression[] {
  return conditions.map(({ expression }, i) => new Expression(`${path}[${i}].expression`, expression, variables));
}

/** Evaluates `matchConditions`. As in Kubernetes, one that is false wins over another that ends in an error. */
export async function meetsConditions(
  conditions: readonly Expression[],
  bindings: Bindings,
): Promise<boolean | CelError> {
  const budget = new CostBudget(MATCH_CONDITIONS_COST_BUDGET);
  const errors = new Set<string>();
  try {
    for (const condition of conditions) {
      const result = await condition.test(bindings, budget);
      if (result === false) return false;
      if (result !== true) errors.add(result.message);
    }
  } catch (error) {
    if (error instanceof CelError) return error;
    throw error;
  }
  const text = [...errors].join(', ');
  return errors.size === 0 || new CelError(errors.size > 1 ? `[${text}]` : text);
}
