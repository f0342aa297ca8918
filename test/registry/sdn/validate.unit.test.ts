import { expect } from 'chai';
import { validateSpec } from '../../../registry/sdn/validate.js';

describe('the DNS names of a SecurityGroup', () => {
  const errorsOf = (selector: object) => validateSpec({ egress: [{ toFQDNs: [selector] }] });
  const textsOf = (length: number): string[] =>
    length ? textsOf(length - 1).flatMap((text) => [...'aZ7-_.*/'].map((last) => text + last)) : [''];
  /** The patterns of Cilium's CRD. */
  const CILIUM = { matchName: /^([-a-zA-Z0-9_]+[.]?)+$/, matchPattern: /^([-a-zA-Z0-9_*]+[.]?)+$/ };

  for (const [key, pattern] of Object.entries(CILIUM)) {
    it(`takes every short ${key} that Cilium takes, and no other`, () => {
      const differs = (text: string) => (errorsOf({ [key]: text }).length === 0) !== pattern.test(text);
      expect([1, 2, 3, 4].flatMap(textsOf).filter(differs)).to.eql([]);
    });

    it(`refuses a ${key} that is too long, or is bad only at its end`, () => {
      expect(errorsOf({ [key]: 'a'.repeat(255) })).to.eql([]);
      for (const text of ['a'.repeat(256), `${'a'.repeat(250)}!`, 'a.example\n', 'bücher.example']) {
        expect(errorsOf({ [key]: text }).map(({ field }) => field)).to.eql([`spec.egress[0].toFQDNs[0].${key}`]);
      }
    });
  }

  it('refuses a name and a pattern in one selector', () => {
    expect(errorsOf({ matchName: 'a.example', matchPattern: '*.example' })[0].message).to.include('only one');
  });
});
