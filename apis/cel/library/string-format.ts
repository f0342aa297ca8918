import { formatDouble } from '../../codec/go-formats.js';
import { compareStrings } from '../runtime/comparison.js';
import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { dispatch, method, type Overload } from '../runtime/overloads.js';
import {
  CelList,
  CelMap,
  CelType,
  Duration,
  numberOf,
  textLength,
  Timestamp,
  typeName,
  type CelValue,
} from '../runtime/values.js';
import { CONVERSIONS } from './conversions.js';
import { quote } from './strings.js';
import { TIME } from './time.js';

const CLAUSE = /%(?:%|(?:\.(\d*))?(.?))/gs;
const DEFAULT_PRECISION = 6;
const MAX_PRECISION = 100;
const CLAUSE_COST = 3;
const RADIXES: Record<string, number> = { b: 2, o: 8, d: 10, x: 16 };
const SUPERSCRIPTS = '⁰¹²³⁴⁵⁶⁷⁸⁹';
const TO_STRING = [...CONVERSIONS, ...TIME].filter(({ key }) => key === 'string/1');

/** `%s`. */
function plain(value: CelValue, meter: Meter): string {
  meter.charge(CLAUSE_COST + textLength(value) * PRICE.character);
  if (value === null) return 'null';
  if (value instanceof CelType) return value.value;
  if (value instanceof CelList) {
    meter.charge(value.size);
    const items = value.toArray().map((item) => nested(item, meter));
    return enclose('[', items, ']', meter);
  }
  if (!(value instanceof CelMap)) return dispatch(TO_STRING, [value], meter) as string;
  const entries = value.keys().map((key) => [nested(key, meter), nested(value.at(key), meter)] as const);
  const sorted = entries.sort(([a], [b]) => compareStrings(a, b)).map((entry) => entry.join(':'));
  return enclose('{', sorted, '}', meter);
}

function enclose(opening: string, parts: string[], closing: string, meter: Meter): string {
  const text = opening + parts.join(', ') + closing;
  meter.charge(text.length * PRICE.scannedCharacter);
  return text;
}

/** Inside a list or a map, a value is written much as its literal would be. */
function nested(value: CelValue, meter: Meter): string {
  const text = plain(value, meter);
  if (typeof value === 'string') return quote(text, meter);
  if (value instanceof Buffer) return `b${quote(text, meter)}`;
  if (value instanceof Timestamp) return `timestamp("${text}")`;
  if (value instanceof Duration) return `duration("${text}")`;
  if (typeof value !== 'number') return text;
  return Number.isFinite(value) ? fixed(value, DEFAULT_PRECISION) : `"${formatDouble(value)}"`;
}

/** Unlike `toFixed`, it rounds an exact half to even and never uses an exponent. */
function fixed(value: number, precision: number): string {
  if (Math.abs(value) >= 1e21) return BigInt(value).toString() + (0).toFixed(precision).slice(1);
  const halves = Math.abs(value) * 2 ** (precision + 1);
  if (halves % 2 !== 1 || precision === MAX_PRECISION) return value.toFixed(precision);
  const truncated = value.toFixed(precision + 1).replace(/\.?5$/, '');
  return /[02468]$/.test(truncated) ? truncated : value.toFixed(precision);
}

/** `%f` and `%e`. Kubernetes prints them in the en-US locale: `1,234.5` and `1.234500×10⁰³`. */
function floating(verb: string, precision: number, value: CelValue): string | undefined {
  const number = value === 'NaN' || value === 'Infinity' || value === '-Infinity' ? Number(value) : value;
  if (typeof number !== 'number') return undefined;
  if (!Number.isFinite(number)) return String(number).replace('Infinity', '∞');
  if (verb === 'f') return fixed(number, precision).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
  const [mantissa, exponent = ''] = number.toExponential(DEFAULT_PRECISION).split('e');
  const digits = [...exponent.slice(1).padStart(2, '0')].map((digit) => SUPERSCRIPTS.charAt(Number(digit)));
  return `${mantissa}×10${exponent.startsWith('-') ? '⁻' : ''}${digits.join('')}`;
}

function integral(verb: string, value: CelValue): string | undefined {
  if (verb === 'X') return integral('x', value)?.toUpperCase();
  if (verb === 'b' && typeof value === 'boolean') return value ? '1' : '0';
  if (verb === 'x' && (typeof value === 'string' || value instanceof Buffer)) return Buffer.from(value).toString('hex');
  const number = numberOf(value);
  return typeof number === 'bigint' ? number.toString(RADIXES[verb]) : undefined;
}

function clause(verb: string, digits: string | undefined, value: CelValue, meter: Meter): string {
  if (verb === 's') return plain(value, meter);
  const precision = Number(digits ?? DEFAULT_PRECISION);
  if (!/[febodxX]/.test(verb) || digits === '' || precision > MAX_PRECISION) {
    throw new CelError(`could not parse formatting clause: unrecognized formatting clause "${verb}"`);
  }
  meter.charge(CLAUSE_COST + textLength(value) * PRICE.item);
  const text = verb === 'f' || verb === 'e' ? floating(verb, precision, value) : integral(verb, value);
  if (text === undefined) throw new CelError(`error during formatting: %${verb} cannot format a ${typeName(value)}`);
  meter.charge(typeof value === 'number' ? text.length : 0);
  return text;
}

function format(template: string, values: CelList, meter: Meter): string {
  meter.charge(template.length * PRICE.item);
  let index = 0;
  return template.replace(CLAUSE, (whole, digits: string | undefined, verb: string) => {
    if (whole === '%%') return '%';
    if (index >= values.size) throw new CelError(`index ${index} out of range`);
    return clause(verb, digits, values.at(index++), meter);
  });
}

export const STRING_FORMAT: Overload[] = [method('format', ['string', 'list'], format)];
