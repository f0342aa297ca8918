import { expect } from 'chai';
import fc from 'fast-check';
import { sizeOfJson } from '../../../apis/meta/json-size.js';

describe('the size of a JSON value', () => {
  it('counts values, and fields without the scalars of lists', () => {
    expect(sizeOfJson({ a: [1, 2, {}], b: { c: null }, gone: undefined })).to.include({ values: 7, fields: 4 });
  });

  it('is the length of its text, give or take a comma for each container and the escapes', () => {
    const property = fc.property(fc.jsonValue({ stringUnit: fc.constantFrom('a', 'b') }), (value: any) => {
      const [{ bytes, values }, { length }] = [sizeOfJson(value), JSON.stringify(value)];
      expect(bytes).to.be.within(length, length + values);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('stops early in a value whose shared parts stand for a huge one', () => {
    const doubled = Array.from({ length: 100 }).reduce<any>((inner) => [inner, inner], 1);
    expect(sizeOfJson(doubled, 1000).bytes).to.be.within(1001, 1010);
  });
});
