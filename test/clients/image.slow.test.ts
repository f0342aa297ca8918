import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { freePort, LOOPBACK } from '../../controlplane/ports.js';
import { SERVER_ACCOUNT } from '../../controlplane/server-account.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { testCluster } from '../support/cluster.js';
import { buildWithoutEngine, type Stage } from './dockerfile.js';
import { expectOnlyTheProgram, expectToServe, output } from './packaging.js';

/** Where the base image has Node. */
const NODE = '/nodejs/bin/node';

describe('the Dockerfile, carried out without a container engine', function () {
  this.timeout(300_000);
  let stages: Map<string, Stage>;

  before(async () => {
    stages = await buildWithoutEngine();
  });

  function entrypointOf({ root, entrypoint }: Stage) {
    const [node, script] = entrypoint!;
    expect(node).to.equal(NODE);
    return path.join(root, script);
  }

  it('ships the built program with its production dependencies, and no native code', () => {
    const app = path.join(stages.get('runtime')!.root, 'app');
    expect(fs.readdirSync(app)).to.have.members(['LICENSE', 'dist', 'node_modules', 'package.json']);

    const { packages } = JSON.parse(fs.readFileSync(packageFile('package-lock.json'), 'utf8'));
    const shipped = Object.keys(packages).filter((folder) => fs.existsSync(path.join(app, folder, 'package.json')));
    expect(shipped).to.include('node_modules/express');
    expect(shipped.filter((folder) => packages[folder].dev)).to.be.empty;
    // One build serves amd64 and arm64.
    expect(fs.readdirSync(app, { recursive: true }).filter((file) => String(file).endsWith('.node'))).to.be.empty;
  });

  it('ships neither the benchmark nor the generators', () => {
    expectOnlyTheProgram(path.join(stages.get('runtime')!.root, 'app'));
  });

  it('gives by default an image that runs as no root, on a port that needs none', async () => {
    const stage = [...stages.values()].at(-1)!;
    expect(stage.user).to.match(/^[1-9]\d*:[1-9]\d*$/);
    expect(Number(stage.port)).to.be.above(1023);
    expect(stage.env.COZY_APISERVER_SECURE_PORT).to.equal(stage.port);
    expect(await output(process.execPath, [entrypointOf(stage), '--version'], stage)).to.match(/^\d+\.\d+\.\d+/);
  });

  it("gives a drop-in that runs as root on the program's own port 443", async () => {
    const stage = stages.get('drop-in')!;
    expect(stage).to.include({ user: '0:0', port: '443' });
    expect(stage.env).not.to.have.property('COZY_APISERVER_SECURE_PORT');
    expect(await output(process.execPath, [entrypointOf(stage), 'serve', '--help'])).to.match(/--secure-port.*\b443\b/);
  });

  it("serves with the two arguments of Cozystack's Deployment, and ends well on SIGTERM", async () => {
    const cluster = await testCluster();
    const plane = cluster.controlPlane;
    const stage = stages.get('drop-in')!;
    const { certFile, keyFile } = plane.pki.serving;
    const port = await freePort();
    const token = await plane.serviceAccountToken(SERVER_ACCOUNT.namespace, SERVER_ACCOUNT.name);
    const server = plane.spawn({
      name: 'drop-in',
      command: process.execPath,
      args: [entrypointOf(stage), `--tls-cert-file=${certFile}`, `--tls-private-key-file=${keyFile}`],
      // These stand for what a Pod has: an account, and a network of its own.
      env: {
        ...stage.env,
        COZY_APISERVER_KUBECONFIG: plane.kubeconfig('drop-in', { token }),
        COZY_APISERVER_BIND_ADDRESS: LOOPBACK,
        COZY_APISERVER_SECURE_PORT: String(port),
      },
    });
    try {
      const client = plane.client({ token: plane.adminToken }, port);
      await server.waitUntil('ready', async () => (await client.get('/readyz')).code === 200);
      await expectToServe(cluster, client);
    } finally {
      await server.stop();
    }
    expect(server.exitCode).to.equal(0);
  });
});
