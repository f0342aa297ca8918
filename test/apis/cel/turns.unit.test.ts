import { expect } from 'chai';
import { compileCel, CostBudget, lazyVariables, toCel } from '../../../apis/cel/environment.js';
import { limitExpressionTime, TURN_MS } from '../../../apis/cel/runtime/turns.js';
import { TooHeavy } from '../../../apis/flowcontrol/too-heavy.js';
import { RuleValidator } from '../../../openapi/rules/validate.js';

/** An object whose `slow` holds the event loop for `ms` at each read, and the turns of the loop in which it was read. */
function slowObject(ms: number) {
  const turns = new Set<number>();
  let turn = 0;
  let ticker = setImmediate(function tick() {
    turn++;
    ticker = setImmediate(tick);
  });
  const object = {
    get slow() {
      turns.add(turn);
      for (const end = performance.now() + ms; performance.now() < end;);
      return true;
    },
  };
  return { object, turns, stop: () => clearImmediate(ticker) };
}

describe('CEL lets other requests run', () => {
  const NAMES = ['object', 'variables'];
  const five = <T>(make: (index: number) => T) => Array.from({ length: 5 }, (_, index) => make(index));
  let probe: ReturnType<typeof slowObject>;
  afterEach(() => probe.stop());

  it('between expressions, however short each is', async () => {
    probe = slowObject(TURN_MS / 4);
    const program = compileCel('object.slow', NAMES);
    for (let i = 0; i < 25; i++) await program.evaluateAsync({ object: toCel(probe.object) });
    expect(probe.turns.size).to.be.at.least(5);
  });

  it('by giving up, where it is told to, on one expression that takes too long', () => {
    probe = slowObject(TURN_MS);
    const program = compileCel('object.slow && (variables.all(a, variables.all(b, a == b)) || true)', NAMES);
    const evaluate = () => program.evaluate({ object: toCel(probe.object), variables: toCel(Array(200).fill(0)) });
    expect(evaluate()).to.equal(true);
    limitExpressionTime(TURN_MS / 2);
    try {
      expect(evaluate).to.throw(TooHeavy);
    } finally {
      limitExpressionTime(Infinity);
    }
  });

  const layouts = {
    'side by side': [five(() => 'object.slow'), five((i) => `variables.v${i}`).join(' && ')],
    'in a chain': [five((i) => (i ? `object.slow && variables.v${i - 1}` : 'object.slow')), 'variables.v4'],
  } as const;
  for (const [layout, [sources, reader]] of Object.entries(layouts)) {
    it(`between variables that are ${layout}`, async () => {
      probe = slowObject(TURN_MS + 1);
      const list = sources.map((source, i) => ({ name: `v${i}`, program: compileCel(source, NAMES) }));
      const budget = new CostBudget();
      const variables = lazyVariables(list, { object: toCel(probe.object) }, budget);
      expect(await compileCel(reader, NAMES).evaluateAsync({ variables }, budget)).to.equal(true);
      expect(probe.turns.size).to.be.at.least(5);
    });
  }

  it('between schema rules', async () => {
    probe = slowObject(TURN_MS + 1);
    const validator = new RuleValidator({ 'x-kubernetes-validations': five(() => ({ rule: '!self.slow' })) }, 'spec');
    expect(await validator.validate(probe.object)).to.have.length(5);
    expect(probe.turns.size).to.equal(5);
  });
});
