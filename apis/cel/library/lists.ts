import { compare, equals, includes } from '../runtime/comparison.js';
import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError, noSuchOverload } from '../runtime/errors.js';
import { func, method, type Overload } from '../runtime/overloads.js';
import { CelList, Duration, numberOf, typeName, type CelValue } from '../runtime/values.js';
import { add } from './operators.js';

function itemsOf(list: CelList, meter: Meter): CelValue[] {
  meter.charge(list.size * PRICE.item);
  return list.toArray();
}

function isSorted(list: CelList, meter: Meter): boolean {
  for (let index = 1; index < list.size; index++) {
    if (compare(list.at(index - 1), list.at(index), meter) > 0) return false;
  }
  return true;
}

function sum(list: CelList, meter: Meter): CelValue {
  if (list.size === 0) return 0n;
  let total = list.at(0);
  if (numberOf(total) === undefined && !(total instanceof Duration)) throw noSuchOverload();
  for (let index = 1; index < list.size; index++) total = add(total, list.at(index), meter);
  return total;
}

function extreme(name: string, direction: number): Overload {
  return method(name, ['list'], (list, meter) => {
    if (list.size === 0) throw new CelError(`${name} called on empty list`);
    return itemsOf(list, meter).reduce((best, item) => (compare(item, best, meter) === direction ? item : best));
  });
}

function indexOf(list: CelList, value: CelValue, direction: 1 | -1, meter: Meter): bigint {
  for (let index = direction > 0 ? 0 : list.size - 1; index >= 0 && index < list.size; index += direction) {
    if (equals(list.at(index), value, meter)) return BigInt(index);
  }
  return -1n;
}

function slice(list: CelList, start: bigint, end: bigint, meter: Meter): CelList {
  const sliceError = (why: string): CelError => new CelError(`cannot slice(${start}, ${end}), ${why}`);
  if (start < 0n || end < 0n) throw sliceError('negative indexes not supported');
  if (start > end) throw sliceError('start index must be less than or equal to end index');
  if (end > list.size) throw sliceError(`list is length ${list.size}`);
  return CelList.of(itemsOf(new CelList(Number(end - start), (index) => list.at(Number(start) + index)), meter));
}

function flatten(list: CelList, levels: bigint, meter: Meter): CelList {
  if (levels < 0n) throw new CelError('level must be non-negative');
  const flat: CelValue[] = [];
  const collect = (from: CelList, depth: number): void => {
    for (const item of itemsOf(from, meter)) {
      if (depth > 0 && item instanceof CelList) collect(item, depth - 1);
      else flat.push(item);
    }
  };
  collect(list, Number(levels));
  return CelList.of(flat);
}

function distinct(list: CelList, meter: Meter): CelList {
  const unique: CelValue[] = [];
  for (const item of itemsOf(list, meter)) if (!includes(CelList.of(unique), item, meter)) unique.push(item);
  return CelList.of(unique);
}

export function sortByKeys(pairs: [key: CelValue, item: CelValue][], meter: Meter): CelList {
  if (new Set(pairs.map(([key]) => typeName(key))).size > 1)
    throw new CelError('list elements must have the same type');
  // Comparing the first key with itself throws if its type has no order, even in a list of one item.
  if (pairs[0]) compare(pairs[0][0], pairs[0][0], meter);
  return CelList.of(pairs.sort(([a], [b]) => compare(a, b, meter)).map(([, item]) => item));
}

function sort(list: CelList, meter: Meter): CelList {
  const pairs = itemsOf(list, meter).map((item): [CelValue, CelValue] => [item, item]);
  return sortByKeys(pairs, meter);
}

function range(size: bigint, meter: Meter): CelList {
  const count = Math.max(0, Number(size));
  meter.charge(count);
  return new CelList(count, BigInt);
}

function containsAll(list: CelList, wanted: CelList, meter: Meter): boolean {
  return itemsOf(wanted, meter).every((item) => includes(list, item, meter));
}

/** Kubernetes' own list functions, the extended ones, and sets. */
export const LISTS: Overload[] = [
  ...[func, method].flatMap((declare) => [
    declare('size', ['list'], (list) => BigInt(list.size)),
    declare('size', ['map'], (map) => BigInt(map.keys().length)),
  ]),
  method('isSorted', ['list'], isSorted),
  method('sum', ['list'], sum),
  extreme('min', -1),
  extreme('max', 1),
  method('indexOf', ['list', 'any'], (list, value, meter) => indexOf(list, value, 1, meter)),
  method('lastIndexOf', ['list', 'any'], (list, value, meter) => indexOf(list, value, -1, meter)),
  method('slice', ['list', 'int', 'int'], slice),
  method('flatten', ['list'], (list, meter) => flatten(list, 1n, meter)),
  method('flatten', ['list', 'int'], flatten),
  method('distinct', ['list'], distinct),
  method('reverse', ['list'], (list, meter) => CelList.of(itemsOf(list, meter).reverse())),
  method('sort', ['list'], sort),
  func('lists.range', ['int'], range),
  func('sets.contains', ['list', 'list'], containsAll),
  func('sets.equivalent', ['list', 'list'], (a, b, meter) => containsAll(a, b, meter) && containsAll(b, a, meter)),
  func('sets.intersects', ['list', 'list'], (a, b, meter) => itemsOf(a, meter).some((x) => includes(b, x, meter))),
];
