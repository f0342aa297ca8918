import { expect } from 'chai';
import fc from 'fast-check';
import { Warnings } from '../../apiserver/request/warnings.js';
import { retryAfterOf, warningsOf } from '../../client/headers.js';

describe('the headers of an answer', () => {
  it("gives back the server's warnings, which Node joins with commas", () => {
    const text = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '"', '\\', ', b', '299 - "'), minLength: 1 });
    const property = fc.property(fc.uniqueArray(text, { maxLength: 4 }), (texts) => {
      const warnings = new Warnings();
      for (const one of texts) warnings.add(one);
      expect(warningsOf({ headers: { warning: warnings.lines.join(', ') } })).to.deep.equal(texts);
    });
    fc.assert(property, { seed: 15 });
  });

  it('reads Retry-After only as seconds', () => {
    const read = (text?: string) => retryAfterOf({ headers: { 'retry-after': text } });
    expect(['0', '12', '-1', 'soon', undefined].map(read)).to.deep.equal([0, 12, undefined, undefined, undefined]);
  });
});
