import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { dataDirectoryFor } from '../../cmd/dev/data.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { MAIN } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { downloadFirst } from '../support/downloads.js';
import { application, appsPath, definition } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';

const binaries = downloadFirst(findBinaries);

function commandLines(): [number, string][] {
  if (process.platform !== 'linux') {
    const lines = execFileSync('ps', ['-axww', '-o', 'pid=,command=']).toString().split('\n');
    return lines.map((line) => [parseInt(line), line]);
  }
  return fs
    .readdirSync('/proc')
    .filter(Number)
    .flatMap((pid): [number, string][] => {
      try {
        return [[Number(pid), fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8')]];
      } catch {
        return [];
      }
    });
}

describe('cozy-apiserver dev', function () {
  this.timeout(180_000);
  let home: string;
  const started: ReturnType<typeof startDev>[] = [];

  before(async () => {
    await binaries();
    // The printed commands have to survive a path that needs quoting.
    home = fs.mkdtempSync(path.join(os.tmpdir(), "cozy dev's-"));
  });

  after(async () => {
    await Promise.all(started.map((dev) => dev.stop()));
    fs.rmSync(home, { recursive: true });
  });

  /** Every process of the cluster has the data folder among its arguments. */
  const processes = () => commandLines().filter(([, line]) => line.includes(`${home}/cozy-apiserver/`));

  function startDev(...args: string[]) {
    const env = { ...process.env, XDG_DATA_HOME: home };
    const child = spawn(process.execPath, [MAIN, 'dev', ...args], { env });
    const dev = {
      output: '',
      exited: once(child, 'close').then(([code]) => code),
      async prints(text: string) {
        await until(text, () => dev.output.includes(text) || child.exitCode !== null, 150);
        expect(dev.output).to.contain(text);
        return dev;
      },
      stop(signal: NodeJS.Signals = 'SIGINT') {
        child.kill(signal);
        return dev.exited;
      },
      printed: () => dev.output.split('\n').filter((line) => line.startsWith('  ')),
      exports: () => dev.printed().filter((line) => line.startsWith('  export')),
      /** Runs the lines in a shell that has been given the printed exports. */
      paste(...lines: string[]) {
        return run('sh', ['-ec', [...dev.exports(), ...lines].join('\n')], {
          env: { KUBECACHEDIR: `${home}/kubectl` },
        });
      },
    };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (dev.output += chunk));
    started.push(dev);
    return dev;
  }

  const readyDev = (...args: string[]) => startDev(...args).prints('Ctrl-C stops everything');

  function manifests(name: string, files: Record<string, string>) {
    const folder = path.join(home, name);
    fs.mkdirSync(folder);
    for (const [file, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, file), text);
    return folder;
  }

  describe('in one sitting', () => {
    let dev: ReturnType<typeof startDev>;
    const pool = `'${packageFile('examples/dev/pool.yaml')}'`;
    before(async () => (dev = await readyDev()));

    it('prints commands that create a pool, show its defaults, and post as a tenant', async () => {
      const { status, stdout, stderr } = await dev.paste(...dev.printed(), 'echo; command -v kubectl');
      expect(status, stderr).to.equal(0);
      expect(stdout).to.contain('demo-workers created').and.contain('imageFactoryURL: https://factory.example.com');
      expect(stdout)
        .to.match(/"kind": ?"Postgres"/)
        .and.not.contain('"Failure"');
      expect(stdout.trim().split('\n').at(-1)).to.equal((await binaries()).kubectl);
      expect(dev.output).to.contain('No Flux runs here');
    });

    it('keeps the tenant to its own namespace, the served groups and Events', async () => {
      const tenant = 'kubectl --kubeconfig "$(dirname "$KUBECONFIG")/tenant.kubeconfig"';
      expect((await dev.paste(`${tenant} get postgres`)).stdout).to.contain('demo-');
      expect(await dev.paste(`${tenant} get events`)).to.include({ status: 0 });
      expect((await dev.paste(`${tenant} get postgres -A`)).stderr).to.contain('Forbidden');
      expect((await dev.paste(`${tenant} get helmreleases`)).stderr).to.contain('Forbidden');
    });

    it("fills any kind from application-defaults.yaml, and lets the tenant's admins refresh it", async () => {
      const setSize = (size: string) =>
        `kubectl -n cozy-system patch secret cozystack-values -p '{"stringData":{"application-defaults.yaml":"postgreses: {size: ${size}}"}}'`;
      const refreshAs = (level: string) =>
        `echo '{}' | kubectl --as ana --as-group tenant-root-${level} create -f - --raw ${appsPath('tenant-root', 'postgreses')}/sized/defaults`;
      const create = `echo '${JSON.stringify(application('Postgres', 'sized', {}))}' | kubectl create -f -`;
      const viewed = await dev.paste(setSize('20Gi'), create, setSize('30Gi'), refreshAs('view'));
      expect(viewed.stderr).to.contain('cannot create resource "postgreses/defaults"');
      const size = 'kubectl get postgres sized -o jsonpath={.spec.size}';
      expect((await dev.paste(size)).stdout).to.equal('20Gi');
      const refreshed = await dev.paste(`${refreshAs('admin')} >&2`, size);
      expect(refreshed.stdout, refreshed.stderr).to.equal('30Gi');
    });

    it('refuses a second dev on the same data, even one that would reset it', async () => {
      const second = startDev('--reset');
      expect(await second.exited).to.equal(1);
      expect(second.output).to.match(/another dev \(process \d+\) is using/);
    });

    it('leaves no process behind on Ctrl-C', async () => {
      // For the next test: a user may stop in the middle of the 503 of docs/getting-started.md.
      expect((await dev.paste('kubectl delete clusterrolebinding cozystack-api-secrets')).status).to.equal(0);
      expect(processes()).to.have.length.of.at.least(3);
      expect(await dev.stop()).to.equal(0);
      expect(processes()).to.be.empty;
    });

    it('still has its data after a restart, and the binding again', async () => {
      dev = await readyDev();
      const { status, stderr } = await dev.paste(`kubectl delete -f ${pool}`, `kubectl create -f ${pool}`);
      expect(status, stderr).to.equal(0);
    });

    it('stops, and says why, when a part of it dies', async () => {
      const [pid] = processes().find(([, line]) => line.includes('--data-dir'))!;
      process.kill(pid, 'SIGKILL');
      expect(await dev.exited).to.equal(1);
      expect(dev.output).to.contain('etcd was ended by SIGKILL');
      expect(processes()).to.be.empty;
    });
  });

  for (const signal of ['SIGINT', 'SIGKILL'] as const) {
    it(`clears its data on --reset, and leaves no process after ${signal} during the start`, async () => {
      const marker = path.join(dataDirectoryFor([], { XDG_DATA_HOME: home }), 'etcd', 'marker');
      fs.mkdirSync(path.dirname(marker), { recursive: true });
      fs.writeFileSync(marker, '');
      const dev = startDev('--reset');
      await until('etcd and kube-apiserver', () => processes().length === 2, 120);
      await dev.stop(signal);
      await until('every process to end', () => processes().length === 0);
      expect(fs.existsSync(marker)).to.equal(false);
    });
  }

  it('serves other definitions in place of ours, with the flags after --', async () => {
    const dev = await readyDev(
      '--manifests',
      manifests('widgets', { 'widget.json': JSON.stringify(definition('Widget')) }),
      '--',
      '--application-defaults=false',
    );
    // With the flag on, this would fail the create.
    await dev.paste(
      `kubectl -n cozy-system patch secret cozystack-values -p '{"stringData":{"application-defaults.yaml":"["}}'`,
    );
    const { stdout } = await dev.paste(...dev.printed());
    expect(stdout)
      .to.contain('widgets')
      .and.match(/"kind": ?"Widget"/)
      .and.not.contain('postgres')
      .and.not.contain('"Failure"');
    await dev.stop();
  });

  it('has a data folder for each set of manifests', () => {
    const [a, b] = [manifests('a', {}), manifests('b', {})];
    const folderOf = (...set: string[]) => dataDirectoryFor(set, { XDG_DATA_HOME: home });
    expect(folderOf(a, b)).to.equal(folderOf(`${b}/`, `${b}/../a`));
    expect(new Set([folderOf(), folderOf(a), folderOf(b), folderOf(a, b)]).size).to.equal(4);
  });

  it('names a manifest that it cannot read, before it starts anything', async () => {
    const dev = startDev('--manifests', manifests('broken', { 'bad.yaml': 'kind: [' }));
    expect(await dev.exited).to.equal(1);
    expect(dev.output).to.contain('broken/bad.yaml: ').and.not.contain('Starting');
  });
});
