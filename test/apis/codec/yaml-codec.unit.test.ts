import { expect } from 'chai';
import fc from 'fast-check';
import { MAX_TEXT_DEPTH } from '../../../apis/codec/json-codec.js';
import { decodeYaml, decodeYamlDocuments, encodeYaml, encodeYamlInPieces } from '../../../apis/codec/yaml-codec.js';
import { jsonEqual, numberFrom, stringify } from '../../../apis/meta/json.js';
import { StatusError } from '../../../apis/meta/status.js';
import { BODY_LIMIT, forAll, jsonValue, nested, outcome, refusal, soup } from '../samples.js';

const read = (text: string) => stringify(decodeYaml(text).value);

describe('decodeYaml', () => {
  for (const [text, json] of [
    ['', 'null'],
    ['# nothing\n', 'null'],
    ['[yes, y, Off, N, ~, "yes", yEs]', '[true,true,false,false,null,"yes","yEs"]'],
    ['[0755, 0o17, 0x1F, 0b11, 1_000, 1e3, 089, 1.50]', '[493,15,31,3,1000,1000,89,1.5]'],
    ['[1:30, 2024-01-01, 1e99999, 1.2.3]', '["1:30","2024-01-01","1e99999","1.2.3"]'],
    ['[9007199254740993, -9223372036854775808]', '[9007199254740993,-9223372036854775808]'],
    ['{0x10: a, on: b, 1.10: c, 1e6: d}', '{"16":"a","true":"b","1.1":"c","1e+06":"d"}'],
    ['[!!binary aGk=, !!str 1, !!int "2", !custom 3]', '["hi","1",2,"3"]'],
    ['__proto__: {a: 1}\nconstructor: 2', '{"__proto__":{"a":1},"constructor":2}'],
    ['a: |\r\n  b\r\n  c\r\n', '{"a":"b\\nc\\n"}'],
    ['a:\n  b: [\n    1,\n  ]\n  c: "d\ne"', '{"a":{"b":[1],"c":"d e"}}'],
    ['a: [\r\n"]", # ]\r\nit\'s,\r\n]\r\nb: 1', '{"a":["]","it\'s"],"b":1}'],
    ['- &k a: !!seq [\n{"b":"]"},\n]\n  c: 1', '[{"a":[{"b":"]"}],"c":1}]'],
    ['a: |\n  b: ["\nc:\n  d: 1', '{"a":"b: [\\"\\n","c":{"d":1}}'],
    ['a: b\n  "c [\nd: 1 # "\ne: 2', '{"a":"b \\"c [","d":1,"e":2}'],
    ['"\\ud800"', '"\ufffd"'],
    ['a: |\n  b', '{"a":"b"}'],
    ['a: 1\n---\nb: 2', '{"a":1}'],
  ]) {
    it(`reads ${JSON.stringify(text)}`, () => expect(read(text)).to.equal(json));
  }

  it('reads thousands of brackets that close in the column of their key', () => {
    expect(decodeYaml('- a: [\n  1,\n  ]\n'.repeat(5000)).value).to.deep.equal(Array(5000).fill({ a: [1] }));
  });

  it('reads such brackets after an indented document marker', () => {
    expect(read(' ---\nb: [\n1\n]\n')).to.equal('{"b":[1]}');
  });

  it('reads a blank line of megabytes between brackets', () => {
    expect(read(`a: [\n${' '.repeat(BODY_LIMIT)}\n]`)).to.equal('{"a":[]}');
  });

  it('reports duplicates, but not the override of a merged key', () => {
    const { value, duplicates } = decodeYaml('a: &a {x: 1, z: 1}\nb:\n- <<: *a\n  x: 2\n  w: 1\n  w: 3');
    expect(value).to.deep.equal({ a: { x: 1, z: 1 }, b: [{ x: 2, z: 1, w: 3 }] });
    expect(duplicates).to.deep.equal(['b[0].w']);
  });

  const bomb = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join('\n');
  for (const [what, text, message] of [
    ['bad indentation', 'a: 1\n  secret: 2', 'line 2: bad indentation'],
    ['an open bracket', 'a: [secret\nb: 1\nc: 2', 'line 2: missed comma'],
    ['an open quote in a long text', `a: "secret\n${'b\n'.repeat(100_000)}`, 'not closed'],
    ['endless lines to indent', `${' '.repeat(100_000)}a: [\n${'secret,\n'.repeat(100_000)}]`, 'need indenting'],
    ['infinity', 'a: 1\nb: .inf', 'line 2: JSON has no infinity'],
    ['a null key', '~: secret', 'a key must be'],
    ['a list as a key', '[secret]: 1', 'a key must be'],
    ['a wrong tag', '!!int secret', 'not a valid !!int'],
    ['a malformed tag', '!secret^ a', 'tag name'],
    ['an undeclared tag', '!secret!a b', 'undeclared tag handle'],
    ['an unknown anchor', 'a: *secret', 'unknown anchor'],
    ['a cycle', '&secret [*secret]', 'contains it'],
    ['a merge of text', '<<: secret', 'needs a map'],
    ['an alias bomb', `a0: &a0 []\n${bomb}`, 'excessive aliasing'],
    ['many copies of a long string', `- &a ${'x'.repeat(100_000)}\n${'- *a\n'.repeat(40)}`, 'excessive aliasing'],
    [
      'a short text that merges many keys',
      `- &a {${[...Array(1000).keys()]}}\n${'- <<: *a\n'.repeat(50)}`,
      'excessive aliasing',
    ],
    [
      'depth built from aliases',
      `- &a ${nested(150)}\n- ${'['.repeat(MAX_TEXT_DEPTH - 150)}*a${']'.repeat(MAX_TEXT_DEPTH - 150)}`,
      'maximum depth',
    ],
    ['endless brackets', '['.repeat(BODY_LIMIT), 'maximum depth'],
    ['endless dashes', '- '.repeat(BODY_LIMIT / 2), 'maximum depth'],
  ]) {
    it(`refuses ${what} without quoting it`, () => {
      const error = refusal(() => decodeYaml(text));
      expect(error.message).to.include(message).and.not.include('secret');
      expect(error.cause).to.be.undefined;
    });
  }

  it('has the depth limit of JSON, in either style', () => {
    const block = (depth: number) => Array.from({ length: depth }, (_, i) => `${' '.repeat(i)}a:`).join('\n') + ' b';
    for (const text of [nested, block]) {
      expect(read(text(MAX_TEXT_DEPTH))).to.have.length.at.least(2 * MAX_TEXT_DEPTH);
      refusal(() => decodeYaml(text(MAX_TEXT_DEPTH + 1)));
    }
  });

  it('gives a value that survives a round trip, or a 400, for any text', () => {
    const pieces = [
      ...'[]{},"\'\\|>#\t\n\n a1~',
      '- ',
      ': ',
      '? ',
      'a: ',
      '\n  ',
      '&a ',
      '*a ',
      '<<: ',
      '!!int ',
      '---',
    ];
    const check = (text: string) => {
      const result = outcome(() => decodeYaml(text));
      if (result instanceof StatusError) expect(result.code).to.equal(400);
      else expect(jsonEqual(decodeYaml(encodeYaml(result.value)).value, result.value)).to.be.true;
    };
    forAll(soup(pieces), check, 5000);
  });
});

describe('decodeYaml of several documents', () => {
  for (const [rest, more] of [
    ['', false],
    ['---\n', false],
    ['...\n---\n# none\n---\n', false],
    ['---\nb: 2\n', true],
    ['---\n---\n{}\n', true],
    ['---\n*unknown\n', true],
  ] as const) {
    it(`reads the first, and tells whether ${JSON.stringify(rest)} holds another`, () => {
      const { value, hasMoreDocuments = false } = decodeYaml(`---\na: 1\n${rest}`);
      expect([value, hasMoreDocuments]).to.deep.equal([{ a: 1 }, more]);
    });
  }
});

describe('decodeYamlDocuments', () => {
  it('reads every document that is not empty', () => {
    expect(decodeYamlDocuments('---\na: 1\n---\n# none\n---\nb: no\n...\n')).to.deep.equal([{ a: 1 }, { b: false }]);
  });

  it('keeps an anchor to its own document', () => {
    expect(refusal(() => decodeYamlDocuments('&a 1\n---\n*a')).message).to.include('line 3');
  });
});

describe('encodeYaml', () => {
  it('lays out an object as Kubernetes does', () => {
    const value = {
      size: '10Gi',
      list: [{ a: null }, []],
      id: numberFrom('9007199254740993'),
      file: 'a\nb\n',
      no: undefined,
    };
    expect(encodeYaml(value)).to.equal('file: |\n  a\n  b\nid: 9007199254740993\nlist:\n- a: null\n- []\nsize: 10Gi\n');
  });

  it('quotes text that some reader would take for something else', () => {
    for (const text of ['yes', 'n', '0755', '1e3', '1_0', '0x1f', '.5', '<<', '~', '', '1:30', '2024-01-01', '1e999']) {
      expect(encodeYaml(text)).to.equal(`"${text}"\n`);
    }
  });

  for (const [value, text] of [
    [[[1, 2], { a: [{ b: {} }], c: { d: undefined } }], '- - 1\n  - 2\n- a:\n  - b: {}\n  c: {}\n'],
    [{ a: { b: 'c\n\n d' }, e: 'f\n\n' }, 'a:\n  b: |-\n    c\n\n     d\ne: |+\n  f\n\n'],
    [{ '---': { '---': '- a' }, 'a\nb': [1, 2] }, '"---":\n  ---: "- a"\n? "a\\nb"\n: - 1\n  - 2\n'],
    [['a#b:c', 'a #b', 'a:', '-a', '='], '- a#b:c\n- "a #b"\n- "a:"\n- -a\n- "="\n'],
    ['\0\x01\t"\\\x85\u00e9\ufeff\ud800', '"\\0\\x01\\t\\"\\\\\\N\u00e9\\uFEFF\ufffd"\n'],
  ] as const) {
    it(`writes ${JSON.stringify(text)}`, () => expect(encodeYaml(value)).to.equal(text));
  }

  it('marks a key that is too long to stand alone', () => {
    const [fits, long] = ['k'.repeat(1024), 'k'.repeat(1025)];
    expect(encodeYaml({ [fits]: 1, [long]: 2 })).to.equal(`${fits}: 1\n? ${long}\n: 2\n`);
  });

  it('writes a string of megabytes', () => {
    const value = { a: `${'x'.repeat(BODY_LIMIT)}\u0085` };
    expect(jsonEqual(decodeYaml(encodeYaml(value)).value, value)).to.be.true;
  });

  it('writes what reads back the same', () => {
    forAll(jsonValue, (value) => expect(jsonEqual(decodeYaml(encodeYaml(value)).value, value)).to.be.true, 2000);
  });
});

describe('encodeYamlInPieces', () => {
  const below = (depth: number, value: unknown) => Array.from({ length: depth }).reduce((a) => ({ a }), value);

  for (const [what, value] of Object.entries({
    'a deep list': below(190, Array(1000).fill(0)),
    'a deep text of many lines': below(190, 'a\n'.repeat(1000)),
    'a long line of surrogate pairs': [`a${'😀'.repeat(100_000)}`, `a\n${'😀'.repeat(100_000)}`],
    'a long key and value with escapes': { ['\x01😀'.repeat(50_000)]: '\x01😀'.repeat(50_000) },
  })) {
    it(`writes ${what} in short pieces that can be sent one by one`, () => {
      const pieces = Array.from(encodeYamlInPieces(value), (piece) => Buffer.from(piece));
      expect(pieces).to.have.length.above(2);
      expect(Math.max(...pieces.map(({ length }) => length))).to.be.below(128_000);
      expect(jsonEqual(decodeYaml(Buffer.concat(pieces).toString()).value, value)).to.be.true;
    });
  }

  it('writes lists of one item that join into one list', () => {
    const check = (items: unknown[]) => {
      const text = items.flatMap((item) => [...encodeYamlInPieces([item])]).join('');
      expect(jsonEqual(decodeYaml(`items:\n${text}`).value, { items })).to.be.true;
    };
    check(['ends in a blank line\n\n', 1]);
    forAll(fc.array(jsonValue, { minLength: 1, maxLength: 3 }), check);
  });

  it('throws for a value that is thousands of levels deep', () => {
    expect(() => [...encodeYamlInPieces(below(9000, 1))]).to.throw('nested too deeply');
  });
});
