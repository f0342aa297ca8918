import { expect } from 'chai';
import fc from 'fast-check';
import { getPath, isObject, stringify, withoutPaths, withPaths } from '../../../apis/meta/json.js';
import { anyValue, key, SEEDED } from '../../openapi/generators.js';

const anyObject = anyValue.filter(isObject);
const anyPath = fc.array(key, { minLength: 1, maxLength: 3 });

describe('paths of a JSON object', () => {
  it('sets leaves below absent and null parents, and below no other', () => {
    const leaves = ['a.x', 'b.x', 'c.x', 'd.x', 'd.y'].map((path) => [path.split('.'), 1]);
    expect(withPaths({ a: null, b: [], d: { z: 2 } }, leaves)).to.eql({
      a: { x: 1 },
      b: [],
      c: { x: 1 },
      d: { z: 2, x: 1, y: 1 },
    });
  });

  it('removes the parents that it empties, and no other empty object', () => {
    const paths = ['a.b.c', 'd.e', 'f.g', 'h.i'].map((path) => path.split('.'));
    expect(withoutPaths({ a: { b: { c: 1 } }, d: {}, f: { g: 1, x: {} }, h: 1 }, paths)).to.eql({
      d: {},
      f: { x: {} },
      h: 1,
    });
  });

  it('sets many leaves as it would one by one, and changes none of its arguments', () => {
    const property = fc.property(anyObject, fc.array(fc.tuple(anyPath, anyValue)), (object, leaves) => {
      const before = stringify([object, leaves]);
      const oneByOne = leaves.reduce((rest, leaf) => withPaths(rest, [leaf]), object);
      expect(stringify(withPaths(object, leaves))).to.equal(stringify(oneByOne));
      expect(stringify([object, leaves])).to.equal(before);
    });
    fc.assert(property, SEEDED);
  });

  it('removes the named values, and keeps every other scalar', () => {
    const property = fc.property(anyObject, fc.array(anyPath), anyPath, (object, paths, probe) => {
      const isRemoved = paths.some((path) => path.every((name, depth) => name === probe[depth]));
      const [before, after] = [object, withoutPaths(object, paths)].map((value) => getPath(value, probe));
      if (isRemoved || !isObject(before)) expect(after).to.equal(isRemoved ? undefined : before);
    });
    fc.assert(property, SEEDED);
  });
});
