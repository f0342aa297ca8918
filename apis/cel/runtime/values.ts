import { SECOND } from '../../meta/duration.js';
import type { Meter } from './cost.js';
import { CelError } from './errors.js';

/** An `int` is a bigint, a `double` is a number and `bytes` are a Buffer. */
export type CelValue = null | boolean | bigint | number | string | Buffer | Uint | CelList | CelMap | CelObject;

export class Uint {
  readonly value: bigint;

  constructor(value: bigint) {
    if (BigInt.asUintN(64, value) !== value) throw new CelError('unsigned integer overflow');
    this.value = value;
  }
}

export function checkedInt(value: bigint): bigint {
  if (BigInt.asIntN(64, value) !== value) throw new CelError('integer overflow');
  return value;
}

/** The value of any of the three kinds of number. */
export function numberOf(value: CelValue): bigint | number | undefined {
  if (typeof value === 'bigint' || typeof value === 'number') return value;
  return value instanceof Uint ? value.value : undefined;
}

/** The key by which the items of a list of type `set` or `map` are matched, whatever their order. */
export type ItemKey = (item: CelValue, meter: Meter) => string;

export class CelList {
  readonly size: number;
  /** The item at an index that is in range. */
  readonly at: (index: number) => CelValue;
  /** Present on the lists that a schema declares to be sets or maps. */
  readonly itemKey: ItemKey | undefined;

  constructor(size: number, at: (index: number) => CelValue, itemKey?: ItemKey) {
    this.size = size;
    this.at = at;
    this.itemKey = itemKey;
  }

  static of(items: readonly CelValue[], itemKey?: ItemKey): CelList {
    return new CelList(items.length, (index) => items[index] as CelValue, itemKey);
  }

  toArray(): CelValue[] {
    const items: CelValue[] = [];
    for (let index = 0; index < this.size; index++) items.push(this.at(index));
    return items;
  }
}

export abstract class CelMap {
  abstract keys(): readonly CelValue[];
  abstract get(key: CelValue): CelValue | undefined;

  /** The value under one of `keys()`. */
  at(key: CelValue): CelValue {
    return this.get(key) as CelValue;
  }
}

/** A map that an expression has built. Numbers that are equal are one key, whatever their types. */
export class BuiltMap extends CelMap {
  readonly #keys: CelValue[] = [];
  readonly #values = new Map<CelValue, CelValue>();

  keys(): readonly CelValue[] {
    return this.#keys;
  }

  get(key: CelValue): CelValue | undefined {
    return this.#values.get(slotOf(key));
  }

  set(key: CelValue, value: CelValue): void {
    if (typeof key === 'object' && !(key instanceof Uint)) throw new CelError(`unsupported key type: ${typeName(key)}`);
    const slot = slotOf(key);
    if (!this.#values.has(slot)) this.#keys.push(key);
    this.#values.set(slot, value);
  }
}

/** A value of one of the types that describe a mutation, such as `Object.spec` or `JSONPatch`. */
export class CelStruct extends BuiltMap {
  readonly type: string;

  constructor(type: string) {
    super();
    this.type = type;
  }
}

function slotOf(key: CelValue): CelValue {
  if (key instanceof Uint) return key.value;
  return typeof key === 'number' && Number.isInteger(key) ? BigInt(key) : key;
}

/** An opaque value, such as a timestamp or a URL, which expressions can inspect only through functions. */
export abstract class CelObject {
  abstract readonly type: string;
  /** If a type has one, its values are equal when their fingerprints are. */
  declare readonly fingerprint?: string | bigint;
  /** The members that an expression can select, such as `authorizer.requestResource`. */
  declare readonly fields?: ReadonlyMap<CelValue, CelValue>;

  /** For a type without a fingerprint. */
  equals(other: this): boolean {
    return this === other;
  }
}

/** An opaque value that wraps one JavaScript value. */
export abstract class CelWrapper<T> extends CelObject {
  readonly value: T;

  constructor(value: T) {
    super();
    this.value = value;
  }
}

/** Wraps the name of a type. */
export class CelType extends CelWrapper<string> {
  readonly type = 'type';
  override readonly fingerprint = this.value;
}

export class Optional extends CelWrapper<CelValue | undefined> {
  static readonly NONE = new Optional(undefined);
  readonly type = 'optional_type';
}

export class Duration extends CelObject {
  readonly type = 'google.protobuf.Duration';
  readonly nanoseconds: bigint;
  override readonly fingerprint: bigint;

  constructor(nanoseconds: bigint) {
    super();
    this.nanoseconds = this.fingerprint = checkedInt(nanoseconds);
  }
}

export const START_OF_YEAR_1 = -62_135_596_800n * SECOND;
const START_OF_YEAR_10000 = 253_402_300_800n * SECOND;

export class Timestamp extends CelObject {
  readonly type = 'google.protobuf.Timestamp';
  /** Since the Unix epoch. */
  readonly nanoseconds: bigint;
  override readonly fingerprint: bigint;
  /** The offset from UTC that it was written with, and is printed with. */
  readonly offsetMinutes: number;

  constructor(nanoseconds: bigint, offsetMinutes = 0) {
    super();
    if (nanoseconds < START_OF_YEAR_1 || nanoseconds >= START_OF_YEAR_10000) throw new CelError('timestamp overflow');
    this.nanoseconds = this.fingerprint = nanoseconds;
    this.offsetMinutes = offsetMinutes;
  }
}

export function typeName(value: CelValue): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'number') return 'double';
  if (value === null) return 'null_type';
  if (value instanceof CelList) return 'list';
  if (value instanceof CelObject || value instanceof CelStruct) return value.type;
  if (value instanceof CelMap) return 'map';
  return value instanceof Uint ? 'uint' : 'bytes';
}

/** The length of a string in UTF-16 units, or of bytes, for computing costs. Zero for anything else. */
export function textLength(value: CelValue): number {
  if (typeof value === 'string') return value.length;
  return typeof value === 'object' && value instanceof Uint8Array ? value.length : 0;
}
