import { expect } from 'chai';
import fc from 'fast-check';
import { joinObject, ListSplitter, splitObject } from '../../../apis/codec/json-scanner.js';

const tricky = fc.constantFrom('"', '\\', '\\"', '}', ']', '{"a":', ',', ':', 'é🙂', '\\\\', '');
const text = fc.oneof(tricky, fc.string());
const value = fc.letrec((tie) => ({
  any: fc.oneof({ depthSize: 'small' }, text, fc.integer(), fc.constant(null), fc.array(tie('any')), tie('object')),
  object: fc.dictionary(text, tie('any'), { maxKeys: 4 }),
}));
const indent = fc.constantFrom(0, 2);
const plain = (one: unknown) => JSON.parse(JSON.stringify(one));

describe('the JSON scanner', () => {
  it('reads nothing after the last key that is asked for', () => {
    const members = splitObject(Buffer.from('{"a":{"b":1},"b":[2],"c":"unfinished'), 'b');
    expect([...members].map(([key, value]) => `${key}=${value}`)).to.eql(['a={"b":1}', 'b=[2]']);
  });

  it('splits an object into its members, and joins them again', () => {
    const property = fc.property(value.object, indent, (object: any, spaces) => {
      const members = splitObject(Buffer.from(JSON.stringify(object, null, spaces)));
      expect([...members].map(([key, json]) => [key, JSON.parse(String(json))])).to.eql(plain(Object.entries(object)));
      expect(JSON.parse(String(Buffer.concat(joinObject(members))))).to.eql(plain(object));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('refuses text that is not a whole object', () => {
    for (const json of ['', 'null', '[1,2]', '{"a":1', '{"a":"}', '{"a":{}', '<html>{']) {
      expect(() => splitObject(Buffer.from(json)), json).to.throw(SyntaxError);
    }
  });

  it('takes any depth', () => {
    const deep = '['.repeat(100_000) + ']'.repeat(100_000);
    expect(String(splitObject(Buffer.from(`{"a":${deep},"b":1}`)).get('a'))).to.equal(deep);
  });

  it('takes the items out of a list, wherever its chunks end', () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
    const metadata = fc.dictionary(text, value.any, { maxKeys: 2 });
    const property = fc.property(fc.array(value.object), metadata, indent, sizes, (items, metadata, spaces, sizes) => {
      const json = Buffer.from(JSON.stringify({ kind: 'List', items, metadata }, null, spaces));
      const [splitter, found] = [new ListSplitter(), [] as Buffer[]];
      for (let at = 0, turn = 0; at < json.length;) {
        found.push(...splitter.push(json.subarray(at, (at += sizes[turn++ % sizes.length]!))));
      }
      expect(found.map((item) => JSON.parse(String(item)))).to.eql(plain(items));
      expect(splitter.envelope()).to.eql(plain({ kind: 'List', items: items.map(() => null), metadata }));
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });

  it('notices a list that is cut short anywhere', () => {
    const json = Buffer.from('{"items":[{"a":"}"},{}],"metadata":{}}');
    for (let end = 0; end < json.length; end++) {
      const splitter = new ListSplitter();
      splitter.push(json.subarray(0, end));
      expect(() => splitter.envelope()).to.throw(SyntaxError);
    }
  });
});
