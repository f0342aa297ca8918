import { compare, equals, includes } from '../runtime/comparison.js';
import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { dispatch, func, type Overload } from '../runtime/overloads.js';
import { CelList, checkedInt, Duration, Timestamp, Uint, type CelValue } from '../runtime/values.js';

const MIN_INT = -(2n ** 63n);

function divide(a: bigint, b: bigint): bigint {
  if (b === 0n) throw new CelError('division by zero');
  return a / b;
}

function remainder(a: bigint, b: bigint): bigint {
  if (b === 0n) throw new CelError('modulus by zero');
  if (a === MIN_INT && b === -1n) throw new CelError('integer overflow');
  return a % b;
}

function integers(symbol: string, operate: (a: bigint, b: bigint) => bigint): Overload[] {
  return [
    func(symbol, ['int', 'int'], (a, b) => checkedInt(operate(a, b))),
    func(symbol, ['uint', 'uint'], (a, b) => new Uint(operate(a.value, b.value))),
  ];
}

function relation(symbol: string, holds: (order: number) => boolean): Overload {
  return func(symbol, ['any', 'any'], (a, b, meter) => {
    const order = compare(a, b, meter);
    if (Number.isNaN(order)) throw new CelError('NaN values cannot be ordered');
    return holds(order);
  });
}

export function add(a: CelValue, b: CelValue, meter: Meter): CelValue {
  return dispatch(ADDITION, [a, b], meter);
}

/** If `a` has the list type `set` or `map`, an item of `b` replaces the item of `a` that has the same key. */
function concatenate(a: CelList, b: CelList, meter: Meter): CelList {
  meter.charge((a.size + b.size) * PRICE.item);
  const items = a.toArray().concat(b.toArray());
  const { itemKey } = a;
  if (!itemKey) return CelList.of(items);
  return CelList.of([...new Map(items.map((item) => [itemKey(item, meter), item])).values()], itemKey);
}

function shifted({ nanoseconds, offsetMinutes }: Timestamp, by: bigint): Timestamp {
  return new Timestamp(nanoseconds + by, offsetMinutes);
}

const ADDITION: Overload[] = [
  ...integers('+', (a, b) => a + b),
  func('+', ['double', 'double'], (a, b) => a + b),
  func('+', ['string', 'string'], (a, b, meter) => {
    meter.charge((a.length + b.length) * (PRICE.character - PRICE.scannedCharacter));
    return a + b;
  }),
  func('+', ['bytes', 'bytes'], (a, b, meter) => {
    meter.charge((a.length + b.length) * (PRICE.character - PRICE.scannedCharacter));
    return Buffer.concat([a, b]);
  }),
  func('+', ['list', 'list'], concatenate),
  func('+', [Duration, Duration], (a, b) => new Duration(a.nanoseconds + b.nanoseconds)),
  func('+', [Timestamp, Duration], (time, by) => shifted(time, by.nanoseconds)),
  func('+', [Duration, Timestamp], (by, time) => shifted(time, by.nanoseconds)),
];

export const OPERATORS: Overload[] = [
  func('!', ['bool'], (value) => !value),
  func('==', ['any', 'any'], equals),
  func('!=', ['any', 'any'], (a, b, meter) => !equals(a, b, meter)),
  relation('<', (order) => order < 0),
  relation('<=', (order) => order <= 0),
  relation('>', (order) => order > 0),
  relation('>=', (order) => order >= 0),
  func('in', ['any', 'list'], (value, list, meter) => includes(list, value, meter)),
  func('in', ['any', 'map'], (key, map) => map.get(key) !== undefined),
  ...ADDITION,
  ...integers('-', (a, b) => a - b),
  ...integers('*', (a, b) => a * b),
  ...integers('/', divide),
  ...integers('%', remainder),
  func('-', ['double', 'double'], (a, b) => a - b),
  func('*', ['double', 'double'], (a, b) => a * b),
  func('/', ['double', 'double'], (a, b) => a / b),
  func('-', [Duration, Duration], (a, b) => new Duration(a.nanoseconds - b.nanoseconds)),
  func('-', [Timestamp, Timestamp], (a, b) => new Duration(a.nanoseconds - b.nanoseconds)),
  func('-', [Timestamp, Duration], (time, by) => shifted(time, -by.nanoseconds)),
  func('-', ['int'], (value) => checkedInt(-value)),
  func('-', ['double'], (value) => -value),
];
