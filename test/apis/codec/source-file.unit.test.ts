import { expect } from 'chai';
import fc from 'fast-check';
import { SourceFile } from '../../../apis/codec/source-file.js';
import { encodeYaml } from '../../../apis/codec/yaml-codec.js';
import { SEEDED } from '../../openapi/generators.js';

/** The rest of the line from where the field is said to be. */
function textAt(text: string, path: (string | number)[], within?: (string | number)[], document = 0) {
  const file = new SourceFile(text);
  const { line, column } = file.locate(file.documents[document]!.value, path, within);
  return text.split(/\r\n?|\n/)[line - 1]!.slice(column - 1);
}

function pathsIn(value: any): (string | number)[][] {
  if (typeof value !== 'object' || value === null) return [];
  const members = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return members.flatMap(([key, member]) => [[key], ...pathsIn(member).map((path) => [key, ...path])]);
}

/** Gives every key a number of its own, so that finding its text proves the place. */
function withUniqueKeys(value: any, counter = { next: 0 }): any {
  if (Array.isArray(value)) return value.map((item) => withUniqueKeys(item, counter));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.values(value).map((one) => [`k${counter.next++}é`, withUniqueKeys(one, counter)]));
}

const anyObject = fc
  .dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 }), { minKeys: 1 })
  .map((one) => withUniqueKeys(one));
const layouts = fc.constantFrom<(value: any) => string>(
  encodeYaml,
  (value) => JSON.stringify(value),
  (value) => JSON.stringify(value, null, '\t'),
  (value) => `# Заказы\n---\n---\n${encodeYaml(value)}`.replaceAll('\n', '\r\n'),
);
const keyPaths = (value: any) => pathsIn(value).filter((path) => typeof path.at(-1) === 'string');

describe('a source file', () => {
  it('locates every key, in any layout', () => {
    fc.assert(
      fc.property(anyObject, layouts, (value, layout) => {
        const text = layout(value);
        for (const path of keyPaths(value)) expect(textAt(text, path)).to.match(new RegExp(`^"?${path.at(-1)}"?:`));
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });

  it('locates every key of JSON that a string holds', () => {
    fc.assert(
      fc.property(anyObject, layouts, fc.constantFrom(0, 2), (value, layout, indent) => {
        const text = layout({ before: '"', json: JSON.stringify(value, null, indent), after: '"' });
        for (const path of keyPaths(value))
          expect(textAt(text, ['json'], path)).to.match(new RegExp(`^"${path.at(-1)}`));
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });

  const cases: [string, string, (string | number)[], string][] = [
    ['an item of a list', 'a:\n  - x\n  - "y"\n', ['a', 1], '"y"'],
    ['an item of a JSON list', '{"a": [1, "y"]}', ['a', 1], '"y"]}'],
    ['a missing field at the one around it', 'a:\n  b:\n    c: 1\n', ['a', 'b', 'd'], 'b:'],
    ['a missing top field at the first key', '# note\na: 1\nb: 2\n', ['c'], 'a: 1'],
    ['an aliased field at its anchor', 'a: &x\n  b: 1\nc: *x\n', ['c', 'b'], 'b: 1'],
    ['a merged field at its anchor', 'a: &x\n  b: 1\nc:\n  <<: *x\n', ['c', 'b'], 'b: 1'],
    ['the last of two equal keys', 'a: 1\na: 2\n', ['a'], 'a: 2'],
    ['a key in brackets that go on too far left', 'a:\n    b: {x: 1,\nc: 2, d: 3\n}\n', ['a', 'b', 'd'], 'd: 3'],
    ['a key in JSON with a comment', '{"a": 1, # why\n "b": 2}', ['b'], '"b": 2}'],
  ];
  for (const [title, text, path, expected] of cases)
    it(`locates ${title}`, () => expect(textAt(text, path)).to.equal(expected));

  it('reads JSON objects that follow one another', () => {
    expect(textAt('{"a": 1}\n{"a": 2}\n', ['a'], [], 1)).to.equal('"a": 2}');
  });

  it('stays at a string that holds no JSON', () => {
    expect(textAt('a: "{"\n', ['a'], ['b'])).to.equal('a: "{"');
  });

  it("gives JSON's own error for broken JSON", () => {
    expect(() => new SourceFile('{\n  "a": 1\n  "b": 2\n}')).to.throw("invalid JSON at line 3, column 3: expected ','");
  });
});
