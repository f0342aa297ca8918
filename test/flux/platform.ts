import fs from 'node:fs';
import { installObjects } from '../../controlplane/manifests.js';
import { freePort, LOOPBACK } from '../../controlplane/ports.js';
import { testCluster, type TestCluster } from '../support/cluster.js';
import { serveArtifacts } from './artifacts.js';
import { chart, DATABASE, DATABASE_DEFAULTS, POOL_CHART } from './charts.js';
import { CRDS } from './crds.js';

const CONTROLLERS = { 'helm-controller': 'HELM_CONTROLLER', 'kustomize-controller': 'KUSTOMIZE_CONTROLLER' };

let shared: ReturnType<typeof start> | undefined;

/** The test cluster with the server, Flux's two controllers, and charts for Database and KubernetesNodes. */
export function fluxPlatform() {
  return (shared ??= start());
}

async function start() {
  const binaries = Object.entries(CONTROLLERS).map(([name, variable]) => {
    const command = process.env[variable];
    if (!command || !fs.existsSync(command))
      throw new Error(`Set ${variable} to a ${name} binary: see docs/development/testing.md#flux.`);
    return { name, command };
  });
  const cluster = await testCluster();
  await installObjects(cluster.admin, CRDS);
  await cluster.define(DATABASE);
  await cluster.server();
  const publish = await serveArtifacts(cluster);
  await publish('cozy-system', 'database', chart('database', DATABASE_DEFAULTS));
  await publish('cozy-system', 'kubernetes-nodes', POOL_CHART);
  for (const binary of binaries) await startController(cluster, binary);
  return { cluster, publish };
}

async function startController({ controlPlane }: TestCluster, binary: { name: string; command: string }) {
  const [metrics, health] = [`${LOOPBACK}:${await freePort()}`, `${LOOPBACK}:${await freePort()}`];
  const daemon = controlPlane.spawn({
    ...binary,
    args: [
      '--feature-gates=ExternalArtifact=true',
      `--metrics-addr=${metrics}`,
      `--health-addr=${health}`,
      // Or it would finish a Helm action that waits for a Gate before it ends.
      ...(binary.name === 'helm-controller' ? ['--graceful-shutdown-timeout=1s'] : []),
    ],
    env: { KUBECONFIG: controlPlane.adminKubeconfig },
  });
  await daemon.waitUntil('ready', async () => (await fetch(`http://${health}/readyz`)).ok);
}
