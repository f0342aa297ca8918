import { expect } from 'chai';
import fc from 'fast-check';
import { shellWord } from '../../diagnostics/shell-word.js';
import { run } from '../support/run.js';

describe('a word for the shell', () => {
  it('reaches the command as it is', async () => {
    const unit = fc.constantFrom(...`ab '"\\$\`*?~#;&|<>(){}[]!=\n\té`);
    const words = ['', 'a.b/c', ...fc.sample(fc.string({ unit }), { seed: 1, numRuns: 200 })];
    const { stdout } = await run('sh', ['-c', `printf '%s\\0' ${words.map(shellWord).join(' ')}`]);
    expect(stdout.split('\0').slice(0, -1)).to.deep.equal(words);
  });
});
