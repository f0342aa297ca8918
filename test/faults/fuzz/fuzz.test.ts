import { expect } from 'chai';
import fc from 'fast-check';
import { FUZZ_ROUNDS, SEED } from '../settings.js';
import { GRAMMARS, pump, randomFrames, shortTexts } from './inputs.js';
import type { ParserName } from './parsers.js';
import { Sandbox } from './sandbox.js';

const RUNS = { short: 400 * FUZZ_ROUNDS, long: 3 * FUZZ_ROUNDS };

describe(`each parser answers within the caps, with a result or its own error (seed ${SEED})`, function () {
  this.timeout(120_000 * FUZZ_ROUNDS);
  const sandbox = new Sandbox();
  after(() => sandbox.stop());

  for (const parser of Object.keys(GRAMMARS) as ParserName[]) {
    const grammar = GRAMMARS[parser];

    it(parser, async () => {
      const outcomes = new Set<string>();
      const short = fc.asyncProperty(shortTexts(grammar), async (text) => {
        outcomes.add(await sandbox.parse(parser, text));
      });
      await fc.assert(short, { seed: SEED, numRuns: RUNS.short });
      expect([...outcomes], 'inputs that get past the syntax').to.include('accepted');

      // The shorter text stays under the limits on depth and count, where the longer is refused at once.
      const long = fc.asyncProperty(randomFrames(grammar) as fc.Arbitrary<string[]>, async (frame) => {
        for (const length of [30_000, grammar.maxLength]) await sandbox.parse(parser, pump(frame, length));
      });
      const examples = (grammar.frames ?? []).map((frame): [string[]] => [frame]);
      await fc.assert(long, { seed: SEED, numRuns: examples.length + RUNS.long, examples, endOnFailure: true });
    });
  }
});

describe('the fuzzer’s sandbox', () => {
  const heavy = pump(['[', '{},', '{}', '', ']'], 2 ** 23);
  const failureIn = (sandbox: Sandbox) => sandbox.parse('JSON', heavy).catch((error) => error.message);

  it('stops a parser at the cap on time', async () => {
    expect(await failureIn(new Sandbox({ ms: 1 }))).to.equal('no answer within 1 ms');
  });

  it('stops a parser at the cap on memory', async () => {
    expect(await failureIn(new Sandbox({ heapMb: 48 }))).to.include('more than 48 MiB');
  });
});
