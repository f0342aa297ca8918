import { expect } from 'chai';
import fc from 'fast-check';
import { difference, intersection, isEmpty, union } from '../../../../registry/generic/fieldmanager/field-set.js';
import { decodeFields, encodeFields } from '../../../../registry/generic/fieldmanager/fields-v1.js';
import { entry, gadget, managerFor } from './gadgets.js';

const RUNS = { seed: 4, numRuns: 400 };
const normalize = (fields: any) => encodeFields(decodeFields(fields));

function trees(element: fc.Arbitrary<string>, leaf: fc.Arbitrary<unknown>, depth = 3): fc.Arbitrary<any> {
  const child = depth > 0 ? fc.oneof(leaf, trees(element, leaf, depth - 1)) : leaf;
  return fc.dictionary(element, child, { maxKeys: 3 });
}

const wellFormed = trees(
  fc.constantFrom('.', 'f:a', 'f:b', 'f:__proto__', 'k:{"a":1}', 'v:"x"', 'i:0'),
  fc.constant({}),
);
const garbled = trees(
  fc.oneof(
    fc.string(),
    fc.constantFrom('.', '__proto__', 'f:spec', 'f:disks', 'f:config', 'f:metadata', 'k:{}', 'k:{"name":"x"}'),
    fc
      .tuple(fc.constantFrom('f:', 'k:', 'v:', 'i:', 'x:'), fc.oneof(fc.json(), fc.string()))
      .map((two) => two.join('')),
  ),
  fc.oneof({ arbitrary: fc.constant({}), weight: 8 }, { arbitrary: fc.jsonValue({ maxDepth: 1 }), weight: 1 }),
);

describe('FieldsV1', () => {
  for (const [what, given, expected] of [
    ['a member with children', { 'f:a': { '.': {}, 'f:b': {} } }, { 'f:a': { '.': {}, 'f:b': {} } }],
    ['a lone dot', { 'f:a': { '.': {} } }, { 'f:a': {} }],
    ['keys in any order and spacing', { 'k:{ "b": 1.0, "a": "x" }': {} }, { 'k:{"a":"x","b":1}': {} }],
    ['what Go escapes', { 'v:"a<b"': {} }, { 'v:"a\\u003cb"': {} }],
    ['a 64-bit integer', { 'v:9007199254740993': {} }, { 'v:9007199254740993': {} }],
    ['an index', { 'i:+07': {} }, { 'i:7': {} }],
    ['an element of an unknown sort', { 'x:new': {}, 'f:a': {} }, { 'f:a': {} }],
  ] as const) {
    it(`reads ${what}`, () => expect(normalize(given)).to.deep.equal(expected));
  }

  for (const given of [{ a: {} }, { 'k:[]': {} }, { 'k:{': {} }, { 'v:': {} }, { 'i:x': {} }, { 'f:a': 1 }, []]) {
    it(`refuses ${JSON.stringify(given)}`, () => expect(() => decodeFields(given as any)).to.throw());
  }

  it('refuses a set that is nested without bound', () => {
    const deep = Array.from({ length: 100_000 }).reduce((inner) => ({ 'f:a': inner }), {});
    expect(() => decodeFields(deep as any)).to.throw('levels deep');
  });

  it('has sets that obey the laws of sets', () => {
    const property = fc.property(wellFormed, wellFormed, (left, right) => {
      const [a, b] = [decodeFields(left), decodeFields(right)];
      expect(encodeFields(union(a, b))).to.deep.equal(encodeFields(union(b, a)));
      expect(encodeFields(union(difference(a, b), intersection(a, b)))).to.deep.equal(encodeFields(a));
      expect(isEmpty(intersection(difference(a, b), b))).to.equal(true);
    });
    fc.assert(property, RUNS);
  });

  it('lets no garbled set break a write, or the apply after it', () => {
    const fields = managerFor();
    const config = gadget({ disks: [{ name: 'x' }], config: { a: { b: 1 } } });
    const live = fields.apply({ config, manager: 'one', force: false });
    const property = fc.property(garbled, (fieldsV1) => {
      const sent = [entry('one', fieldsV1, { operation: 'Apply' }), entry('two', fieldsV1)];
      const updated = fields.update({ live, next: gadget(live.spec, { managedFields: sent }), manager: 'two' });
      for (const kept of updated.metadata.managedFields ?? []) {
        expect(normalize(kept.fieldsV1)).to.deep.equal(kept.fieldsV1);
      }
      expect(fields.apply({ live: updated, config, manager: 'one', force: true }).spec).to.deep.equal(config.spec);
    });
    fc.assert(property, RUNS);
  });
});
