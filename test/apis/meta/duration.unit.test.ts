import { expect } from 'chai';
import fc from 'fast-check';
import { formatAge, formatDuration, parseDuration, toMilliseconds } from '../../../apis/meta/duration.js';
import { forAll, soup } from '../samples.js';

describe('durations', () => {
  for (const [text, printed] of [
    ['-0', '0s'],
    ['+5m', '5m0s'],
    ['1.5h', '1h30m0s'],
    ['30s2h', '2h0m30s'],
    ['.05s', '50ms'],
    ['1.s', '1s'],
    ['1001us', '1.001ms'],
    ['1\u03bcs1\u00b5s', '2\u00b5s'],
    ['1.9ns', '1ns'],
    ['0.3333333333333333333h', '20m0s'],
    ['-9223372036854775808ns', '-2562047h47m16.854775808s'],
  ]) {
    it(`reads ${text} as ${printed}`, () => expect(formatDuration(parseDuration(text))).to.equal(printed));
  }

  for (const text of [
    '',
    '-',
    '5',
    '1d',
    '.s',
    '1 s',
    '1h-1m',
    '1..s',
    '9223372036854775808ns',
    `${'9'.repeat(1e6)}s`,
  ]) {
    it(`refuses "${text.slice(0, 24)}"`, () => expect(() => parseDuration(text)).to.throw(/^invalid duration/));
  }

  it('converts to milliseconds', () => expect(toMilliseconds(parseDuration('1m500us'))).to.equal(60_000.5));

  it('reads back whatever it prints', () => {
    const durations = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 63n)).map(([ns, by]) => ns >> by);
    forAll(durations, (ns) => expect(parseDuration(formatDuration(ns))).to.equal(ns));
  });

  it('gives a duration or its own error for any text', () => {
    forAll(soup([...'019.-hmsn \n', '1s', '99999999999'], 5), (text) => {
      let ns;
      try {
        ns = parseDuration(text);
      } catch (error) {
        return expect(String(error)).to.match(/^Error: invalid duration/);
      }
      expect(parseDuration(formatDuration(ns))).to.equal(ns);
    });
  });

  it('prints ages as kubectl does', () => {
    const [m, h, d] = [60, 3600, 86_400];
    const seconds = [
      -2,
      -1.5,
      119.9,
      2 * m,
      599,
      10 * m + 1,
      179 * m,
      3 * h + m,
      47 * h,
      49 * h,
      8 * d + h,
      731 * d,
      2921 * d,
    ];
    expect(seconds.map((age) => formatAge(age * 1000)).join(' ')).to.equal(
      '<invalid> 0s 119s 2m 9m59s 10m 179m 3h1m 47h 2d1h 8d 2y1d 8y',
    );
  });
});
