import { expect } from 'chai';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import { portablePattern } from '../../../openapi/publish/portable-pattern.js';
import { SEEDED } from '../generators.js';

describe('portablePattern', () => {
  for (const [source, expected] of [
    ['^(\\+|-)?[0-9]+(?:\\.\\d{1,3})?[a\\-.]$', '^(\\+|-)?[0-9]+(?:\\.\\d{1,3})?[a\\-.]$'],
    ['^.+$', '^[^\\n]+$'],
    ['\\S[\\s,]', '[^\\t\\n\\f\\r ][\\t\\n\\f\\r ,]'],
    ['a\\-b\\_', 'a\\x2db\\x5f'],
    ...['(?i)a', '\\Aa\\z', '[[:alpha:]]', '\\pL', '\\Q.\\E', '[]a]', 'a{', 'a{01}', '\\x{41}'].map((one) => [one]),
  ]) {
    it(`${expected ? 'respells' : 'gives up on'} ${source}`, () => expect(portablePattern(source)).to.equal(expected));
  }

  it('gives a pattern that matches the same texts, in Go and in JavaScript', () => {
    const join = (parts) => fc.array(fc.constantFrom(...parts), { maxLength: 5 }).map((all) => all.join(''));
    const escapes = [...'sSdwWb-_.]\\z0'].map((one) => `\\${one}`);
    const inClass = join([...'a-z.^[]:🙂', ...escapes]).map((text) => `[${text}]`);
    const outside = join([...'a.^$*?|-]{}🙂', '{1,2}', '(a|.)', '(?i)', ...escapes]);
    const source = fc.array(fc.oneof(inClass, outside), { minLength: 1, maxLength: 2 }).map((all) => all.join(''));
    const texts = fc.array(join([...'aAz0-_.]: \r\n\v\u00a0\u2028🙂']), { minLength: 20, maxLength: 20 });
    let compared = 0;
    const property = fc.property(source, texts, (source, texts) => {
      let original;
      try {
        original = RE2JS.compile(source);
      } catch {
        return;
      }
      const portable = portablePattern(source);
      if (portable === undefined) return;
      compared++;
      for (const reader of [new RegExp(portable, 'u'), RE2JS.compile(portable)]) {
        for (const text of texts) expect(reader.test(text), JSON.stringify(text)).to.equal(original.test(text));
      }
    });
    fc.assert(property, SEEDED);
    expect(compared).to.be.above(SEEDED.numRuns / 4);
  });
});
