import type { ApiClient } from '../../../controlplane/api-client.js';
import { MAIN, Replica } from '../../../controlplane/replica.js';
import { SERVER_ACCOUNT } from '../../../controlplane/server-account.js';
import { startCluster, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { nextValues } from './platform.js';

export const USER = 'tenant';

let shared: Promise<TestCluster> | undefined;

/** A control plane that may be broken, with fsync on so that etcd can be killed. */
export function expendableCluster() {
  return (shared ??= startCluster({ fsync: true }).then(async (cluster) => {
    await cluster.setPlatformValues(nextValues());
    await cluster.grant(USER, [{ apiGroups: ['apps.cozystack.io'], resources: ['*'], verbs: ['*'] }]);
    return cluster;
  }));
}

/** One replica at a fixed port, through all of its restarts, with a link of its own to the host. */
export class Seat {
  readonly link: FaultProxy;
  replica!: Replica;
  client!: ApiClient;
  readonly #spawn: (port?: number) => Promise<Replica>;

  /** `script` is the server's entry point with its first arguments. */
  static async start(cluster: TestCluster, script = [MAIN, 'serve']) {
    const plane = cluster.controlPlane;
    const link = await cluster.faultProxy();
    // Fetched once, since a replica must be able to start while the host is down.
    const token = await plane.serviceAccountToken(SERVER_ACCOUNT.namespace, SERVER_ACCOUNT.name);
    const seat = new Seat(link, (port) =>
      Replica.spawn(plane, { port, token, hostUrl: link.url, command: [process.execPath, ...script] }),
    );
    await seat.restart();
    seat.client = seat.replica.as(USER);
    return seat;
  }

  private constructor(link: FaultProxy, spawn: (port?: number) => Promise<Replica>) {
    this.link = link;
    this.#spawn = spawn;
  }

  /** Clients do not wait for this: they reach the new process as soon as it listens. */
  async restart() {
    this.replica = await this.#spawn(this.replica?.port);
    await this.replica.whenReady();
  }

  async stop() {
    await this.replica.kill();
    this.client.close();
    this.link.stop();
  }
}
