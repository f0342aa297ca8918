import { PRICE, type Meter } from './cost.js';
import { isRecoverable, noSuchOverload, type CelError } from './errors.js';
import { Optional, type CelValue } from './values.js';

export type Bindings = Readonly<Record<string, CelValue>>;

/** The state of one evaluation. */
export interface Frame {
  readonly bindings: Bindings;
  /** The variables of the enclosing macros, outermost first. */
  readonly locals: CelValue[];
  readonly meter: Meter;
}

/** A compiled expression. */
export type Step = (frame: Frame) => CelValue;

export function asBool(value: CelValue): boolean {
  if (typeof value !== 'boolean') throw noSuchOverload();
  return value;
}

/** The value in an optional, or `undefined` for `optional.none()`. */
export function contentOf(value: CelValue): CelValue | undefined {
  if (!(value instanceof Optional)) throw noSuchOverload();
  return value.value;
}

/**
 * Evaluates the terms of `||` and `exists` (`decisive` is true), or of `&&` and `all` (it is false). A term that equals
 * `decisive` is the result even if others fail. Without such a term, the first failure is thrown.
 */
export function decide(decisive: boolean, count: number, term: (index: number) => CelValue, meter: Meter): boolean {
  let failure: CelError | undefined;
  for (let index = 0; index < count; index++) {
    meter.charge(PRICE.branch);
    try {
      if (asBool(term(index)) === decisive) return decisive;
    } catch (error) {
      if (!isRecoverable(error)) throw error;
      meter.charge(PRICE.recovery);
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}
