import { expect } from 'chai';
import { compileCel, CostBudget, CostError, toCel } from '../../../apis/cel/environment.js';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const spec = {
  text: 'a'.repeat(1_000_000),
  numbers: range(100_000),
  labels: Object.fromEntries(range(20_000).map((index) => [`key-${index}`, `value-${index}`])),
  longKeys: Object.fromEntries(range(50).map((index) => [`${'k'.repeat(20_000)}${index}`, index])),
  users: range(5000).map((index) => ({ name: `user-${index}`, roles: ['reader', 'writer'] })),
};
const evaluate = (source: string, budget?: CostBudget) =>
  compileCel(source, ['spec', 'old']).evaluate({ spec: toCel(spec), old: toCel(spec) }, budget);

/** Applies `step` to `x` again and again. */
const iterate = (start: string, step: string, times: number) => `[${start}]${`.map(x, ${step})`.repeat(times)}[0]`;
const forever = (body: string) => `spec.numbers.all(i, spec.numbers.all(j, ${body}))`;
const hugeTree = iterate('[1]', '[x, x]', 60);

describe('the cost of CEL', () => {
  const runaways = {
    'nested loops': forever('true'),
    'errors that are discarded': forever('spec.missing || true'),
    'a long chain of constants': forever(Array(5000).fill('true').join(' && ')),
    'doubling a string': iterate("'a'", 'x + x', 60),
    'doubling bytes': iterate("b'a'", 'x + x', 60),
    'doubling a list': iterate('[1]', 'x + x', 60),
    'a huge range': 'lists.range(9223372036854775807)',
    'comparing a list that shares its halves': `${hugeTree} == ${hugeTree}`,
    'flattening one': `${hugeTree}.flatten(100)`,
    'formatting one': `'%s'.format([${hugeTree}])`,
    'replacing each character with the whole': "spec.text.replace('a', spec.text)",
    'a huge separator': 'spec.labels.map(k, k).join(spec.text)',
    'a search for a long near miss': "spec.text.contains(spec.text.substring(500000) + 'b')",
    'scanning a long string in a loop': forever("spec.text.lowerAscii() != ''"),
    'copying a map with long keys': 'lists.range(200).map(i, spec.longKeys.transformMap(k, v, v))',
    'quadratic set operations': 'sets.equivalent(spec.numbers, spec.numbers)',
    'a quadratic distinct': 'spec.numbers.distinct()',
    'a huge pattern': "'a'.matches(spec.text)",
    'a pattern that expands': `'a'.matches('' + '${'a{1000}'.repeat(1000)}')`,
    'a large pattern over a long text': "spec.text.matches('[ab]{1000}c')",
    'a new pattern at each turn': forever("!'a'.matches('(b{1,30}){1,30}' + string(j))"),
    'searches that each read to the end': "spec.text.substring(800000).findAll('a*b|a')",
  };
  for (const [name, source] of Object.entries(runaways)) {
    it(`stops ${name}`, () => expect(() => evaluate(source)).to.throw(CostError, 'cost limit exceeded'));
  }

  it('lets no operator discard the limit', () => {
    expect(() => evaluate(`${forever('true')} || true`)).to.throw(CostError);
  });

  it('allows linear work on large input', () => {
    for (const source of [
      'spec == old',
      'spec.numbers.all(n, n >= 0 && n < 100000)',
      "spec.labels.all(k, k.matches('^[a-z0-9-]+$') && size(spec.labels) > 0 && spec.labels[k].startsWith('value'))",
      "spec.users.all(u, 'reader' in u.roles && !format.dns1123Label().validate(u.name).hasValue())",
      'spec.users.slice(0, 300).all(a, spec.users.slice(0, 300).exists_one(b, a.name == b.name))',
      "spec.text.matches('^a+$') && spec.text.split(',').size() == 1 && size(spec.text + 'b') > 0",
    ]) {
      expect(evaluate(source), source).to.equal(true);
    }
  });

  it('shares a budget among expressions, and runs none once it is spent', () => {
    const budget = new CostBudget(1000);
    const source = 'lists.range(300).all(n, true)';
    expect(evaluate(source, budget)).to.equal(true);
    expect(budget.exhausted).to.equal(false);
    expect(() => evaluate(source, budget)).to.throw(CostError, 'running out of cost budget');
    expect(budget.exhausted).to.equal(true);
    expect(() => evaluate('true', budget)).to.throw(CostError);
  });

  it('refuses source that is too long or too deep', () => {
    expect(() => compileCel(`'${'a'.repeat(100_000)}'`, [])).to.throw('longer than');
    for (const source of ['('.repeat(5000), `1${'+1'.repeat(5000)}`, `a${'.a'.repeat(5000)}`, '['.repeat(5000)]) {
      expect(() => compileCel(source, ['a'])).to.throw('max recursion depth exceeded');
    }
  });
});
