import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { LOOPBACK } from '../../controlplane/ports.js';
import {
  registerApiServices,
  Replica,
  unregisterApiServices,
  type ReplicaOptions,
} from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { until } from '../../controlplane/system/until.js';
import { APPS_GROUP, VERSION } from './catalog.js';
import type { BenchOptions } from './options.js';
import { peakMiB, whenQuiet } from './process-usage.js';
import { INSPECT_FLAG, Profiler } from './profiler.js';
import type { ByContender, ContenderId, StartTimes } from './results.js';

export type ServerId = Exclude<ContenderId, 'crd'>;

const DISCOVERY = `/apis/${APPS_GROUP}/${VERSION}`;
const START_POLL_MS = 10;
const START_TIMEOUT_MS = 300_000;

/** Our server and the peer. They serve the same group, so one is behind the aggregator while the other is frozen. */
export class Servers {
  readonly ids: ServerId[];
  readonly #plane: ControlPlane;
  readonly #options: BenchOptions;
  readonly #running = new Map<ServerId, Replica>();
  #active?: ServerId;
  #profiler?: Profiler;

  constructor(plane: ControlPlane, options: BenchOptions) {
    this.ids = options.peer ? ['ours', 'peer'] : ['ours'];
    this.#plane = plane;
    this.#options = options;
  }

  /** Starts a new process in place of any earlier one, and times that. `label` names the profile. */
  async start(id: ServerId, label: string): Promise<StartTimes> {
    await this.#stop(id);
    await this.settle();
    const replica = await Replica.spawn(this.#plane, { name: id, ...this.#launch(id) });
    const start = performance.now();
    this.#running.set(id, replica);
    if (id === 'ours' && this.#options.profile) {
      this.#profiler = await Profiler.attach(replica.process, path.join(this.#options.out, 'profiles'));
    }
    const timeOf = async (probe: () => Promise<unknown>): Promise<number> => {
      while (!(await probe().catch(() => false))) {
        const gaveUp = !replica.process.running || performance.now() - start > START_TIMEOUT_MS;
        if (gaveUp) throw new Error(`a server did not get ready. Its log ends:\n${replica.log().slice(-2000)}`);
        await sleep(START_POLL_MS);
      }
      return performance.now() - start;
    };
    return this.profile(id, `start-${label}`, async () => ({
      listeningMs: await timeOf(() => connects(replica.port)),
      readyMs: await timeOf(async () => (await replica.anonymous.get('/readyz')).code === 200),
    }));
  }

  async stopAll(): Promise<void> {
    for (const id of this.ids) await this.#stop(id);
  }

  /** Puts a server behind the aggregator, and freezes the other, which would take CPU to follow every write. */
  async activate(id: ServerId): Promise<void> {
    const replica = this.#running.get(id);
    if (!replica) throw new Error(`${id} has not been started`);
    if (this.#active === id) return;
    replica.process.signal('SIGCONT');
    await replica.whenReady();
    await registerApiServices(this.#plane, replica.port, [APPS_GROUP]);
    // The APIService stays available through the switch. The two servers' discovery documents tell them apart.
    const { text } = await replica.admin.get(DISCOVERY);
    await until('the aggregator to switch', async () => (await this.#plane.admin.get(DISCOVERY)).text === text);
    await this.settle();
    for (const other of this.#running.values()) if (other !== replica) other.process.signal('SIGSTOP');
    this.#active = id;
  }

  settle(): Promise<void> {
    const daemons = [this.#plane.apiserver, this.#plane.etcd, ...[...this.#running.values()].map((one) => one.process)];
    return whenQuiet(daemons.filter((daemon) => daemon !== undefined));
  }

  /** Runs the work, and records it if it is ours and profiles were asked for. */
  profile<T>(id: ContenderId, name: string, work: () => Promise<T>): Promise<T> {
    return id === 'ours' && this.#profiler ? this.#profiler.record(name, work) : work();
  }

  peakMiB(): ByContender<number> {
    return Object.fromEntries([...this.#running].map(([id, replica]) => [id, peakMiB(replica.process)]));
  }

  async #stop(id: ServerId): Promise<void> {
    if (this.#active === id) {
      await unregisterApiServices(this.#plane);
      this.#active = undefined;
    }
    await this.#running.get(id)?.kill();
    this.#running.delete(id);
  }

  #launch(id: ServerId): ReplicaOptions {
    const { peer, profile } = this.#options;
    if (id === 'peer' && peer) {
      // Its own client ignores --kubeconfig, and would fall back to the cluster of whoever runs this.
      const env = { KUBECONFIG: this.#plane.file('peer.kubeconfig') };
      // With priority and fairness on, it queues and then refuses one user's many watches.
      return { command: [peer], env, args: ['--enable-priority-and-fairness=false'] };
    }
    return profile ? { command: [process.execPath, INSPECT_FLAG, packageFile('dist/cmd/main.js'), 'serve'] } : {};
  }
}

async function connects(port: number): Promise<boolean> {
  const socket = net.connect(port, LOOPBACK);
  await once(socket, 'connect');
  socket.destroy();
  return true;
}
