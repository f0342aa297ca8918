import { expect } from 'chai';
import fc from 'fast-check';
import { parseReferences } from '../../../registry/apps/definitions/references.js';
import { kindsToRead, referrerOf, usersOf } from '../../../registry/protection/guards/usage.js';

const KINDS = ['A', 'B', 'C', 'D'];
const NAMES = ['x', 'y', 'z'];

const uses = fc.record(Object.fromEntries(KINDS.map((kind) => [kind, fc.subarray(NAMES, { maxLength: 2 })])));
const worlds = fc
  .tuple(
    fc.array(fc.subarray(KINDS), { minLength: KINDS.length, maxLength: KINDS.length }),
    fc.uniqueArray(fc.tuple(fc.nat(KINDS.length - 1), fc.constantFrom(...NAMES), uses), {
      selector: ([kind, name]) => `${kind}${name}`,
    }),
  )
  .map(([referred, applications]) => {
    const definitions: any[] = KINDS.map((kind, index) => ({
      kind,
      schema: {},
      references: parseReferences(JSON.stringify(referred[index].map((used) => ({ path: `${used}[]`, kind: used })))),
    }));
    const all = applications.map(([kind, name, spec]) => referrerOf(definitions[kind], { metadata: { name }, spec }));
    return { definitions, all };
  });

const without = <T>(list: T[], item: T) => list.filter((other) => other !== item);

describe('which applications keep another', () => {
  it('always leaves one that can be deleted', () => {
    const property = fc.property(worlds, ({ all }) => {
      expect(all.length === 0 || all.some((one) => usersOf(one, without(all, one)).length === 0)).to.equal(true);
    });
    fc.assert(property, { seed: 6, numRuns: 300 });
  });

  it('is the same from the kinds that are read as from all', () => {
    const property = fc.property(worlds, ({ definitions, all }) => {
      for (const one of all) {
        const kinds = kindsToRead(one.definition, definitions);
        const read = without(all, one).filter(({ definition }) => kinds.includes(definition));
        expect(usersOf(one, read)).to.eql(usersOf(one, without(all, one)));
      }
    });
    fc.assert(property, { seed: 6, numRuns: 300 });
  });
});
