import { formatDouble, isBase64 } from './go-formats.js';
import { MAX_NUMBER_LENGTH } from './json-codec.js';

/** A scalar as Kubernetes' reader holds it: an integer is a `bigint`, and a `number` is a float. */
export type Scalar = null | boolean | bigint | number | string;

function spellings(value: Scalar, words: string): [string, Scalar][] {
  return words.split(' ').map((word) => [word, value]);
}

const WORDS = new Map([
  ...spellings(null, ' ~ null Null NULL'),
  ...spellings(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...spellings(false, 'n N no No NO false False FALSE off Off OFF'),
  ...spellings(Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...spellings(-Infinity, '-.inf -.Inf -.INF'),
  ...spellings(NaN, '.nan .NaN .NAN'),
]);

const NUMBER_START = /^(?:[-+\d]|\.\d+(?:_\d+)*(?:e[-+]?\d+(?:_\d+)*)?$)/i;
const INTEGER = /^([-+]?)(?:(0x[\da-f]+|0b[01]+|0o[0-7]+|[1-9]\d*|0)|0([0-7]+))$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const CORE_TAG = /^(?:!!(\w+)|!<tag:yaml\.org,2002:(\w+)>)$/;

/**
 * What unquoted text means to Kubernetes: YAML 1.1 without dates and base 60, and with Go's number syntax.
 * What looks like a number but is out of range, such as the commit `1e99999`, is text.
 */
export function resolvePlain(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (text.length > MAX_NUMBER_LENGTH || !NUMBER_START.test(text)) return text;
  const digits = text.replaceAll('_', '');
  return integerOf(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

function integerOf(digits: string): bigint | undefined {
  const match = INTEGER.exec(digits);
  if (!match) return undefined;
  const [, sign, literal, octal] = match;
  const value = BigInt(literal ?? `0o${octal}`) * (sign === '-' ? -1n : 1n);
  return (sign ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value)) === value ? value : undefined;
}

/** The name in a standard tag: `int` for `!!int`. */
export function coreTagName(tag: string): string | undefined {
  const match = CORE_TAG.exec(tag);
  return match?.[1] ?? match?.[2];
}

/** The value under an explicit tag, or `undefined` if the text does not fit it. An unknown tag gives text. */
export function resolveTagged(text: string, tag: string): Scalar | undefined {
  const value = resolvePlain(text);
  switch (coreTagName(tag)) {
    case 'null':
      return value === null ? value : undefined;
    case 'bool':
      return typeof value === 'boolean' ? value : undefined;
    case 'int':
      return typeof value === 'bigint' ? value : undefined;
    case 'float':
      return typeof value === 'bigint' || typeof value === 'number' ? Number(value) : undefined;
    case 'binary':
      return isBase64(text.replace(/[\r\n]/g, '')) ? Buffer.from(text, 'base64').toString() : undefined;
    default:
      return text;
  }
}

/** The JSON key that a scalar becomes. Kubernetes prints a float as Go's shortest 32-bit form. */
export function toJsonKey(scalar: NonNullable<Scalar>): string {
  if (typeof scalar !== 'number') return String(scalar);
  const float = Math.fround(scalar);
  if (!Number.isFinite(float)) return Number.isNaN(float) ? '.nan' : float > 0 ? '.inf' : '-.inf';
  let precision = 1;
  while (Math.fround(Number(float.toPrecision(precision))) !== float) precision++;
  return formatDouble(Number(float.toPrecision(precision)));
}
