import { expect } from 'chai';
import { run } from '../support/run.js';

describe('colour', () => {
  it('is only for a terminal, and not with NO_COLOR', async () => {
    const script = `
      const { paint } = await import(${JSON.stringify(new URL('../../cmd/output.ts', import.meta.url))});
      const lines = [[true, ''], [true, '1'], [false, '']].map(([isTTY, NO_COLOR]) => {
        process.stdout.isTTY = isTTY;
        Object.assign(process.env, { NO_COLOR, TERM: 'xterm' });
        return paint('a', 'red');
      });
      process.stdout.write(JSON.stringify(lines));`;
    const { stdout } = await run(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script]);
    expect(JSON.parse(stdout)).to.eql(['\x1b[31ma\x1b[0m', 'a', 'a']);
  });
});
