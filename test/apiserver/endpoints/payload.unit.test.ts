import { expect } from 'chai';
import fc from 'fast-check';
import { decodeYaml } from '../../../apis/codec/yaml-codec.js';
import { JsonIndenter } from '../../../apiserver/endpoints/indent.js';
import { encode, payloadOf, CHUNK_BYTES } from '../../../apiserver/endpoints/payload.js';

const JSON_FORM = { type: 'application/json', pretty: false };
const collection = (items: unknown[]) => ({ head: { kind: 'List' }, key: 'items', members: items.map(payloadOf) });
const text = (pieces: Iterable<Buffer>) => Buffer.concat([...pieces]).toString();

describe('the body of an answer', () => {
  it('is indented as JSON.stringify would, wherever the pieces are cut', () => {
    const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(), (value, at) => {
      const compact = Buffer.from(JSON.stringify(value));
      const cut = at % compact.length;
      const indenter = new JsonIndenter();
      const pieces = [compact.subarray(0, cut), compact.subarray(cut)].map((piece) => indenter.indent(piece));
      expect(text(pieces)).to.equal(JSON.stringify(value, null, 2));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('keeps the spelling of numbers when it is indented', () => {
    const pieces = encode([Buffer.from('[9007199254740993,1.0]')], { ...JSON_FORM, pretty: true });
    expect(text(pieces)).to.equal('[\n  9007199254740993,\n  1.0\n]\n');
  });

  it('holds the same list as JSON, as indented JSON and as YAML', () => {
    const awkward = fc.constantFrom('a\n\n\n', '...', 'a\n...\n', 'yes', '- x', '"\\', '');
    const item = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.oneof(awkward, fc.integer(), fc.array(awkward)));
    const property = fc.property(fc.array(item, { maxLength: 4 }), (items) => {
      const expected = JSON.parse(JSON.stringify({ kind: 'List', items }));
      const written = (form: object) => text(encode(collection(items), { ...JSON_FORM, ...form }));
      expect(JSON.parse(written({}))).to.eql(expected);
      expect(written({ pretty: true })).to.equal(`${JSON.stringify(expected, null, 2)}\n`);
      expect(decodeYaml(written({ type: 'application/yaml' })).value).to.eql(expected);
    });
    fc.assert(property, { seed: 2, numRuns: 200 });
  });

  it('encodes no more of a list than the piece that is asked for', () => {
    let encoded = 0;
    function* members() {
      for (; encoded < 10_000; encoded++) yield payloadOf('x'.repeat(1024));
    }
    const [first] = encode({ ...collection([]), members: members() }, JSON_FORM);
    expect(first.length).to.be.within(CHUNK_BYTES, CHUNK_BYTES + 2048);
    expect(encoded).to.be.below(130);
  });
});
