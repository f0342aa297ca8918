import { expect } from 'chai';
import fc from 'fast-check';
import { CelError, compileCel, fromCel, toCel } from '../../../apis/cel/environment.js';
import { stringify, type Json } from '../../../apis/meta/json.js';

const evaluate = (source: string) => compileCel(source, [], { patchTypes: true }).evaluate({});

describe('the JSON of a CEL value', () => {
  it('is the JSON that the value was made from', () => {
    const roundTrip = fc.property(
      fc.jsonValue(),
      (json) => stringify(fromCel(toCel(json as Json))) === stringify(json),
    );
    fc.assert(roundTrip, { seed: 5, numRuns: 500 });
  });

  for (const [source, json] of Object.entries({
    'Object{a: Object.a{`b-c`: 1, ?d: optional.none(), e: [Object.a.e{}]},}': '{"a":{"b-c":1,"e":[{}]}}',
    '[18446744073709551615u, 1.5, null, timestamp("2020-01-02T03:04:05Z")]':
      '[18446744073709551615,1.5,null,"2020-01-02T03:04:05Z"]',
    '{"__proto__": Object{a: 1}.a}': '{"__proto__":1}',
    '[type(JSONPatch{}) == JSONPatch, type(Object.a{}) == Object, jsonpatch.escapeKey("~/")]': '[true,false,"~0~1"]',
  })) {
    it(`of ${source}`, () => expect(stringify(fromCel(evaluate(source), 'Object'))).to.equal(json));
  }

  for (const [source, message] of Object.entries({
    '{1: 2}': 'a map key must be a string',
    '0.0 / 0.0': 'this double cannot be written as JSON',
    'quantity("1")': 'cannot be written as JSON',
    'Object{a: Object.b{}}': 'unexpected type name "Object.b", expected "Object.a"',
    '[lists.range(2000)].map(l, l.map(i, l))': 'larger than',
    'Pod{}': "undeclared reference to 'Pod'",
    'Object{"a": 1}': 'Syntax error',
  })) {
    it(`is refused for ${source}`, () => expect(() => fromCel(evaluate(source), 'Object')).to.throw(CelError, message));
  }

  it('has no structs outside a mutating policy', () => {
    expect(() => compileCel('Object{}', [])).to.throw(CelError, "undeclared reference to 'Object'");
  });
});
