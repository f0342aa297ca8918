import { expect } from 'chai';
import fc from 'fast-check';
import { entriesOf, getOwn, getPath, isObject, jsonEqual } from '../../../apis/meta/json.js';
import { applyMergePatch } from '../../../apis/patch/merge-patch.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import { withoutReadDefaults } from '../../../openapi/defaulting/undefault.js';
import { dice, mix, scenario, SEEDED } from '../generators.js';

const size = { type: 'integer', default: 1 };
const box = { type: 'object', properties: { name: { type: 'string' }, size, spare: size } };
const schema = {
  properties: {
    size,
    box: { ...box, default: {} },
    preset: { ...box, default: { size: 7 } },
    list: { items: box },
    map: { additionalProperties: size, default: { a: 1 } },
    seeded: { items: box, default: [{ name: 'a' }] },
  },
};

/** The paths of all scalars and arrays that objects lead to. */
const leaves = (value, path = []) =>
  isObject(value) ? entriesOf(value).flatMap(([key, member]) => leaves(member, [...path, key])) : [path];

describe('withoutReadDefaults', () => {
  const read = (name) => ({ name, size: 1, spare: 1 });

  for (const [what, stored, edit, expected] of [
    ['stores only the change', {}, { box: { size: 2 } }, { box: { size: 2 } }],
    ['keeps a pinned default', { size: 1 }, { box: { size: 2 } }, { size: 1, box: { size: 2 } }],
    ['stores a change back to the default', { size: 2 }, { size: 1 }, { size: 1 }],
    ['gives a stored null back', { size: null, box: null }, { other: 1 }, { size: null, box: null, other: 1 }],
    ["keeps what only a parent's default gave", {}, { preset: { spare: 2 } }, { preset: { size: 7, spare: 2 } }],
    ['keeps a map entry that equals the default for entries', {}, { map: { b: 2 } }, { map: { a: 1, b: 2 } }],
    ['stores no shell for a removal that changes nothing', {}, { box: { size: null } }, {}],
    [
      'follows items that moved',
      { list: [{ name: 'a' }, { name: 'b', size: 1 }] },
      { list: [read('new'), read('b'), { ...read('a'), spare: 2 }] },
      { list: [read('new'), { name: 'b', size: 1 }, { name: 'a', spare: 2 }] },
    ],
    ['extends a default list', {}, { seeded: [read('a'), { name: 'b' }] }, { seeded: [{ name: 'a' }, { name: 'b' }] }],
  ] as any) {
    it(what, () => {
      const proposed: any = applyMergePatch(applyDefaults(schema, stored), edit);
      expect(withoutReadDefaults(schema, { proposed, stored })).to.eql(expected);
    });
  }

  for (const [named, expected] of [
    [{ size: 1 }, { size: 1 }],
    [{ box: { size: 1 } }, { box: { size: 1 } }],
    [{ box: {} }, { box: {} }],
    [{ box: { size: null }, size: null }, {}],
    [{ seeded: [read('a')] }, { seeded: [read('a')] }],
  ] as any) {
    it(`stores ${JSON.stringify(expected)} for the patch ${JSON.stringify(named)}`, () => {
      const proposed: any = applyMergePatch(applyDefaults(schema, {}), named);
      expect(withoutReadDefaults(schema, { proposed, stored: {}, named })).to.eql(expected);
    });
  }

  it('stores a default that is named inside one item of a list, and no other', () => {
    const edit = {
      stored: { list: [{ name: 'a' }, { name: 'b' }] },
      proposed: { list: [read('a'), read('b')] },
      named: { list: { 1: { size: 1 } } },
    };
    expect(withoutReadDefaults(schema, edit)).to.eql({ list: [{ name: 'a' }, { name: 'b', size: 1 }] });
  });

  it('stores only the named fields of a keyed list, which an apply merges item by item', () => {
    const list = { items: box, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
    const edit = {
      stored: { list: [{ name: 'a' }, { name: 'b' }] },
      proposed: { list: [read('a'), read('b')] },
      named: { list: [{ name: 'b', size: 1 }] },
    };
    expect(withoutReadDefaults({ properties: { list } }, edit)).to.eql({
      list: [{ name: 'a' }, { name: 'b', size: 1 }],
    });
  });

  describe('for any schema and any values', () => {
    it('stores nothing new for what was read, or for what was stored', () => {
      const property = fc.property(scenario, ({ schema, stored }) => {
        expect(withoutReadDefaults(schema, { proposed: applyDefaults(schema, stored), stored })).to.equal(stored);
        return jsonEqual(withoutReadDefaults(schema, { proposed: stored, stored }), stored);
      });
      fc.assert(property, SEEDED);
    });

    it('reads the same as the edit, and stores every value that was not read', () => {
      const property = fc.property(scenario, dice, ({ schema, stored, other }, rolls) => {
        const read = applyDefaults(schema, stored);
        const proposed = mix(read, other, rolls);
        const result = withoutReadDefaults(schema, { proposed, stored });
        for (const path of leaves(proposed)) {
          const value = getPath(proposed, path);
          if (Array.isArray(value) || jsonEqual(value, getPath(read, path))) continue;
          expect(getPath(result, path), path.join('.')).to.equal(value);
        }
        return jsonEqual(applyDefaults(schema, result), applyDefaults(schema, proposed));
      });
      fc.assert(property, SEEDED);
    });

    it('stores what a patch names', () => {
      const property = fc.property(scenario, ({ schema, stored, other: named }) => {
        const proposed: any = applyMergePatch(applyDefaults(schema, stored), named);
        const result = withoutReadDefaults(schema, { proposed, stored, named });
        for (const path of leaves(named).filter((path) => getPath(named, path) !== null)) {
          expect(jsonEqual(getPath(result, path), getPath(proposed, path)), path.join('.')).to.equal(true);
        }
        return jsonEqual(applyDefaults(schema, result), applyDefaults(schema, proposed));
      });
      fc.assert(property, SEEDED);
    });

    it('maps reordered items back to the stored ones', () => {
      const property = fc.property(scenario, ({ schema: items, stored: first, other: second }) => {
        const schema = { properties: { list: { items } } };
        const stored = { list: [first, second] };
        const [a, b] = getOwn(applyDefaults(schema, stored), 'list') as any;
        fc.pre(!jsonEqual(a, b));
        const result = withoutReadDefaults(schema, { proposed: { list: [b, a, b] }, stored });
        return jsonEqual(result, { list: [second, first, second] });
      });
      fc.assert(property, SEEDED);
    });
  });
});
