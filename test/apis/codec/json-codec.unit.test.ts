import { expect } from 'chai';
import { checkDepth, decodeJson, MAX_DEPTH, MAX_TEXT_DEPTH, parseJson } from '../../../apis/codec/json-codec.js';
import { jsonEqual, stringify } from '../../../apis/meta/json.js';
import { BODY_LIMIT, forAll, jsonValue, nested, refusal, soup } from '../samples.js';

describe('decodeJson', () => {
  it('keeps the spelling of every number', () => {
    const text = '[1.0,1e3,1E+2,-0,0.10,9007199254740993,-9223372036854775808,123456789012345678901234567890,1e-400]';
    expect(stringify(decodeJson(text).value)).to.equal(text);
  });

  it('treats the names of built-ins as data', () => {
    const text = '{"__proto__":{"polluted":1},"constructor":2,"toString":3}';
    const { value, duplicates } = decodeJson(text);
    expect(stringify(value)).to.equal(text);
    expect(Object.getPrototypeOf(value)).to.equal(Object.prototype);
    expect(duplicates).to.deep.equal([]);
  });

  it('replaces lone surrogates and joins pairs', () => {
    const { value } = decodeJson(String.raw`{"\ud800":["a\udc00b","\ud83d\ude00","\ude00\ud83d"]}`);
    expect(value).to.deep.equal({ '\ufffd': ['a\ufffdb', '😀', '\ufffd\ufffd'] });
  });

  it('lets the last duplicate win, and reports each path once', () => {
    const { value, duplicates } = decodeJson('{"a":1,"a":1,"\\u0061":2,"spec":{"l":[0,{"b":null,"b":4}]}}');
    expect(value).to.deep.equal({ a: 2, spec: { l: [0, { b: 4 }] } });
    expect(duplicates).to.deep.equal(['a', 'spec.l[1].b']);
  });

  it('reports a bounded number of duplicates, with bounded paths', () => {
    const members = Array.from({ length: 20_000 }, (_, i) => `"k${i}":1,"k${i}":2`).join();
    expect(decodeJson(`{${members}}`).duplicates).to.have.length(100);
    const { duplicates } = decodeJson(`{"${'k'.repeat(1_000_000)}":{${members}}}`);
    expect(duplicates).to.deep.equal([`${'k'.repeat(1000)}...`]);
  });

  for (const [text, message] of [
    ['', 'line 1, column 1: unexpected end of input, expected a value'],
    ['{"secret":1,}', 'column 13: expected a key'],
    ['{\r\n"secret" 1}', "line 2, column 10: expected ':'"],
    ['[1 secret]', "expected ',' or ']'"],
    ['{"a":01}', "expected ',' or '}'"],
    ['{} secret', 'after the top-level value'],
    ['"secret', 'unexpected end of a string'],
    ['"secret\n"', 'a control character'],
    ['"secret\\x"', 'an invalid escape'],
    ['[1e400]', 'column 2: a number is too long or out of range'],
    [`1.${'0'.repeat(3000)}`, 'too long'],
    ['['.repeat(BODY_LIMIT), 'maximum depth of 200'],
  ]) {
    it(`refuses ${JSON.stringify(text.slice(0, 20))} without quoting it`, () => {
      expect(refusal(() => decodeJson(text)).message)
        .to.include(message)
        .and.not.include('secret');
    });
  }

  it('reads any object that checkDepth allows, and refuses a text that is deeper than a patch of one', () => {
    checkDepth(decodeJson(nested(MAX_DEPTH)).value);
    decodeJson(nested(MAX_TEXT_DEPTH));
    refusal(() => decodeJson(nested(MAX_TEXT_DEPTH + 1)));
    refusal(() => checkDepth(JSON.parse(nested(MAX_DEPTH + 1))));
    refusal(() => checkDepth(JSON.parse(nested(100_000))));
  });

  it('reads back whatever was written', () => {
    forAll(jsonValue, (value) => expect(stringify(decodeJson(stringify(value)).value)).to.equal(stringify(value)));
  });

  it('agrees with the native parser on what is JSON', () => {
    const pieces = [...'[[]]{},,:"\\01-.e \n\t\f', '"a"', '"a":', '{"b":', '"\\n"', 'true', 'null', 'nul'];
    const agrees = (text: string) => {
      let expected;
      try {
        expected = JSON.parse(text);
      } catch {
        return refusal(() => decodeJson(text));
      }
      expect(jsonEqual(decodeJson(text).value, expected)).to.be.true;
    };
    forAll(soup(pieces, 6), agrees, 10_000);
  });
});

describe('parseJson', () => {
  for (const text of ['9007199254740993', '[-9007199254740993]', '{"a":"1234567890123456","b":9223372036854775807}']) {
    it(`keeps ${text} exact`, () => expect(stringify(parseJson(text))).to.equal(text));
  }

  it('keeps an integer exact beside a digest that starts with as many digits', () => {
    const text = '{"digest":"sha256:1234567890123456ab","n":9007199254740993}';
    expect(stringify(parseJson(text))).to.equal(text);
  });

  it('reads whatever depth the host holds', () => {
    let value: any = parseJson(`${'['.repeat(10_000)}9007199254740993${']'.repeat(10_000)}`);
    while (Array.isArray(value)) value = value[0];
    expect(stringify(value)).to.equal('9007199254740993');
  });

  it('reads back whatever was written', () => {
    forAll(jsonValue, (value) => expect(stringify(parseJson(stringify(value)))).to.equal(stringify(value)));
  });
});
