import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { Daemon } from '../../controlplane/system/daemon.js';

describe('a daemon', () => {
  let folder: string;
  beforeEach(() => (folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-daemon-'))));
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  const start = (command: string, ...args: string[]) =>
    new Daemon({ name: 'it', command, args, logFile: `${folder}/log` });
  const failureOf = (daemon: Daemon) => daemon.waitUntil('ready', async () => false).catch((error) => error.message);

  it('fails a wait at once when it dies, and quotes its log', async () => {
    expect(await failureOf(start('sh', '-c', 'echo out of disk; exit 3'))).to.match(
      /it exited with code 3.*\nout of disk/,
    );
  });

  it('fails a wait when its program is missing', async () => {
    expect(await failureOf(start(`${folder}/missing`))).to.match(/it could not be run .*ENOENT/);
  });

  it('is killed when it ignores the request to stop', async () => {
    const daemon = start('sh', '-c', 'trap "" TERM; echo up; exec sleep 60');
    await daemon.waitUntil('up', async () => daemon.log().includes('up'));
    await daemon.stop(0.05);
    expect(await daemon.exited).to.equal('was ended by SIGKILL');
  });
});
