import { expect } from 'chai';
import fc from 'fast-check';
import { Quantity } from '../../../apis/meta/quantity.js';
import { forAll, soup } from '../samples.js';

const { parse } = Quantity;

describe('Quantity', () => {
  for (const [text, canonical] of [
    ['1.5', '1500m'],
    ['1000', '1k'],
    ['1.5Gi', '1536Mi'],
    ['0.5Ki', '512'],
    ['1.1Ki', '1126400m'],
    ['12E6', '12e6'],
    ['1e4', '10e3'],
    ['-0Gi', '0'],
    ['0.1n', '1n'],
    ['-1e-999999999999', '-1e-9'],
    ['0e999999999999', '0'],
    ['9Ei', '9223372036854775807'],
    ['1000E', '1e21'],
  ]) {
    it(`prints ${text} as ${canonical}`, () => expect(String(parse(text))).to.equal(canonical));
  }

  for (const text of ['', '1K', '1GB', '1 Gi', '1e', '1e1.5', '1Gi\n', '0x10', '1e999999999', '9'.repeat(1e6)]) {
    it(`refuses ${JSON.stringify(text.slice(0, 20))}`, () => expect(() => parse(text)).to.throw(/^invalid quantity/));
  }

  it('adds in the format of the first operand that is not zero', () => {
    expect(String(Quantity.ZERO.add(parse('1Gi')).subtract(parse('536870912')))).to.equal('512Mi');
    expect(String(parse('100m').add(parse('0.2')))).to.equal('300m');
  });

  it('compares across formats', () => {
    expect(['1G', '1024Mi', '2e9'].map((text) => parse('1Gi').compare(parse(text)))).to.deep.equal([1, 0, -1]);
    expect(['-1n', '0', '1n'].map((text) => parse(text).sign())).to.deep.equal([-1, 0, 1]);
  });

  it('converts to numbers', () => {
    expect(['1.1', '-1.1', '1Ei'].map((text) => parse(text).toBigInt())).to.deep.equal([2n, -2n, 2n ** 60n]);
    expect(['2000m', '1500m', '10E'].map((text) => parse(text).isInteger())).to.deep.equal([true, false, false]);
    expect(parse('-100m').toNumber()).to.equal(-0.1);
  });

  it('loses nothing in arithmetic or in print', () => {
    const suffix = fc.constantFrom('', 'n', 'm', 'k', 'G', 'Ki', 'Gi', 'e3', 'e-7');
    const quantity = fc.tuple(fc.integer(), fc.nat(), suffix).map(([a, b, unit]) => parse(`${a}.${b}${unit}`));
    forAll(fc.tuple(quantity, quantity), ([a, b]) => {
      expect(
        parse(String(a.add(b)))
          .subtract(b)
          .compare(a),
      ).to.equal(0);
    });
  });

  it('gives a quantity or its own error for any text', () => {
    const check = (text: string) => {
      let quantity;
      try {
        quantity = parse(text);
      } catch (error) {
        return expect(String(error)).to.match(/^Error: invalid quantity/);
      }
      expect(parse(String(quantity)).compare(quantity)).to.equal(0);
    };
    forAll(soup([...'0019.-+eEmkKi', 'Gi', '99999'], 5), check, 3000);
  });
});
