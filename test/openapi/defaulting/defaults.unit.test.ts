import { expect } from 'chai';
import fc from 'fast-check';
import { jsonEqual, stringify } from '../../../apis/meta/json.js';
import { applyDefaults, defaultValue, fillRequiredInCollections } from '../../../openapi/defaulting/defaults.js';
import { scenario, SEEDED } from '../generators.js';

const size = { type: 'integer', default: 1 };
const box = { type: 'object', properties: { size } };

describe('read-time defaults', () => {
  for (const [what, schema, value, expected] of [
    ['an absent key gets its default', size, undefined, 1],
    ['an absent key without one stays absent', box, undefined, undefined],
    ['a default is walked', { ...box, default: {} }, undefined, { size: 1 }],
    ['a zero value is a value', size, 0, 0],
    ['a null stays, although there is a default', size, null, null],
    ['a null object is not walked', { ...box, default: { size: 2 } }, null, null],
    ['a wrong type is not hidden', { ...box, default: {} }, 'big', 'big'],
    ['an array is no object', box, [], []],
    ['items are walked', { items: box }, [{}, null, 3], [{ size: 1 }, null, 3]],
    ['map entries are walked', { additionalProperties: box }, { a: {} }, { a: { size: 1 } }],
    ['a declared property is no map entry', { properties: { a: {} }, additionalProperties: box }, { a: {} }, { a: {} }],
    ['unknown keys are kept', box, { other: null }, { other: null, size: 1 }],
  ] as any) {
    it(what, () => expect(defaultValue(schema, value)).to.eql(expected));
  }

  it("ignores the root's own default", () => {
    expect(applyDefaults({ ...box, default: { size: 5 } }, undefined)).to.eql({ size: 1 });
  });

  it('treats keys named like built-ins as data', () => {
    const schema = JSON.parse('{"properties":{"__proto__":{"default":{"x":1}},"toString":{"default":2}}}');
    expect(stringify(applyDefaults(schema, {}))).to.equal('{"__proto__":{"x":1},"toString":2}');
  });

  it('leaves its argument alone, and finds nothing to copy in its own result', () => {
    const property = fc.property(scenario, ({ schema, stored }) => {
      const before = stringify(stored);
      const read = applyDefaults(schema, stored);
      return stringify(stored) === before && applyDefaults(schema, read) === read;
    });
    fc.assert(property, SEEDED);
  });
});

describe('required fields in list items and map entries', () => {
  const limits = { type: 'object', default: {}, required: ['size'], properties: { size, spare: size } };
  const entry = { required: ['name', 'size', 'limits'], properties: { name: {}, size, limits, spare: limits } };
  const schema = { ...entry, properties: { size, list: { items: entry }, map: { additionalProperties: entry } } };
  const filled = { size: 1, limits: { size: 1 } };

  for (const [what, spec, expected] of [
    ['fills nothing outside them', {}, {}],
    ['fills items, and the required fields of an object default', { list: [{}] }, { list: [filled] }],
    ['fills entries at any depth', { map: { a: { spare: {} } } }, { map: { a: { ...filled, spare: { size: 1 } } } }],
    ['keeps values', { list: [{ size: 0, limits: 'x' }] }, { list: [{ size: 0, limits: 'x' }] }],
    ['keeps nulls', { map: { a: null, b: { size: null } } }, { map: { a: null, b: { ...filled, size: null } } }],
  ] as any) {
    it(what, () => expect(fillRequiredInCollections(schema, spec)).to.eql(expected));
  }

  it('never changes what the spec reads as', () => {
    const property = fc.property(scenario, ({ schema, stored }) =>
      jsonEqual(applyDefaults(schema, fillRequiredInCollections(schema, stored)), applyDefaults(schema, stored)),
    );
    fc.assert(property, SEEDED);
  });
});
