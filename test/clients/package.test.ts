import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { Replica } from '../../controlplane/replica.js';
import { Daemon } from '../../controlplane/system/daemon.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { testCluster } from '../support/cluster.js';
import { expectOnlyTheProgram, expectToServe, NPM_ENV, output, temporaryFolder } from './packaging.js';

const { version } = JSON.parse(fs.readFileSync(packageFile('package.json'), 'utf8'));

const npm = (cwd: string, ...args: string[]) => output('npm', args, { cwd, env: NPM_ENV });
const git = (cwd: string, ...args: string[]) => output('git', args, { cwd });

/** A repository of its own with the checkout's files as they are now, and nothing built. */
async function copyOfCheckout() {
  const [from, to] = [packageFile('.'), temporaryFolder('source')];
  await git(to, 'init', '--quiet');
  await git(from, `--git-dir=${to}/.git`, '--work-tree=.', 'add', '--all');
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  await git(to, ...author, 'commit', '--quiet', '--no-verify', '--message=Copy');
  await git(to, 'reset', '--quiet', '--hard');
  return to;
}

/** Each installs the repository below `project`, and gives the folders of the package and of its commands. */
const INSTALLS: Record<string, (repository: string, project: string) => Promise<{ root: string; bin: string }>> = {
  async 'into a project from npm pack'(repository, project) {
    fs.symlinkSync(packageFile('node_modules'), path.join(repository, 'node_modules'));
    await npm(repository, 'pack');
    fs.writeFileSync(path.join(project, 'package.json'), '{}');
    await npm(project, 'install', path.join(repository, `cozy-apiserver-${version}.tgz`));
    return { root: `${project}/node_modules/cozy-apiserver`, bin: `${project}/node_modules/.bin` };
  },
  async 'globally from a git URL'(repository, project) {
    await npm(project, 'install', '--global', `--prefix=${project}`, `git+${pathToFileURL(repository)}`);
    return { root: `${project}/lib/node_modules/cozy-apiserver`, bin: `${project}/bin` };
  },
};

for (const [how, install] of Object.entries(INSTALLS)) {
  describe(`the package, installed ${how}`, function () {
    this.timeout(600_000);
    let project: string;
    let root: string;
    let program: string;

    before(async () => {
      project = temporaryFolder('project');
      const installed = await install(await copyOfCheckout(), project);
      root = installed.root;
      program = path.join(installed.bin, 'cozy-apiserver');
    });

    it('holds no hack/', () => {
      expectOnlyTheProgram(root);
    });

    it('gives its help and its version, and loads no library for that but the parser of flags', async () => {
      // V8 lists every script that it has loaded.
      const env = { NODE_V8_COVERAGE: temporaryFolder('coverage') };
      expect(await output(program, ['--version'], { env })).to.equal(`${version}\n`);
      expect(await output(program, ['--help'], { env })).to.match(/^ {2}serve .*^ {2}dev /ms);
      expect(await output(program, ['serve', '--help'], { env })).to.contain('--tls-cert-file');
      const plugin = path.join(path.dirname(program), 'kubectl-cozy');
      expect(await output(plugin, ['--help'], { env })).to.match(/^Usage: kubectl cozy .*^ {2}undo /ms);

      const libraries = fs
        .readdirSync(env.NODE_V8_COVERAGE)
        .flatMap((file) => JSON.parse(fs.readFileSync(path.join(env.NODE_V8_COVERAGE, file), 'utf8')).result)
        .flatMap(({ url }) => /.*node_modules\/([^/]+)/.exec(url)?.[1] ?? []);
      expect([...new Set(libraries)]).to.have.members(['cozy-apiserver', 'commander']);
    });

    it('serves', async () => {
      const cluster = await testCluster();
      const server = await Replica.spawn(cluster.controlPlane, { command: [program, 'serve'] });
      try {
        await server.whenReady();
        await expectToServe(cluster, server.admin);
      } finally {
        await server.stop();
      }
    });

    it('runs dev, and the commands that dev prints', async () => {
      const env = { XDG_DATA_HOME: path.join(project, 'data'), KUBECACHEDIR: path.join(project, 'kubectl') };
      const logFile = path.join(project, 'dev.log');
      const dev = new Daemon({ name: 'dev', command: program, args: ['dev'], env, logFile });
      try {
        await dev.waitUntil('ready', async () => dev.log().includes('Ctrl-C stops everything'), 200);
        const commands = dev
          .log()
          .match(/^ {2}.*/gm)!
          .join('\n');
        expect(commands).to.contain(`${root}/examples/dev/pool.yaml`);
        expect(await output('sh', ['-ec', commands], { env, cwd: project })).to.contain('factory.example.com');
      } finally {
        await dev.stop();
      }
      expect(dev.exitCode).to.equal(0);
    });
  });
}
