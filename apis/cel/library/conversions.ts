import { isUtf8 } from 'node:buffer';
import { formatDouble } from '../../codec/go-formats.js';
import { PRICE } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { func, type Overload } from '../runtime/overloads.js';
import { CelType, checkedInt, typeName, Uint } from '../runtime/values.js';

const INTEGER = /^([+-]?)0*?([1-9]\d{0,19}|0)$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const INFINITY = /^([+-]?)inf(?:inity)?$/i;
const TRUE = ['1', 't', 'T', 'true', 'True', 'TRUE'];
const FALSE = ['0', 'f', 'F', 'false', 'False', 'FALSE'];

export function notConvertible(type: string): CelError {
  return new CelError(`type conversion error from 'string' to '${type}'`);
}

function parseInteger(text: string, type: 'int' | 'uint'): bigint {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined || (sign && type === 'uint')) throw notConvertible(type);
  const value = sign === '-' ? -BigInt(digits) : BigInt(digits);
  if ((type === 'int' ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value)) !== value) throw notConvertible(type);
  return value;
}

function parseDouble(text: string): number {
  if (DECIMAL.test(text) && Number.isFinite(Number(text))) return Number(text);
  if (INFINITY.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return NaN;
  throw notConvertible('double');
}

function parseBool(text: string): boolean {
  if (!TRUE.includes(text) && !FALSE.includes(text)) throw notConvertible('bool');
  return TRUE.includes(text);
}

function doubleToInt(value: number): bigint {
  if (!(Math.abs(value) < 2 ** 63)) throw new CelError('integer overflow');
  return BigInt(Math.trunc(value));
}

function doubleToUint(value: number): Uint {
  if (!(value >= 0 && value < 2 ** 64)) throw new CelError('unsigned integer overflow');
  return new Uint(BigInt(Math.trunc(value)));
}

export const CONVERSIONS: Overload[] = [
  func('dyn', ['any'], (value) => value),
  func('type', ['any'], (value) => new CelType(typeName(value))),
  ...(['bool', 'int', 'uint', 'double', 'string', 'bytes'] as const).map((type) => func(type, [type], (same) => same)),
  func('bool', ['string'], parseBool),
  func('int', ['uint'], ({ value }) => checkedInt(value)),
  func('int', ['double'], doubleToInt),
  func('int', ['string'], (text) => parseInteger(text, 'int')),
  func('uint', ['int'], (value) => new Uint(value)),
  func('uint', ['double'], doubleToUint),
  func('uint', ['string'], (text) => new Uint(parseInteger(text, 'uint'))),
  func('double', ['int'], (value) => Number(value)),
  func('double', ['uint'], ({ value }) => Number(value)),
  func('double', ['string'], parseDouble),
  func('string', ['bool'], (value) => String(value)),
  func('string', ['int'], (value) => String(value)),
  func('string', ['uint'], ({ value }) => String(value)),
  func('string', ['double'], formatDouble),
  func('string', ['bytes'], (bytes, meter) => {
    meter.charge(bytes.length * PRICE.character);
    if (!isUtf8(bytes)) throw new CelError('invalid UTF-8 in bytes, cannot convert to string');
    return bytes.toString();
  }),
  func('bytes', ['string'], (text, meter) => {
    meter.charge(text.length * PRICE.character);
    return Buffer.from(text);
  }),
];
