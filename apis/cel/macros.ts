import { sortByKeys } from './library/lists.js';
import { PRICE } from './runtime/cost.js';
import { CelError, noSuchOverload } from './runtime/errors.js';
import { asBool, contentOf, decide, type Frame, type Step } from './runtime/steps.js';
import { BuiltMap, CelList, CelMap, Optional, textLength, type CelValue } from './runtime/values.js';

/** The call `target.macro(variables..., filter?, body)`, compiled. */
interface MacroCall {
  target: Step;
  /** Where its first variable lives in the frame's locals. */
  slot: number;
  variables: number;
  filter: Step | undefined;
  body: Step;
}

export interface Macro {
  variables: number;
  run(call: MacroCall, frame: Frame): CelValue;
}

interface Loop {
  size: number;
  /** Binds the variables for one iteration, and returns the value of the first. */
  enter: (index: number) => CelValue;
}

/** One variable ranges over a list's items or a map's keys; two over indexes and items, or keys and values. */
function loopOf({ target, slot, variables }: MacroCall, frame: Frame): Loop {
  const range = target(frame);
  const iterate = (size: number, first: Loop['enter'], second: Loop['enter']): Loop => ({
    size,
    enter: (index) => {
      frame.meter.charge(1);
      if (variables === 2) frame.locals[slot + 1] = second(index);
      return (frame.locals[slot] = first(index));
    },
  });
  if (range instanceof CelList) return iterate(range.size, variables === 2 ? BigInt : range.at, range.at);
  if (!(range instanceof CelMap)) throw noSuchOverload();
  const keys = CelList.of(range.keys());
  // A lookup hashes the whole key, so a long key costs more.
  const keyAt = (index: number): CelValue => {
    frame.meter.charge(textLength(keys.at(index)) * PRICE.scannedCharacter);
    return keys.at(index);
  };
  return iterate(keys.size, keyAt, (index) => range.at(keyAt(index)));
}

function forEach(call: MacroCall, frame: Frame, visit: (result: CelValue, first: CelValue) => void): void {
  const { size, enter } = loopOf(call, frame);
  for (let index = 0; index < size; index++) {
    const first = enter(index);
    if (!call.filter || asBool(call.filter(frame))) visit(call.body(frame), first);
  }
}

function quantifier(decisive: boolean): Macro['run'] {
  return (call, frame) => {
    const { size, enter } = loopOf(call, frame);
    const term = (index: number): CelValue => {
      enter(index);
      return call.body(frame);
    };
    return decide(decisive, size, term, frame.meter);
  };
}

function filter(call: MacroCall, frame: Frame): CelList {
  const kept: CelValue[] = [];
  forEach(call, frame, (keep, item) => asBool(keep) && kept.push(item));
  return CelList.of(kept);
}

function existsOne(call: MacroCall, frame: Frame): boolean {
  return filter(call, frame).size === 1;
}

function transformList(call: MacroCall, frame: Frame): CelList {
  const results: CelValue[] = [];
  forEach(call, frame, (result) => results.push(result));
  return CelList.of(results);
}

function transformMap(call: MacroCall, frame: Frame): CelMap {
  const map = new BuiltMap();
  forEach(call, frame, (value, key) => map.set(key, value));
  return map;
}

function transformMapEntry(call: MacroCall, frame: Frame): CelMap {
  const map = new BuiltMap();
  forEach(call, frame, (entries) => {
    if (!(entries instanceof CelMap)) throw noSuchOverload();
    for (const key of entries.keys()) {
      frame.meter.charge(1 + textLength(key) * PRICE.scannedCharacter);
      if (map.get(key) !== undefined) throw new CelError('insert failed: key already exists');
      map.set(key, entries.at(key));
    }
  });
  return map;
}

function sortBy(call: MacroCall, frame: Frame): CelList {
  const pairs: [CelValue, CelValue][] = [];
  forEach(call, frame, (key, item) => pairs.push([key, item]));
  return sortByKeys(pairs, frame.meter);
}

function optionalMap(wrap: (result: CelValue) => CelValue): Macro['run'] {
  return ({ target, slot, body }, frame) => {
    frame.meter.charge(1);
    const content = contentOf(target(frame));
    if (content === undefined) return Optional.NONE;
    frame.locals[slot] = content;
    return wrap(body(frame));
  };
}

/** By name and number of arguments. */
export const MACROS: ReadonlyMap<string, Macro> = new Map([
  ['all/2', { variables: 1, run: quantifier(false) }],
  ['all/3', { variables: 2, run: quantifier(false) }],
  ['exists/2', { variables: 1, run: quantifier(true) }],
  ['exists/3', { variables: 2, run: quantifier(true) }],
  ['exists_one/2', { variables: 1, run: existsOne }],
  ['exists_one/3', { variables: 2, run: existsOne }],
  ['existsOne/3', { variables: 2, run: existsOne }],
  ['filter/2', { variables: 1, run: filter }],
  ['map/2', { variables: 1, run: transformList }],
  ['map/3', { variables: 1, run: transformList }],
  ['transformList/3', { variables: 2, run: transformList }],
  ['transformList/4', { variables: 2, run: transformList }],
  ['transformMap/3', { variables: 2, run: transformMap }],
  ['transformMap/4', { variables: 2, run: transformMap }],
  ['transformMapEntry/3', { variables: 2, run: transformMapEntry }],
  ['transformMapEntry/4', { variables: 2, run: transformMapEntry }],
  ['sortBy/2', { variables: 1, run: sortBy }],
  ['optMap/2', { variables: 1, run: optionalMap((result) => new Optional(result)) }],
  ['optFlatMap/2', { variables: 1, run: optionalMap((result) => result) }],
]);
