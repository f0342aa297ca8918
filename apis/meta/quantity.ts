import { show } from './field-errors.js';

/** The family of suffixes that a quantity was written with, and prints with. */
type Format = 'binary' | 'decimal' | 'exponent';

const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/;
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
/** Each is a thousand times the one before. */
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];

const NANO_DIGITS = 9;
const ONE = 10n ** BigInt(NANO_DIGITS);
const MAX_BINARY = (2n ** 63n - 1n) * ONE;
/** Kubernetes has no such limit, and stalls on arithmetic with huge exponents. */
const MAX_DIGITS = 1000;

/** A Kubernetes resource quantity, such as `500m` or `1.5Gi`. Immutable, and exact to nine decimal places. */
export class Quantity {
  static readonly ZERO = new Quantity(0n, 'decimal');

  readonly #nanos: bigint;
  readonly #format: Format;

  private constructor(nanos: bigint, format: Format) {
    this.#nanos = nanos;
    this.#format = format;
  }

  /** As in Kubernetes, finer digits round away from zero, and a binary quantity is capped at the largest int64. */
  static parse(text: string): Quantity {
    const match = text === '' ? null : SYNTAX.exec(text);
    if (!match) {
      throw new Error(`invalid quantity ${show(text)}: expected a number and perhaps a suffix, such as 500m or 1.5Gi`);
    }
    const [, sign, whole = '', fraction = '', binary, exponent, decimal = ''] = match;
    const digits = (whole + fraction).replace(/^0+/, '');
    const power = exponent ? Number(exponent) + NANO_DIGITS : 3 * DECIMAL_SUFFIXES.indexOf(decimal);
    const shift = power - fraction.length;
    if (digits !== '' && digits.length + Math.max(shift, 0) > MAX_DIGITS) {
      throw new Error(`invalid quantity ${show(text)}: out of range`);
    }

    let nanos = shiftRoundingUp(BigInt(digits) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary ?? '')), shift);
    if (binary && nanos > MAX_BINARY) nanos = MAX_BINARY;
    const format = exponent ? 'exponent' : binary && nanos >= ONE ? 'binary' : 'decimal';
    return new Quantity(sign === '-' ? -nanos : nanos, format);
  }

  add(other: Quantity): Quantity {
    return new Quantity(this.#nanos + other.#nanos, this.#nanos === 0n ? other.#format : this.#format);
  }

  subtract(other: Quantity): Quantity {
    return this.add(new Quantity(-other.#nanos, other.#format));
  }

  compare(other: Quantity): -1 | 0 | 1 {
    return this.#nanos < other.#nanos ? -1 : this.#nanos > other.#nanos ? 1 : 0;
  }

  sign(): -1 | 0 | 1 {
    return this.compare(Quantity.ZERO);
  }

  /** Whether it is a whole number that fits an int64. */
  isInteger(): boolean {
    return BigInt.asIntN(64, this.#nanos / ONE) * ONE === this.#nanos;
  }

  /** Rounds away from zero. */
  toBigInt(): bigint {
    const sign = BigInt(this.sign());
    return sign * shiftRoundingUp(sign * this.#nanos, -NANO_DIGITS);
  }

  toNumber(): number {
    return Number(`${this.#nanos}e-${NANO_DIGITS}`);
  }

  /** The canonical form: a whole number with the largest suffix of its family that loses nothing. */
  toString(): string {
    const nanos = this.#nanos;
    if (nanos === 0n) return '0';
    if (this.#format === 'binary' && nanos % ONE === 0n && BigInt(this.sign()) * nanos >= 1024n * ONE) {
      const [mantissa, steps] = factorOut(nanos / ONE, 1024n, BINARY_SUFFIXES.length - 1);
      return `${mantissa}${BINARY_SUFFIXES[steps]}`;
    }
    const [mantissa, steps] = factorOut(nanos, 1000n, Infinity);
    const exponent = 3 * steps - NANO_DIGITS;
    const suffix = this.#format === 'exponent' && exponent !== 0 ? undefined : DECIMAL_SUFFIXES[steps];
    return `${mantissa}${suffix ?? `e${exponent}`}`;
  }
}

/** A magnitude times ten to the power of `shift`. */
function shiftRoundingUp(magnitude: bigint, shift: number): bigint {
  if (magnitude === 0n) return 0n;
  if (shift >= 0) return magnitude * 10n ** BigInt(shift);
  if (-shift > String(magnitude).length) return 1n;
  const divisor = 10n ** BigInt(-shift);
  return (magnitude + divisor - 1n) / divisor;
}

function factorOut(value: bigint, factor: bigint, maxSteps: number): [mantissa: bigint, steps: number] {
  let mantissa = value;
  let steps = 0;
  for (; steps < maxSteps && mantissa % factor === 0n; steps++) mantissa /= factor;
  return [mantissa, steps];
}
