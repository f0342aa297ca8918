import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { poll } from '../../client/concurrency/poll.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { LOOPBACK } from '../../controlplane/ports.js';
import {
  MAIN,
  registerApiServices,
  Replica,
  unregisterApiServices,
  type ReplicaOptions,
} from '../../controlplane/replica.js';
import { until } from '../../controlplane/system/until.js';
import type { BenchOptions } from './options.js';
import { peakMiB, whenIdle } from './process-usage.js';
import { attachProfiler, INSPECT_FLAG, type Profiler } from './profiler.js';
import type { ByContender, ContenderId, StartTimes } from './results.js';

export type ServerId = Exclude<ContenderId, 'crd'>;

const DISCOVERY = `/apis/${APPS_GROUP}/${APPS_VERSION}`;
const START_POLL = { intervalMs: 10, timeoutMs: 300_000 };

/** Our server and the peer. They serve the same group, so one is behind the aggregator while the other is paused. */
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
    await this.whenIdle();
    const replica = await Replica.spawn(this.#plane, { name: id, ...this.#launch(id) });
    const start = performance.now();
    this.#running.set(id, replica);
    if (id === 'ours' && this.#options.profile) {
      this.#profiler = await attachProfiler(replica.process, path.join(this.#options.out, 'profiles'));
    }
    const timeOf = async (probe: () => Promise<unknown>): Promise<number> => {
      const over = async (): Promise<unknown> => !replica.process.running || probe().catch(() => false);
      if (!(await poll(over, START_POLL)) || !replica.process.running) {
        throw new Error(`a server did not get ready. Its log ends:\n${replica.log().slice(-2000)}`);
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

  /** Puts a server behind the aggregator. Pauses the other, whose watches would use CPU on every write. */
  async activate(id: ServerId): Promise<void> {
    const replica = this.#running.get(id);
    if (!replica) throw new Error(`${id} has not been started`);
    if (this.#active === id) return;
    replica.process.signal('SIGCONT');
    await replica.whenReady();
    await registerApiServices(this.#plane, replica.port, [APPS_GROUP]);
    // The APIService stays available throughout, so only the discovery document shows which server answers.
    const { text } = await replica.admin.get(DISCOVERY);
    await until('the aggregator to switch', async () => (await this.#plane.admin.get(DISCOVERY)).text === text);
    await this.whenIdle();
    for (const other of this.#running.values()) if (other !== replica) other.process.signal('SIGSTOP');
    this.#active = id;
  }

  whenIdle(): Promise<void> {
    const daemons = [this.#plane.apiserver, this.#plane.etcd, ...[...this.#running.values()].map((one) => one.process)];
    return whenIdle(daemons.filter((daemon) => daemon !== undefined));
  }

  /** Runs `work`. With --profile, records a CPU profile of it if the contender is our server. */
  profile<T>(id: ContenderId, name: string, work: () => Promise<T>): Promise<T> {
    return id === 'ours' && this.#profiler ? this.#profiler(name, work) : work();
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
    return profile ? { command: [process.execPath, INSPECT_FLAG, MAIN, 'serve'] } : {};
  }
}

async function connects(port: number): Promise<boolean> {
  const socket = net.connect(port, LOOPBACK);
  await once(socket, 'connect');
  socket.destroy();
  return true;
}
