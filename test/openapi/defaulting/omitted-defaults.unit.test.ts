import { expect } from 'chai';
import fc from 'fast-check';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import { leavesOutDefault } from '../../../openapi/defaulting/omitted-defaults.js';
import { scenario, SEEDED } from '../generators.js';

const size = { default: 1 };
const box = { properties: { name: {}, size } };
const zeros = { off: { default: false }, none: { default: 0 }, blank: { default: '' }, empty: { default: [] } };
const schema = {
  properties: {
    size,
    ...zeros,
    hollow: { default: {}, properties: zeros },
    box: { ...box, default: {} },
    list: { items: box },
    map: { additionalProperties: box, default: { a: {} } },
  },
};
const full = { size: 1, box: { size: 1 }, map: { a: { size: 1 } } };

describe('leavesOutDefault', () => {
  for (const [what, change, stored, expected] of [
    ['only zero values are left out', {}, {}, false],
    ['a default is left out', { size: undefined }, {}, true],
    ['a nested default is left out', { box: {} }, {}, true],
    ['an object that holds a default is left out', { box: undefined }, {}, true],
    ['a default of a stored item is left out', { list: [{ name: 'a' }] }, { list: [{ name: 'a' }] }, true],
    ['another item takes the place of one', { list: [{ name: 'b' }] }, { list: [{ name: 'a' }] }, false],
    ['a stored value is removed', { size: undefined }, { size: 2 }, false],
    ['a map entry is removed', { map: {} }, {}, false],
    ['a new item or entry lacks its defaults', { list: [{}], map: { ...full.map, b: {} } }, {}, false],
  ] as any) {
    it(`is ${expected} when ${what}`, () =>
      expect(leavesOutDefault(schema, { ...full, ...change }, stored)).to.equal(expected));
  }

  it('is false for whatever was read', () => {
    const property = fc.property(
      scenario,
      ({ schema, stored }) => !leavesOutDefault(schema, applyDefaults(schema, stored), stored),
    );
    fc.assert(property, SEEDED);
  });
});
