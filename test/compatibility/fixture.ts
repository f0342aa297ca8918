import fs from 'node:fs';
import path from 'node:path';
import { MAIN, Replica } from '../../controlplane/replica.js';
import { putKey } from '../../hack/bench/etcd-gateway.js';
import { readFixture, RELEASES, type ObjectFixture, type StoredObjects } from '../../hack/compatibility/fixtures.js';
import { serverCommand } from '../../hack/compatibility/routes.js';
import { startCluster } from '../support/cluster.js';

/** Each released version, with its fixtures. */
export const releases = fs.readdirSync(RELEASES).map((version) => {
  const read = <T = string[]>(name: string) => readFixture<T>(path.join(RELEASES, version, `${name}.json`));
  const names = fs.readdirSync(path.join(RELEASES, version, 'objects')).map((file) => path.parse(file).name);
  const objects = Object.fromEntries(names.map((name) => [name, read<ObjectFixture>(`objects/${name}`)]));
  const stored = [read<StoredObjects>('platform'), ...Object.values(objects).map((each) => each.stored)];
  let started: ReturnType<typeof upgradedCluster> | undefined;
  return { version, read, objects, upgraded: () => (started ??= upgradedCluster(Object.assign({}, ...stored))) };
});

/** A control plane that holds what a release left behind, with today's server in it. */
async function upgradedCluster(stored: StoredObjects) {
  const cluster = await startCluster();
  // They go straight into etcd, since a create would give them new UIDs, generations and times, which records refer to.
  const versions: Record<string, string> = {};
  for (const [key, object] of Object.entries(stored)) {
    versions[key] = await putKey(cluster.controlPlane.etcdUrl, key, JSON.stringify(object));
  }
  const server = await Replica.spawn(cluster.controlPlane, { command: serverCommand(MAIN) });
  await server.whenReady();
  await server.register();
  return { cluster, server, versions };
}
