import type { Replica } from '../../../controlplane/replica.js';
import type { ServerOptions, TestCluster } from '../../support/cluster.js';
import { application, releasesPath } from '../../support/objects.js';

export const database = (name: string, spec: object = {}) => application('Postgres', name, spec);

/** Gives a function that starts a replica. After each test, the replicas end and the namespace's releases are deleted. */
export function ownReplicas(current: () => { cluster: TestCluster; namespace: string }) {
  const started: Replica[] = [];
  afterEach(async () => {
    const { cluster, namespace } = current();
    await Promise.all(started.splice(0).map((replica) => replica.kill()));
    await cluster.admin.must('delete', releasesPath(namespace));
  });
  return async (options: ServerOptions = {}) => {
    const replica = await current().cluster.startServer(options);
    started.push(replica);
    return replica;
  };
}
