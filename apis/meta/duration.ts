import { show } from './field-errors.js';

const MICROSECOND = 1000n;
export const MILLISECOND = 1000n * MICROSECOND;
export const SECOND = 1000n * MILLISECOND;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;

const UNITS = new Map([
  ['ns', 1n],
  ['us', MICROSECOND],
  ['\u00b5s', MICROSECOND],
  ['\u03bcs', MICROSECOND],
  ['ms', MILLISECOND],
  ['s', SECOND],
  ['m', MINUTE],
  ['h', HOUR],
]);
const TERM = /(?=.)(\d*)(?:\.(\d*))?([^\d.]*)/gs;
const INT64_DIGITS = 19;

/** Nanoseconds, from Go's syntax: `300ms`, `-1.5h`, `2h45m`. */
export function parseDuration(text: string): bigint {
  const invalid = (why: string): Error => new Error(`invalid duration ${show(text)}: ${why}`);
  const terms = text.replace(/^[+-]/, '');
  if (terms === '0') return 0n;
  if (terms === '') throw invalid('expected a number and a unit, such as 30s');

  const sign = text.startsWith('-') ? -1n : 1n;
  let total = 0n;
  for (const [, whole = '', fraction = '', suffix = ''] of terms.matchAll(TERM)) {
    if (whole === '' && fraction === '') throw invalid('expected a number and a unit, such as 30s');
    const unit = UNITS.get(suffix);
    if (!unit) throw invalid(`${suffix ? 'unknown' : 'missing'} unit; use ns, us, ms, s, m or h`);
    const digits = whole.replace(/^0+/, '');
    if (digits.length > INT64_DIGITS) throw invalid('out of range');
    total += sign * (BigInt(digits) * unit + fractionOf(unit, fraction));
    if (BigInt.asIntN(64, total) !== total) throw invalid('out of range');
  }
  return total;
}

/** Computed in doubles, so that it rounds as Go's `ParseDuration` does. */
function fractionOf(unit: bigint, fraction: string): bigint {
  const digits = fraction.slice(0, INT64_DIGITS);
  return BigInt(Math.trunc(Number(digits) * (Number(unit) / Number(`1e${digits.length}`))));
}

/** As Go prints it: `1.5ms`, `5m0s`, `1h0m0s`. */
export function formatDuration(ns: bigint): string {
  if (ns < 0n) return `-${formatDuration(-ns)}`;
  if (ns === 0n) return '0s';
  if (ns < MICROSECOND) return `${ns}ns`;
  if (ns < MILLISECOND) return `${decimal(ns, MICROSECOND)}\u00b5s`;
  if (ns < SECOND) return `${decimal(ns, MILLISECOND)}ms`;
  const hours = ns >= HOUR ? `${ns / HOUR}h` : '';
  const minutes = ns >= MINUTE ? `${(ns % HOUR) / MINUTE}m` : '';
  return `${hours}${minutes}${decimal(ns % MINUTE, SECOND)}s`;
}

function decimal(ns: bigint, unit: bigint): string {
  // Adding the unit keeps the fraction's leading zeros.
  const fraction = String((ns % unit) + unit)
    .slice(1)
    .replace(/0+$/, '');
  return fraction ? `${ns / unit}.${fraction}` : String(ns / unit);
}

export function toMilliseconds(ns: bigint): number {
  return Number(ns) / Number(MILLISECOND);
}

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
type AgeUnit = keyof typeof SECONDS;

const AGE_FORMS: { below: number; unit: AgeUnit; rest?: AgeUnit }[] = [
  { below: 2 * SECONDS.m, unit: 's' },
  { below: 10 * SECONDS.m, unit: 'm', rest: 's' },
  { below: 3 * SECONDS.h, unit: 'm' },
  { below: 8 * SECONDS.h, unit: 'h', rest: 'm' },
  { below: 2 * SECONDS.d, unit: 'h' },
  { below: 8 * SECONDS.d, unit: 'd', rest: 'h' },
  { below: 2 * SECONDS.y, unit: 'd' },
  { below: 8 * SECONDS.y, unit: 'y', rest: 'd' },
  { below: Infinity, unit: 'y' },
];

/** As in kubectl's AGE column: `90s`, `5m30s`, `3d4h`. Under two seconds in the future is clock skew, and is `0s`. */
export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.trunc(ms / 1000));
  const form = AGE_FORMS.find(({ below }) => seconds < below);
  if (!form || ms <= -2000) return '<invalid>';
  const { unit, rest } = form;
  const remainder = rest ? Math.floor((seconds % SECONDS[unit]) / SECONDS[rest]) : 0;
  return `${Math.floor(seconds / SECONDS[unit])}${unit}${remainder ? `${remainder}${rest}` : ''}`;
}
