import { MAX_TEXT_DEPTH } from '../codec/json-codec.js';
import { numberFrom, setOwn, type Json, type JsonObject } from '../meta/json.js';
import { overloadsOf } from './library/index.js';
import { Meter } from './runtime/cost.js';
import { CelError } from './runtime/errors.js';
import { dispatch } from './runtime/overloads.js';
import {
  CelList,
  CelMap,
  CelStruct,
  Duration,
  Optional,
  textLength,
  Timestamp,
  typeName,
  Uint,
  type CelValue,
} from './runtime/values.js';

/** That of the largest request body. Shared parts can make a cheap value stand for a huge one. */
const MAX_BYTES = 3 * 2 ** 20;

/**
 * The JSON that a value stands for. Throws a `CelError` if there is none, or it is too large. With `structType`, the
 * outermost struct must be of that type, and each one inside it must be named after its path from there.
 */
export function fromCel(root: CelValue, structType?: string): Json {
  let bytes = 0;

  function count(text: CelValue): void {
    bytes += 2 + textLength(text);
    if (bytes > MAX_BYTES) throw new CelError(`the result is larger than ${MAX_BYTES} bytes`);
  }

  function convert(value: CelValue, expected: string | undefined, depth: number): Json {
    count(value);
    if (depth > MAX_TEXT_DEPTH) throw new CelError(`the result is nested more than ${MAX_TEXT_DEPTH} levels deep`);
    if (value instanceof CelList) return value.toArray().map((item) => convert(item, expected, depth + 1));
    if (value instanceof Optional && value.value !== undefined) return convert(value.value, expected, depth + 1);
    if (!(value instanceof CelMap)) return scalar(value);
    const isStruct = value instanceof CelStruct;
    if (isStruct && expected && value.type !== expected) {
      throw new CelError(
        `type mismatch: unexpected type name "${value.type}", expected "${expected}", which matches field name path from root Object type`,
      );
    }
    const object: JsonObject = {};
    for (const key of value.keys()) {
      if (typeof key !== 'string') throw new CelError(`a map key must be a string, not ${typeName(key)}`);
      count(key);
      setOwn(object, key, convert(value.at(key), isStruct && expected ? `${expected}.${key}` : expected, depth + 1));
    }
    return object;
  }

  return convert(root, structType, 0);
}

function scalar(value: CelValue): Json {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (typeof value === 'bigint') return numberFrom(String(value));
  if (value instanceof Uint) return numberFrom(String(value.value));
  if (value instanceof Buffer) return value.toString('base64');
  if (value instanceof Timestamp || value instanceof Duration) {
    return dispatch(overloadsOf('string', false, 1) ?? [], [value], new Meter()) as string;
  }
  throw new CelError(`this ${typeName(value)} cannot be written as JSON`);
}
