import { spawnSync } from 'node:child_process';
import { expect } from 'chai';
import { matches, scriptOf } from './story.js';

describe("the test of the manual's commands", () => {
  it('notices output that differs, but not ages or the width of columns', () => {
    expect(matches('NAME  AGE\ndb  2s', 'NAME     AGE\ndb       1m3s\n')).to.equal(true);
    expect(matches('a ... c\n...\nz', 'a b c\nx\ny\nz\n')).to.equal(true);
    expect(matches('db 2', 'db 3\n')).to.equal(false);
    expect(matches('a', 'a\nb\n')).to.equal(false);
    expect(matches('a ... c', 'a b\nb c\n')).to.equal(false);
  });

  it('notices a command that fails, and one that should have', () => {
    const exitCode = (commands: string) => spawnSync('bash', ['-c', scriptOf([{ commands }])]).status;
    expect(['true', 'false # fails', 'false\ntrue', 'true # fails with 500'].map(exitCode)).to.deep.equal([0, 0, 1, 1]);
  });
});
