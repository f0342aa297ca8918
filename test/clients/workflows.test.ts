import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { decodeYaml, encodeYaml } from '../../apis/codec/yaml-codec.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { MAIN } from '../cmd/cli.js';
import { workspace } from '../cmd/offline/workspace.js';
import { downloadFirst } from '../support/downloads.js';
import { application, ownDefinition } from '../support/objects.js';
import { run } from '../support/run.js';
import { findTool } from '../support/tools.js';

const actionlint = downloadFirst(() => findTool('actionlint'));
const FOLDER = packageFile('.github/workflows');
const RECIPE = packageFile('examples/ci/github-actions.yaml');

describe('the GitHub workflows', () => {
  it('pass actionlint', async () => {
    const program = await actionlint();
    const files = fs.readdirSync(FOLDER).map((file) => path.join(FOLDER, file));
    files.push(RECIPE);
    // shellcheck is installed beside it, and checks the `run` steps.
    const env = { PATH: [path.dirname(program), process.env.PATH].join(path.delimiter) };
    const { status, stdout, stderr } = await run(program, files, { env, cwd: packageFile('.') });
    expect(status, stdout + stderr).to.equal(0);
  });

  it('include a recipe whose last step refuses a change of an immutable field', async () => {
    const database = (storageClass: string) => encodeYaml(application('Postgres', 'db', { storageClass }));
    const { folder, write } = workspace({
      'apps/db.yaml': database('fast'),
      'platform/postgres.json': ownDefinition('postgres'),
    });
    const commit = 'git add . && git -c user.name=test -c user.email=test@example.com commit -qm change';
    const shell = (script: string) =>
      run('bash', ['-ec', script], { cwd: folder, env: { RUNNER_TEMP: workspace({}).folder } });
    await shell(`git init -q && ${commit}`);
    write('apps/db.yaml', database('slow'));
    const { steps } = (decodeYaml(fs.readFileSync(RECIPE, 'utf8')).value as any).jobs.validate;
    const { status, stdout, stderr } = await shell(
      `${commit}; cozy-apiserver() { node '${MAIN}' "$@"; }\n${steps.at(-1).run}`,
    );
    expect(status, stderr).to.equal(1);
    expect(stdout).to.match(/^::error file=apps\/db.yaml,line=6,col=3::.*immutable/);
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
