import { expect } from 'chai';
import fc from 'fast-check';
import { numberFrom, type Json, type JsonObject } from '../../apis/meta/json.js';
import { StatusError } from '../../apis/meta/status.js';

export const SEED = 20_261_225;
export const BODY_LIMIT = 3 * 1024 * 1024;

/** Checks a property on the same inputs in every run. */
export function forAll<T>(inputs: fc.Arbitrary<T>, check: (input: T) => unknown, numRuns = 500) {
  fc.assert(
    fc.property(inputs, (input) => void check(input)),
    { seed: SEED, numRuns },
  );
}

/** Random sequences of the given pieces: far likelier to reach a parser's corners than random characters. */
export function soup(pieces: string[], maxLength = 10) {
  return fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((parts) => parts.join(''));
}

/** The `StatusError` that the action must throw. */
export function refusal(action: () => unknown, code = 400): StatusError {
  const result = outcome(action);
  expect(result, 'the outcome').to.be.instanceOf(StatusError).and.include({ code });
  return result as StatusError;
}

/** The action's result or its `StatusError`. Any other error fails the test. */
export function outcome<T>(action: () => T): T | StatusError {
  try {
    return action();
  } catch (error) {
    if (error instanceof StatusError) return error;
    throw error;
  }
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

/** Arrays within arrays, as JSON or YAML. */
export const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

export const awkwardText = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 8 }),
  fc.constantFrom('__proto__', 'constructor', 'yes', 'N', 'null', '~', '<<', '=', '0755', '1e3', '.inf', '2024-01-01'),
  soup([...'01_.e-+x:# \t\n\n\r"\'\\|>&*!%@`?,[]{}a\u00e9\u0085\u00a0\u2028\ufeff\u0000\u007f', '---', '...', '😀'], 6),
);

const number = fc.oneof(
  fc.integer(),
  fc.double({ noNaN: true, min: -1e15, max: 1e15 }).map((value) => value + 0),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((value) => numberFrom(String(value))),
);

export const { value: jsonValue, object: jsonObject } = fc.letrec<{ value: Json; object: JsonObject }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(fc.constantFrom(null, true, false), number, awkwardText),
    fc.array(tie('value'), { maxLength: 4 }),
    tie('object'),
  ),
  object: fc.array(fc.tuple(awkwardText, tie('value')), { maxLength: 4 }).map((entries) => Object.fromEntries(entries)),
}));
