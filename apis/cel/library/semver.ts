import { order } from '../runtime/comparison.js';
import { PRICE, type Meter } from '../runtime/cost.js';
import { CelError, quoted } from '../runtime/errors.js';
import { func, method, orderings, parsers, succeeds, type Overload } from '../runtime/overloads.js';
import { CelWrapper } from '../runtime/values.js';

const VERSION = /^(\d+)\.(\d+)\.(\d+)(?:-([\dA-Za-z.-]+))?(?:\+([\dA-Za-z.-]+))?$/;
const NUMBER = /^(?:0|[1-9]\d{0,19})$/;

/** Wraps the major, minor and patch, then the pre-release identifiers. Build metadata is ignored. */
class Semver extends CelWrapper<(bigint | string)[]> {
  readonly type = 'kubernetes.Semver';
  override readonly fingerprint = this.value.join('.');
}

function parse(text: string, meter: Meter): Semver {
  meter.charge(5 + text.length * PRICE.item);
  const invalid = (): CelError => new CelError(`invalid semantic version ${quoted(text)}`);
  const match = VERSION.exec(text);
  if (!match || match[5]?.split('.').includes('')) throw invalid();
  const parts = [...match.slice(1, 4), ...(match[4]?.split('.') ?? [])].map((part) => {
    if (/\D/.test(part)) return part;
    if (!NUMBER.test(part) || BigInt(part) >= 2n ** 64n) throw invalid();
    return BigInt(part);
  });
  return new Semver(parts);
}

/** Drops a leading `v` and leading zeros, and fills in a missing minor or patch. */
function normalized(text: string): string {
  const [, major = '', minor, patch] = /^v?([^.]*)(?:\.([^.]*))?(?:\.(.*))?$/s.exec(text) ?? [];
  return [major, minor ?? '0', patch ?? '0'].map((part) => part.replace(/^0+(?=\d)/, '')).join('.');
}

function parseLeniently(text: string, normalize: boolean, meter: Meter): Semver {
  return parse(normalize ? normalized(text) : text, meter);
}

function compareVersions({ value: a, fingerprint }: Semver, { value: b }: Semver, meter: Meter): number {
  meter.charge(fingerprint.length * PRICE.character);
  for (const [index, x] of a.entries()) {
    const y = b[index];
    if (y === undefined) break;
    if (typeof x !== typeof y) return typeof x === 'bigint' ? -1 : 1;
    if (x !== y) return order(x, y);
  }
  // `1.0.0` is later than `1.0.0-rc`. Between two pre-releases, the one with more identifiers is later.
  return Math.min(a.length, b.length) === 3 ? order(b.length, a.length) : order(a.length, b.length);
}

export const SEMVER: Overload[] = [
  ...parsers('semver', 'isSemver', parse),
  func('semver', ['string', 'bool'], parseLeniently),
  func('isSemver', ['string', 'bool'], (text, lenient, meter) =>
    succeeds(() => parseLeniently(text, lenient, meter), meter),
  ),
  ...orderings(Semver, compareVersions),
  ...['major', 'minor', 'patch'].map((name, index) =>
    method(name, [Semver], ({ value: parts }) => BigInt.asIntN(64, parts[index] as bigint)),
  ),
];
