import { expect } from 'chai';
import fc from 'fast-check';
import { ExactNumber, jsonEqual } from '../../../apis/meta/json.js';
import { differences } from '../../../apis/patch/diff.js';
import { applyJsonPatch } from '../../../apis/patch/json-patch.js';

describe('the differences of two values', () => {
  it('are the changed keys in order, with each list as one value', () => {
    const before = { b: { c: 1, d: [1, 2] }, a: null, same: new ExactNumber('1.0') };
    expect([...differences(before, { b: { d: [1, 3], e: {} }, same: 1 })]).to.eql([
      { path: ['a'], before: null, after: undefined },
      { path: ['b', 'c'], before: 1, after: undefined },
      { path: ['b', 'd'], before: [1, 2], after: [1, 3] },
      { path: ['b', 'e'], before: undefined, after: {} },
    ]);
  });

  it('turn the one into the other', () => {
    const key = fc.constantFrom('a', 'b', '', '__proto__', 'constructor', '0');
    const { object } = fc.letrec((tie) => ({
      object: fc.dictionary(key, fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), tie('object'))),
    }));
    const property = fc.property(object, object, (before: any, after: any) => {
      const patch = Array.from(differences(before, after), ({ path, after: value }) => ({
        op: value === undefined ? 'remove' : 'add',
        path,
        value,
      }));
      return jsonEqual(applyJsonPatch(before, patch as any), after);
    });
    fc.assert(property, { seed: 5, numRuns: 300 });
  });
});
