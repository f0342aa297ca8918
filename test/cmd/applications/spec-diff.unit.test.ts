import { expect } from 'chai';
import fc from 'fast-check';
import { decodeYaml } from '../../../apis/codec/yaml-codec.js';
import { specDiff } from '../../../cmd/applications/spec-diff.js';

describe('the diff of two specs', () => {
  it('names each field by its path, and marks only the changed items of a list', () => {
    const diff = specDiff(
      { a: { b: 1, same: 1 }, list: [1, 2, 3], gone: null },
      { a: { b: '1', same: 1 }, list: [1, 3] },
    );
    expect(diff).to.eql(['- a.b: 1', '+ a.b: "1"', '- gone: null', '  list:', '  - 1', '- - 2', '  - 3']);
  });

  it('holds both values exactly, and no control character', () => {
    const text = fc.string({ unit: fc.constantFrom('a', ' ', '-', '\n', '\r', '\x1b', '\x9b', '\x7f') });
    const value = fc.oneof(text, fc.array(text));
    const holds = fc.property(value, value, (before, after) => {
      fc.pre(JSON.stringify(before) !== JSON.stringify(after));
      const diff = specDiff({ key: before }, { key: after });
      const without = (mark: string) => diff.flatMap((line) => (line[0] === mark ? [] : `${line.slice(2)}\n`)).join('');
      expect(['+', '-'].map((mark) => decodeYaml(without(mark)).value)).to.eql([{ key: before }, { key: after }]);
      expect(diff.join('')).not.to.match(/\p{Cc}/u);
    });
    fc.assert(holds, { seed: 1, numRuns: 300 });
  });
});
