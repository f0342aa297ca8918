import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { downloadFirst } from '../support/downloads.js';
import { run } from '../support/run.js';
import { findTool } from '../support/tools.js';

const actionlint = downloadFirst(() => findTool('actionlint'));
const FOLDER = packageFile('.github/workflows');

describe('the GitHub workflows', () => {
  it('pass actionlint', async () => {
    const program = await actionlint();
    const files = fs.readdirSync(FOLDER).map((file) => path.join(FOLDER, file));
    // shellcheck is installed beside it, and checks the `run` steps.
    const env = { PATH: [path.dirname(program), process.env.PATH].join(path.delimiter) };
    const { status, stdout, stderr } = await run(program, files, { env, cwd: packageFile('.') });
    expect(status, stdout + stderr).to.equal(0);
  });

  it('build every image that the Dockerfile has', () => {
    const dockerfile = fs.readFileSync(packageFile('Dockerfile'), 'utf8');
    const targets = [...dockerfile.matchAll(/^FROM runtime AS (\S+)/gm)].map(([, target]) => target);
    const jobs = (file: string) => (decodeYaml(fs.readFileSync(path.join(FOLDER, file), 'utf8')).value as any).jobs;
    const published = jobs('release.yaml').publish.strategy.matrix.include.map(({ target }: any) => target);
    expect(published).to.have.members(targets);
    expect(jobs('test.yaml').image.strategy.matrix.target).to.have.members(targets);
  });
});
