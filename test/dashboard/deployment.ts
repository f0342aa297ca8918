import net from 'node:net';
import { pipeline } from 'node:stream';
import { listen, LOOPBACK } from '../../controlplane/ports.js';
import { registerApiServices, type Replica } from '../../controlplane/replica.js';
import type { TestCluster } from '../support/cluster.js';

const GROUPS = ['apps.cozystack.io', 'core.cozystack.io'];

/** Replicas behind one port, as behind a Service. New connections go to the oldest, so a test knows who serves. */
export class Deployment {
  readonly #cluster: TestCluster;
  readonly #replicas: Replica[] = [];
  readonly #service = net.createServer((client) => this.#connect(client));

  static async start(cluster: TestCluster) {
    const deployment = new Deployment(cluster);
    await deployment.addReplica();
    await registerApiServices(cluster.controlPlane, await listen(deployment.#service.unref()), GROUPS);
    return deployment;
  }

  private constructor(cluster: TestCluster) {
    this.#cluster = cluster;
  }

  /** It gets requests from its first moment, as in Cozystack's Deployment, which has no probes. */
  async addReplica() {
    const replica = await this.#cluster.startServer({ ready: false });
    this.#replicas.push(replica);
    await replica.whenReady();
  }

  /** Ends the replica that has served so far. */
  async removeReplica(how: 'stop' | 'kill') {
    await this.#replicas.shift()![how]();
  }

  async restart() {
    await this.removeReplica('stop');
    await this.addReplica();
  }

  #connect(client: net.Socket) {
    const [replica] = this.#replicas;
    if (!replica) return client.destroy();
    // Either side may hang up, which closes the other.
    pipeline(client, net.connect({ host: LOOPBACK, port: replica.port, noDelay: true }), client, () => {});
  }
}
