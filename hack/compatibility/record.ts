// Records what a released version stores and offers. test/compatibility/README.md says how to run it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { JsonObject } from '../../apis/meta/json.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane } from '../../controlplane/control-plane.js';
import { installManifests, readManifests } from '../../controlplane/manifests.js';
import { installPlatform } from '../../controlplane/platform.js';
import { Replica } from '../../controlplane/replica.js';
import { until } from '../../controlplane/system/until.js';
import { CASES, CHILD_NAMESPACE, KINDS, NAMESPACE, type Case } from './cases.js';
import { describeCommands, exitCodeOf, IGNORED_FLAGS, INVOCATIONS } from './command-line.js';
import { RELEASES, writeFixture, type ObjectFixture, type Step, type StoredObjects } from './fixtures.js';
import { describeMetrics, describeRoutes, serverCommand } from './routes.js';

const [checkout] = process.argv.slice(2);
if (!checkout) throw new Error('name the folder of a built checkout of the release');
const inCheckout = (file: string): string => path.resolve(checkout, file);
const main = inCheckout('dist/cmd/main.js');
const version = execFileSync(process.execPath, [main, '--version'], { encoding: 'utf8' }).trim();
const folder = path.join(RELEASES, version);
if (fs.existsSync(folder)) throw new Error(`${folder} exists: version ${version} has been recorded already`);

const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-record-'));
const plane = await ControlPlane.prepare({ directory, binaries: await findBinaries(), fsync: false });
try {
  await plane.start();
  await record();
  console.log(`Wrote ${folder}`);
} finally {
  await plane.stop();
  fs.rmSync(directory, { recursive: true });
}

async function record(): Promise<void> {
  const definitions = readManifests(inCheckout('examples/dev/definitions'));
  await installPlatform(plane, definitions);
  await installManifests(plane.admin, [
    ...[NAMESPACE, CHILD_NAMESPACE].map((name) => ({
      object: { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
    })),
    ...readManifests(inCheckout('examples/dev/values.yaml')),
  ]);
  const server = await Replica.spawn(plane, { command: serverCommand(main), args: IGNORED_FLAGS });
  await server.whenReady();
  await server.register();

  const files: Record<string, unknown> = {};
  for (const [name, each] of Object.entries(CASES)) files[`objects/${name}`] = await recordCase(name, each);
  files.platform = await readStored([
    ...definitions.map(({ object }) => `/apis/cozystack.io/v1alpha1/applicationdefinitions/${object.metadata.name}`),
    '/api/v1/namespaces/cozy-system/secrets/cozystack-values',
    `/api/v1/namespaces/${NAMESPACE}`,
    `/api/v1/namespaces/${CHILD_NAMESPACE}`,
    `/api/v1/namespaces/${CHILD_NAMESPACE}/services/web`,
    `/apis/cozystack.io/v1alpha1/namespaces/${NAMESPACE}/workloadmonitors/unhealthy`,
    `/apis/cozystack.io/v1alpha1/namespaces/${CHILD_NAMESPACE}/workloadmonitors/shop`,
  ]);
  files.commands = await describeCommands(main);
  files['exit-codes'] = await Promise.all(
    INVOCATIONS.map(async (args) => ({ args, exitCode: await exitCodeOf(main, args, plane.adminKubeconfig) })),
  );
  files['ignored-flags'] = IGNORED_FLAGS;
  files.routes = await describeRoutes(server);
  files.metrics = await describeMetrics(server);
  for (const [name, content] of Object.entries(files)) await writeFixture(path.join(folder, `${name}.json`), content);
}

async function recordCase(name: string, { kind, steps, shows = [] }: Case): Promise<ObjectFixture> {
  const kubeconfig = plane.kubeconfig('recorder', { token: plane.adminToken }, { namespace: NAMESPACE });
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: plane.file('cache') };
  const run = ({ args, manifest }: Step): unknown =>
    execFileSync(plane.binaries.kubectl, args, { env, input: manifest && JSON.stringify(manifest) });
  steps.forEach(run);
  const { apiVersion, plural, storedAt } = KINDS[kind];
  const url = `/apis/${apiVersion}/namespaces/${NAMESPACE}/${plural}/${name}`;
  const answer = await until(`${name} to show ${shows.join(' and ')}`, async () => {
    const { text, body } = await plane.admin.get(url);
    return shows.every((part) => text.includes(part)) && body;
  });
  steps.filter(({ once }) => !once).forEach(run);
  assert.deepEqual(await plane.admin.must('get', url), answer, `${name} changed when its steps were repeated`);
  return { steps, stored: await readStored([storedAt + name]), url, answer };
}

async function readStored(urls: string[]): Promise<StoredObjects> {
  const stored: StoredObjects = {};
  for (const url of urls) {
    const object = await plane.admin.must<{ metadata: JsonObject }>('get', url);
    // etcd's revision stands for it, so a stored object has none.
    delete object.metadata.resourceVersion;
    stored[etcdKey(url)] = object;
  }
  return stored;
}

function etcdKey(url: string): string {
  const parts = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)\/([^/]+)$/.exec(url) ?? [];
  const [, group, namespace, plural, name] = parts;
  return ['/registry', group, plural === 'services' ? 'services/specs' : plural, namespace, name]
    .filter(Boolean)
    .join('/');
}
