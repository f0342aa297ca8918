import { expect } from 'chai';
import fc from 'fast-check';
import { misspeltName, spellingDistance, suggestion } from '../../../openapi/validation/spelling.js';

const NAMES = ['subnets', 'size', 'storageClass', 'Postgres', 'host', 'replicas', 'db', 'runStrategy'];

describe('a suggestion', () => {
  for (const [key, name] of [
    ['sise', 'size'],
    ['szie', 'size'],
    ['storageclass', 'storageClass'],
    ['storage_class', 'storageClass'],
    ['storage', 'storageClass'],
    ['storageClassName', 'storageClass'],
    ['postgres', 'Postgres'],
    ['DB', 'db'],
  ]) {
    it(`for ${key} is ${name}`, () => expect(suggestion(key, NAMES)).to.equal(`; did you mean "${name}"?`));
  }

  for (const key of ['running', 'port', 'id', 'secrets', 's', '']) {
    it(`is not made for "${key}"`, () => expect(suggestion(key, NAMES)).to.equal(''));
  }

  it('misses no slip by giving up early on words that are not alike', () => {
    const word = fc.string({ unit: fc.constantFrom('a', 'b'), minLength: 9, maxLength: 13 });
    fc.assert(
      fc.property(word, word, (a, b) => (misspeltName(a, [b]) === b) === spellingDistance(a, b) <= 3),
      { seed: 1, numRuns: 2000 },
    );
  });

  it('rests on the same distance as the definition by recursion gives', () => {
    const distance = (a: string, b: string): number => {
      if (!a || !b) return a.length + b.length;
      const swap = a[0] === b[1] && a[1] === b[0] ? 1 + distance(a.slice(2), b.slice(2)) : Infinity;
      const replace = Number(a[0] !== b[0]) + distance(a.slice(1), b.slice(1));
      return Math.min(swap, replace, 1 + distance(a.slice(1), b), 1 + distance(a, b.slice(1)));
    };
    const word = fc.string({ unit: fc.constantFrom('a', 'b', 'c'), maxLength: 5 });
    fc.assert(
      fc.property(word, word, (a, b) => spellingDistance(a, b) === distance(a, b)),
      { seed: 1, numRuns: 500 },
    );
  });
});
