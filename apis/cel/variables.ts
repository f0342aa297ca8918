import type { CostBudget } from './runtime/cost.js';
import { CelError, Pause } from './runtime/errors.js';
import type { CelProgram } from './runtime/program.js';
import type { Bindings } from './runtime/steps.js';
import { TURN_MS } from './runtime/turns.js';
import { CelMap, type CelValue } from './runtime/values.js';

export interface Variable {
  name: string;
  /** Or its compile error, which fails only the expressions that read this variable. */
  program: CelProgram | CelError;
}

/**
 * The value to bind as a policy's `variables`. Each is evaluated when it is first read, at most once, with `bindings`
 * and the variables before it. It has a cost limit of its own and is charged to `budget`. Its error is an error of
 * each expression that reads it.
 */
export function lazyVariables(variables: readonly Variable[], bindings: Bindings, budget?: CostBudget): CelValue {
  const names = variables.map(({ name }) => name);
  const positions = new Map<CelValue, number>(names.map((name, position) => [name, position]));
  const outcomes = new Map<number, CelValue | CelError>();
  let turnStartedAt = performance.now();

  function outcomeOf(position: number): CelValue | CelError {
    const { name, program } = variables[position] as Variable;
    if (program instanceof CelError) return variableError(name, 'compile', program);
    const inputs = { ...bindings, variables: variablesBefore(position) };
    const failed = (error: unknown): CelError => {
      if (!(error instanceof CelError) || budget?.exhausted) throw error;
      return variableError(name, 'evaluate', error);
    };
    // Each variable may take as long as a whole expression, so let other requests run before the next one starts.
    if (performance.now() - turnStartedAt > TURN_MS) {
      throw new Pause(async () => {
        turnStartedAt = performance.now();
        outcomes.set(position, await program.evaluateAsync(inputs, budget).catch(failed));
      });
    }
    try {
      return program.evaluate(inputs, budget);
    } catch (error) {
      return failed(error);
    }
  }

  function variablesBefore(count: number): CelMap {
    return new ComputedMap(names.slice(0, count), (name) => {
      const position = positions.get(name);
      if (position === undefined || position >= count) return undefined;
      if (!outcomes.has(position)) outcomes.set(position, outcomeOf(position));
      const outcome = outcomes.get(position);
      if (outcome instanceof CelError) throw outcome;
      return outcome;
    });
  }

  return variablesBefore(variables.length);
}

function variableError(name: string, verb: string, { message }: CelError): CelError {
  return new CelError(`composited variable "${name}" fails to ${verb}: ${message}`);
}

class ComputedMap extends CelMap {
  readonly keys: CelMap['keys'];
  readonly get: CelMap['get'];

  constructor(keys: readonly string[], get: CelMap['get']) {
    super();
    this.keys = () => keys;
    this.get = get;
  }
}
