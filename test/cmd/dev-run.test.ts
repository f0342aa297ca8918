import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { freePort, listen, requireFreePort } from '../../controlplane/ports.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { kubectlRecipe } from '../support/ci-recipe.js';
import { downloadFirst } from '../support/downloads.js';
import { application } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { cli, MAIN } from './cli.js';

const binaries = downloadFirst(findBinaries);
const SIMULATE = 'dev.cozystack.io/simulate';

describe('cozy-apiserver dev as a test bed', function () {
  this.timeout(180_000);
  let home: string;
  let folders: { XDG_DATA_HOME: string; TMPDIR: string };

  before(async () => {
    await binaries();
    home = fs.mkdtempSync(path.join(os.tmpdir(), "cozy run's-"));
    folders = { XDG_DATA_HOME: path.join(home, 'data'), TMPDIR: path.join(home, 'tmp') };
    fs.mkdirSync(folders.TMPDIR);
  });
  after(() => fs.rmSync(home, { recursive: true }));

  describe('with two runs at once', () => {
    /** Prints its environment as a line of JSON, and exits with the code that it then reads. */
    const COMMAND = `'${process.execPath}' -p 'JSON.stringify(process.env)'; read -r code; exit "$code"`;
    let port: number;
    let [main, other]: ReturnType<typeof startRun>[] = [];
    let env: Record<string, string>;

    function startRun(...args: string[]) {
      const child = spawn(process.execPath, [MAIN, 'dev', '--run', COMMAND, ...args], {
        env: { ...process.env, ...folders },
      });
      const output = { stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr'] as const) child[name].on('data', (chunk) => (output[name] += chunk));
      const environment = async () => {
        await until('the command', () => output.stdout.endsWith('\n') || child.exitCode !== null, 150);
        expect(child.exitCode, output.stderr).to.equal(null);
        return JSON.parse(output.stdout);
      };
      return { child, output, environment, exited: once(child, 'close').then(([code]) => code) };
    }

    before(async () => {
      port = await freePort();
      [main, other] = [startRun('--simulate-flux', '--port', String(port)), startRun()];
      env = await main.environment();
    });

    after(async () => {
      for (const { child } of [main, other]) child.kill();
      await Promise.all([main.exited, other.exited]);
    });

    async function sh(lines: string[], { status = 0, input = {} } = {}) {
      const result = await run('sh', ['-ec', ['exec 2>&1', ...lines].join('\n')], { env, input, cwd: home });
      expect(result.status, result.stdout).to.equal(status);
      return result.stdout;
    }
    const postgres = (name: string, simulate?: string) => ({
      ...application('Postgres', name, {}),
      metadata: { name, annotations: simulate && { [SIMULATE]: simulate } },
    });

    it('ends the command and cleans up on a signal, and exits as the command did', async () => {
      const { KUBECONFIG, API_SERVER } = await other.environment();
      other.child.kill('SIGTERM');
      expect(await other.exited).to.equal(143);
      expect(fs.existsSync(path.dirname(KUBECONFIG))).to.equal(false);
      await requireFreePort(Number(new URL(API_SERVER).port), 'its port');
    });

    it('serves on the port that was asked for', async () => {
      expect(env.API_SERVER).to.equal(`https://127.0.0.1:${port}`);
      expect(await sh(['kubectl config view'])).to.contain(`server: ${env.API_SERVER}\n`);
    });

    it('runs both recipes for CI to their end, when the application turns Ready and when it stalls', async () => {
      const recipes = {
        kubectl: `set -- app.yaml\n${kubectlRecipe()}`,
        http: `'${packageFile('examples/ci/create.sh')}' tenant-root postgreses app.yaml`,
      };
      const outputs = Object.entries(recipes).flatMap(([name, script]) =>
        [undefined, 'stall'].map((simulate) =>
          sh(['cd "$(mktemp -d recipe.XXXXXX)"', 'cat > app.yaml', script], {
            input: postgres(`${name}-${simulate ?? 'ready'}`, simulate),
            status: simulate ? 1 : 0,
          }),
        ),
      );
      const [waited, stalled, polled, stalledToo] = await Promise.all(outputs);
      expect(waited).to.contain('condition met');
      expect(polled).to.contain('http-ready is Ready');
      for (const output of [stalled, stalledToo]) expect(output).to.contain('Stalled: Simulated failure');
    });

    it('takes kubectl cozy through a bad edit, an undo, a suspension, a stall and a retry', async () => {
      const edited = sh(
        [
          'kubectl create -f -',
          'kubectl wait postgres/edited --for=condition=Ready',
          'kubectl scale postgres/edited --replicas=5',
          'kubectl wait postgres/edited --for=condition=Ready=False',
          'kubectl cozy undo postgres/edited --wait',
          'kubectl cozy suspend postgres/edited',
          'kubectl cozy resume postgres/edited --wait',
          'kubectl cozy status postgres/edited',
        ],
        { input: postgres('edited', 'fail@2') },
      );
      const retried = sh(
        [
          'kubectl create -f -',
          `kubectl annotate helmrelease postgres-retried ${SIMULATE}=stall`,
          'kubectl cozy retry postgres/retried --wait || echo "exit $?"',
          `kubectl annotate helmrelease postgres-retried ${SIMULATE}-`,
          'kubectl wait postgres/retried --for=condition=Ready',
          'kubectl cozy retry postgres/retried --force --wait',
        ],
        { input: postgres('retried') },
      );
      const [afterEdit, afterRetry] = await Promise.all([edited, retried]);
      expect(afterEdit).to.match(/^Reason: +Simulated$/m);
      expect(afterEdit.match(/(?<=(Normal|Warning) +)\w+/g)).to.include.members(['Installed', 'Failed', 'Upgraded']);
      expect(afterRetry).to.match(/is Stalled: SimulatedStall.*\nexit 1\n.*is Ready\n$/s);
    });

    it("deletes a release that has Flux's finalizer, and installs its successor afresh", async () => {
      const output = await sh(
        [
          'cat > again.json',
          'kubectl create -f again.json',
          `kubectl patch helmrelease postgres-again --type=merge -p '{"metadata":{"finalizers":["finalizers.fluxcd.io"]}}'`,
          'kubectl delete -f again.json --timeout=30s',
          'kubectl create -f again.json',
          'kubectl wait -f again.json --for=condition=Ready',
          'kubectl get -f again.json -o jsonpath={.status.lastAttemptedReleaseAction}',
        ],
        { input: postgres('again') },
      );
      expect(output).to.match(/\ninstall$/);
    });

    it("exits with the command's code, has left it standard output, and leaves no data", async () => {
      main.child.stdin.end('7\n');
      expect(await main.exited).to.equal(7);
      expect(JSON.parse(main.output.stdout)).to.eql(env);
      expect(main.output.stderr).to.contain('Ready: serving');
      expect(fs.readdirSync(folders.TMPDIR)).to.eql([]);
      expect(fs.existsSync(folders.XDG_DATA_HOME)).to.equal(false);
      await requireFreePort(port, 'its port');
    });
  });

  it('runs no command and leaves no data if the start fails', async () => {
    const assets = path.join(home, 'assets');
    fs.mkdirSync(assets);
    fs.writeFileSync(path.join(assets, 'kube-apiserver'), '#!/bin/sh\necho broken; exit 3\n', { mode: 0o755 });
    const result = await cli(['dev', '--run', 'echo ran'], { env: { ...folders, KUBEBUILDER_ASSETS: assets } });
    expect(result).to.include({ status: 1, stdout: '' });
    expect(result.stderr).to.match(/kube-apiserver exited with code 3.*\nbroken/);
    expect(fs.readdirSync(folders.TMPDIR)).to.eql([]);
  });

  it('refuses bad input before it looks for the binaries or clears any data', async () => {
    const holder = net.createServer().unref();
    const taken = String(await listen(holder));
    const cases: [args: string[], error: string, env?: object][] = [
      [['--port', taken], `cannot use --port ${taken}: another program is already listening`],
      [['--port', '65536'], 'invalid value "65536" for --port'],
      [['--run', ' '], 'It is empty'],
      [['--run', 'true'], "cannot be used with option '--reset'"],
      [['--', '--spec-validation=never'], 'invalid value "never" for --spec-validation'],
      [[], 'for COZY_APISERVER_HISTORY_LIMIT', { COZY_APISERVER_HISTORY_LIMIT: 'ten' }],
    ];
    for (const [args, error, env] of cases) {
      const result = await cli(['dev', '--reset', ...args], { env: { ...folders, ...env } });
      expect(result, error).to.include({ status: 1, stdout: '' });
      expect(result.stderr).to.contain(error);
    }
    holder.close();
    expect(fs.existsSync(folders.XDG_DATA_HOME)).to.equal(false);
  });
});
