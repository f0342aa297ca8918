import { PRICE, type Meter } from './cost.js';
import { isRecoverable, noSuchOverload } from './errors.js';
import { CelList, CelMap, textLength, Uint, type CelObject, type CelValue } from './values.js';

interface BuiltinTypes {
  any: CelValue;
  bool: boolean;
  int: bigint;
  uint: Uint;
  double: number;
  string: string;
  bytes: Buffer;
  list: CelList;
  map: CelMap;
}

type ParameterType = keyof BuiltinTypes | (abstract new (...args: never[]) => CelObject);
type ValueOf<P> = P extends keyof BuiltinTypes
  ? BuiltinTypes[P]
  : P extends abstract new (...args: never[]) => infer T
    ? T
    : never;
type Arguments<P extends readonly ParameterType[]> = { -readonly [I in keyof P]: ValueOf<P[I]> };
type Body<P extends readonly ParameterType[]> = (...args: [...Arguments<P>, Meter]) => CelValue;
type Guard = (value: CelValue) => boolean;

const GUARDS: Record<keyof BuiltinTypes, Guard> = {
  any: () => true,
  bool: (value) => typeof value === 'boolean',
  int: (value) => typeof value === 'bigint',
  uint: (value) => value instanceof Uint,
  double: (value) => typeof value === 'number',
  string: (value) => typeof value === 'string',
  bytes: (value) => value instanceof Buffer,
  list: (value) => value instanceof CelList,
  map: (value) => value instanceof CelMap,
};

/**
 * One signature of a function. A call costs one unit and a scan of its text arguments; a body that does more charges
 * the meter, which is its last argument.
 */
export interface Overload {
  key: string;
  guards: readonly Guard[];
  body: (...args: (CelValue | Meter)[]) => CelValue;
}

/** Such as `.split/3`: what the compiler knows of a call without types. A method's receiver counts in the arity. */
export function overloadKey(name: string, isMethod: boolean, arity: number): string {
  return `${isMethod ? '.' : ''}${name}/${arity}`;
}

function overload(name: string, isMethod: boolean, parameters: readonly ParameterType[], body: unknown): Overload {
  const guards = parameters.map((type): Guard => (typeof type === 'string' ? GUARDS[type] : (v) => v instanceof type));
  return { key: overloadKey(name, isMethod, guards.length), guards, body: body as Overload['body'] };
}

/** Declares `name(a, b)`. */
export function func<const P extends readonly ParameterType[]>(name: string, parameters: P, body: Body<P>): Overload {
  return overload(name, false, parameters, body);
}

/** Declares `a.name(b)`. */
export function method<const P extends readonly ParameterType[]>(name: string, parameters: P, body: Body<P>): Overload {
  return overload(name, true, parameters, body);
}

export function dispatch(candidates: readonly Overload[], args: readonly CelValue[], meter: Meter): CelValue {
  let characters = 0;
  for (const argument of args) characters += textLength(argument);
  meter.charge(1 + characters * PRICE.scannedCharacter);
  for (const { guards, body } of candidates) {
    if (guards.every((accepts, index) => accepts(args[index] as CelValue))) return body(...args, meter);
  }
  throw noSuchOverload();
}

/** Whether `attempt` ends without a CEL error. A `CostError` is rethrown. */
export function succeeds(attempt: () => unknown, meter: Meter): boolean {
  try {
    attempt();
    return true;
  } catch (error) {
    if (!isRecoverable(error)) throw error;
    meter.charge(PRICE.recovery);
    return false;
  }
}

/** Declares a pair such as `ip(text)` and `isIP(text)`. */
export function parsers(name: string, testName: string, parse: (text: string, meter: Meter) => CelValue): Overload[] {
  return [
    func(name, ['string'], parse),
    func(testName, ['string'], (text, meter) => succeeds(() => parse(text, meter), meter)),
  ];
}

/** Declares `compareTo`, `isLessThan` and `isGreaterThan` for a type. */
export function orderings<T extends CelObject>(
  type: new (...args: never[]) => T,
  compare: (a: T, b: T, meter: Meter) => number,
): Overload[] {
  const declare = (name: string, answer: (order: number) => CelValue): Overload =>
    overload(name, true, [type, type], (a: T, b: T, meter: Meter) => answer(compare(a, b, meter)));
  return [
    declare('compareTo', BigInt),
    declare('isLessThan', (order) => order < 0),
    declare('isGreaterThan', (order) => order > 0),
  ];
}
