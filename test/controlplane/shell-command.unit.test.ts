import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { ShellCommand } from '../../controlplane/system/shell-command.js';
import { until } from '../support/until.js';

describe('a shell command', () => {
  let cwd: string;
  before(() => (cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-shell-'))));
  after(() => fs.rmSync(cwd, { recursive: true }));
  const start = (line: string) => new ShellCommand(line, { cwd, env: process.env });

  it('reports its exit code as a shell does', async () => {
    const lines = ['true', 'exit 7', 'no-such-program 2>/dev/null', 'kill -KILL $$'];
    expect(await Promise.all(lines.map((line) => start(line).exited))).to.eql([0, 7, 127, 137]);
  });

  it("passes a signal on to the shell's children, and waits for their traps", async () => {
    const script = 'trap "sleep 0.2; touch cleaned; exit" TERM; touch started; while :; do sleep 0.1; done';
    const command = start(`sh -c '${script}' 2>/dev/null; true`);
    await until('the trap', () => fs.existsSync(path.join(cwd, 'started')));
    await command.stop('SIGTERM');
    expect(await command.exited).to.equal(143);
    expect(fs.readdirSync(cwd)).to.include('cleaned');
  });
}).timeout(20_000);
