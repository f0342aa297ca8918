import { validateHeaderValue } from 'node:http';
import { expect } from 'chai';
import fc from 'fast-check';
import { Warnings } from '../../../apiserver/request/warnings.js';

function linesOf(texts: string[]) {
  const warnings = new Warnings();
  for (const text of texts) warnings.add(text);
  return warnings.lines;
}

describe('Warning headers', () => {
  it('are quoted, freed of control characters, and sent once', () => {
    expect(linesOf(['a "b" \\', 'one\r\ntwo', 'a "b" \\', ''])).to.deep.equal([
      '299 - "a \\"b\\" \\\\"',
      '299 - "one two"',
    ]);
  });

  it('are cut to 256 characters each once they pass 4096 in all', () => {
    const [first, second] = ['a'.repeat(4000), 'b'.repeat(300)];
    expect(linesOf([first])).to.deep.equal([`299 - "${first}"`]);
    expect(linesOf([first, second])).to.deep.equal([first, second].map((text) => `299 - "${text.slice(0, 256)}"`));
  });

  it('say how many were left out', () => {
    const lines = linesOf(Array.from({ length: 1000 }, (_, index) => `warning ${index}`));
    expect(lines.at(-1)).to.equal(`299 - "warnings left out: ${1001 - lines.length}"`);
  });

  it('are always valid, and small enough for a Node client', () => {
    const text = fc.tuple(fc.string({ unit: 'binary' }), fc.nat(300)).map(([part, times]) => part.repeat(times));
    const property = fc.property(fc.array(text, { maxLength: 40, size: 'max' }), (texts) => {
      const lines = linesOf(texts);
      for (const line of lines) validateHeaderValue('warning', line);
      expect(lines.map((line) => `Warning: ${line}\r\n`).join('').length).to.be.below(8300);
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });
});
