import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { func, method, type Overload } from '../runtime/overloads.js';
import { contentOf } from '../runtime/steps.js';
import {
  CelList,
  CelMap,
  Duration,
  numberOf,
  Optional,
  START_OF_YEAR_1,
  Timestamp,
  type CelValue,
} from '../runtime/values.js';

function isZero(value: CelValue): boolean {
  if (value instanceof CelList) return value.size === 0;
  if (value instanceof CelMap) return value.keys().length === 0;
  if (value instanceof Buffer) return value.length === 0;
  if (value instanceof Duration) return value.nanoseconds === 0n;
  if (value instanceof Timestamp) return value.nanoseconds === START_OF_YEAR_1;
  return value === null || value === false || value === '' || Number(numberOf(value)) === 0;
}

function unwrap(list: CelList, meter: Meter): CelList {
  meter.charge(list.size * PRICE.item);
  const contents = list.toArray().map(contentOf);
  return CelList.of(contents.filter((content) => content !== undefined));
}

/** `or` and `orValue` are in compiler.ts, and `optMap` and `optFlatMap` in macros.ts: their arguments are lazy. */
export const OPTIONALS: Overload[] = [
  func('optional.of', ['any'], (value) => new Optional(value)),
  func('optional.ofNonZeroValue', ['any'], (value) => (isZero(value) ? Optional.NONE : new Optional(value))),
  func('optional.none', [], () => Optional.NONE),
  func('optional.unwrap', ['list'], unwrap),
  method('unwrapOpt', ['list'], unwrap),
  method('hasValue', [Optional], ({ value }) => value !== undefined),
  method('value', [Optional], ({ value }) => {
    if (value === undefined) throw new CelError('optional.none() dereference');
    return value;
  }),
  method('first', ['list'], (list) => (list.size > 0 ? new Optional(list.at(0)) : Optional.NONE)),
  method('last', ['list'], (list) => (list.size > 0 ? new Optional(list.at(list.size - 1)) : Optional.NONE)),
];
