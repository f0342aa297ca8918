import { expect } from 'chai';
import * as names from '../../../apis/meta/names.js';

const long = (length: number) => 'a'.repeat(length);

describe('names', () => {
  const rules: [string, (text: string) => boolean, string[], string[]][] = [
    ['a DNS-1035 label', names.isDns1035Label, ['a', 'a-1', long(63)], ['', '1a', 'a-', 'A', 'a.b', 'a\n', long(64)]],
    ['a DNS-1123 label', names.isDns1123Label, ['1a', long(63)], ['', '-a', 'a.b', long(64)]],
    ['a subdomain', names.isDns1123Subdomain, ['a.1-b', long(253)], ['', 'a..b', 'a.', 'a-.b', long(254)]],
    ['a path segment', names.isPathSegment, ['a:B é', '...'], ['', '.', '..', 'a/b', '%2e']],
    [
      'a qualified name',
      (text) => !names.qualifiedNameProblem(text),
      ['A_b.c', `${long(253)}/${long(63)}`],
      ['', '/a', 'a/', 'A/b', 'a/b/c', '_a', long(64)],
    ],
    ['a label value', (text) => !names.labelValueProblem(text), ['', 'A_b.c'], ['a/b', 'a_', 'é', long(64)]],
  ];
  for (const [what, accepts, good, bad] of rules) {
    it(`tells ${what}`, () => expect([...good, ...bad].filter(accepts)).to.deep.equal(good));
  }

  it('says what is wrong', () => {
    expect(names.dns1035LabelProblem(long(64))).to.equal('must be no more than 63 characters');
    expect(names.dns1035LabelProblem('1')).to.include('start with an alphabetic character');
    expect(names.qualifiedNameProblem('A/b')).to.match(/^prefix part a lowercase RFC 1123 subdomain/);
    expect(names.pathSegmentProblem('a/b')).to.equal("may not contain '/'");
  });

  it('generates names that fit', () => {
    expect(names.generateName('db-')).to.match(/^db-[bcdfghjklmnpqrstvwxz24-9]{5}$/);
    expect(names.generateName(long(100))).to.have.length(63);
    expect(names.generateName(long(100), 20)).to.match(/^a{15}[^a]{5}$/);
  });
});
