import { expect } from 'chai';
import fc from 'fast-check';
import { jsonEqual, stringify } from '../../../apis/meta/json.js';
import { applyMergePatch, applyStrategicPatch } from '../../../apis/patch/merge-patch.js';
import { deepFreeze, forAll, jsonObject, jsonValue, refusal } from '../samples.js';

describe('merge patch', () => {
  for (const [target, patch, result] of [
    ['{"a":{"b":1,"c":2},"d":3}', '{"a":{"b":null,"e":4}}', '{"a":{"c":2,"e":4},"d":3}'],
    ['{"a":[1,2]}', '{"a":[null,3]}', '{"a":[null,3]}'],
    ['{"a":1}', '{"a":{"b":{"c":null}}}', '{"a":{"b":{}}}'],
    ['{}', '{"a":[{"b":null}]}', '{"a":[{}]}'],
    ['{"a":null}', '{"b":null}', '{"a":null}'],
    ['{}', '{"__proto__":{"a":1},"constructor":{"b":2}}', '{"__proto__":{"a":1},"constructor":{"b":2}}'],
  ]) {
    it(`turns ${target} with ${patch} into ${result}`, () => {
      expect(stringify(applyMergePatch(JSON.parse(target), JSON.parse(patch)))).to.equal(result);
    });
  }

  it('changes nothing when it is repeated, and never its arguments', () => {
    forAll(fc.tuple(jsonObject, jsonValue).map(deepFreeze), ([target, patch]) => {
      // A list that replaces an object keeps its nulls, so only the second result is sure to be final.
      const twice = applyMergePatch(applyMergePatch(target, patch), patch);
      expect(jsonEqual(applyMergePatch(twice, patch), twice)).to.be.true;
    });
  });
});

describe('strategic merge patch', () => {
  const metadata = { finalizers: ['a'], ownerReferences: [{ uid: '1', name: 'one', controller: true }] };
  const target = deepFreeze({ metadata, spec: { list: [1] } });

  it('merges finalizers and owners, and replaces other lists', () => {
    const ownerReferences = [{ uid: '2' }, { uid: '1', controller: null }];
    const patch = { metadata: { finalizers: ['b', 'a'], ownerReferences }, spec: { list: [2], $schema: 'data' } };
    expect(applyStrategicPatch(target, patch)).to.deep.equal({
      metadata: { finalizers: ['a', 'b'], ownerReferences: [{ uid: '1', name: 'one' }, { uid: '2' }] },
      spec: { list: [2], $schema: 'data' },
    });
  });

  it('removes a list on null, and leaves it on an empty one', () => {
    const { metadata: result } = applyStrategicPatch(target, { metadata: { finalizers: [], ownerReferences: null } });
    expect(result).to.deep.equal({ finalizers: ['a'] });
  });

  it('needs one uid for each owner', () => {
    for (const ownerReferences of [[{ name: 'a' }], [{ uid: '1' }, { uid: '1' }]]) {
      refusal(() => applyStrategicPatch(target, { metadata: { ownerReferences } }));
    }
  });

  it('answers a directive with 415', () => {
    for (const patch of [
      { ownerReferences: [{ $patch: 'delete', uid: '1' }] },
      { '$deleteFromPrimitiveList/finalizers': ['a'] },
      { '$setElementOrder/finalizers': ['a'] },
      { $retainKeys: [] },
    ]) {
      refusal(() => applyStrategicPatch(target, { metadata: patch }), 415);
    }
  });
});
