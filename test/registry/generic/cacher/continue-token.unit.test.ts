import { expect } from 'chai';
import fc from 'fast-check';
import { decodeToken, encodeToken } from '../../../../registry/generic/cacher/continue-token.js';

const text = fc.string({ unit: 'binary', maxLength: 40 });
const token = fc.record({
  version: fc.maxSafeNat(),
  after: fc.record({ namespace: text, name: text, entry: fc.record({ name: text }) }),
});
const base64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

describe('continue tokens', () => {
  it('come back as they were, and need no escaping in a URL', () => {
    const property = fc.property(token, (given) => {
      expect(encodeToken(given)).to.match(/^[\w-]+$/);
      expect(decodeToken(encodeToken(given))).to.eql(given);
    });
    fc.assert(property, { seed: 1 });
  });

  it('are either exactly one of ours or a 400', () => {
    const damaged = fc
      .tuple(token.map(encodeToken), fc.nat(80), fc.string({ maxLength: 2 }))
      .map(([good, at, patch]) => good.slice(0, at) + patch + good.slice(at + 1));
    const misshapen = fc.array(fc.jsonValue({ maxDepth: 1 })).map((fields) => base64(['cozy/v1', ...fields]));
    const property = fc.property(fc.oneof(text, damaged, misshapen, fc.jsonValue().map(base64)), (input) => {
      let decoded;
      try {
        decoded = decodeToken(input);
      } catch (error) {
        return void expect(error).to.include({ code: 400, reason: 'BadRequest' });
      }
      expect(encodeToken(decoded)).to.equal(input);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it('refuse a version that is no revision, another format, and a great length', () => {
    const tokens = [-1, 1.5, 2 ** 60, '5'].map((version) => ['cozy/v1', version, 'n', 'a', 'a']);
    tokens.push(['cozy/v2', 5, 'n', 'a', 'a'], ['cozy/v1', 5, 'n', 'a'.repeat(5000), 'a']);
    for (const fields of tokens) expect(() => decodeToken(base64(fields))).to.throw(/invalid continue token/);
  });
});
