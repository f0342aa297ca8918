import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { unlessAborted } from '../../client/concurrency/deadline.js';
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
import { packageFile } from '../../controlplane/system/package-files.js';
import { until } from '../../controlplane/system/until.js';
import type { BenchOptions } from './options.js';
import { peakMiB, whenIdle } from './process-usage.js';
import { attachProfiler, INSPECT_FLAG, type Profiler } from './profiler.js';
import { ROWS, type ByContender, type ContenderId, type StartTimes } from './results.js';

export type ServerId = Exclude<ContenderId, 'crd'>;

const DISCOVERY = `/apis/${APPS_GROUP}/${APPS_VERSION}`;
const START_POLL = { intervalMs: 10, timeoutMs: 300_000 };
const FLOOR = packageFile('hack/bench/floor-server.ts');
/** A process's connections break a moment before its exit is reported. */
const EXIT_DELAY_MS = 200;

/** Our server, the peer and the floor. They serve one group, so one is behind the aggregator and the others pause. */
export class Servers {
  /** Those that serve applications, which the floor does not. */
  readonly ids: ServerId[];
  /** Whether a chosen part times the floor. */
  readonly hasFloor: boolean;
  /** Resolves when our server ends without having been asked to. */
  readonly crashed: Promise<Error>;
  readonly #plane: ControlPlane;
  readonly #options: BenchOptions;
  readonly #running = new Map<ServerId, Replica>();
  /** The peak memory of processes that failed, since the last `stopAll`. */
  readonly #failedPeaks = new Map<ServerId, number>();
  #reportCrash!: (error: Error) => void;
  #active?: ServerId;
  #profiler?: Profiler;

  constructor(plane: ControlPlane, options: BenchOptions) {
    this.ids = options.peer ? ['ours', 'peer'] : ['ours'];
    this.hasFloor = options.parts.has('throughput') || ROWS.some(({ id, floor }) => floor && options.parts.has(id));
    this.crashed = new Promise((resolve) => (this.#reportCrash = resolve));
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
    if (id === 'ours') void replica.process.crashed.then(this.#reportCrash);
    if (id === 'ours' && this.#options.profile) {
      this.#profiler = await attachProfiler(replica.process, path.join(this.#options.out, 'profiles'));
    }
    const timeOf = async (probe: () => Promise<unknown>): Promise<number> => {
      const over = async (): Promise<unknown> => !replica.process.running || probe().catch(() => false);
      if (!(await poll(over, START_POLL)) || !replica.process.running) {
        throw new Error(`a server did not get ready.\nIts log ends:\n${replica.log().slice(-2000)}`);
      }
      return performance.now() - start;
    };
    return this.profile(id, `start-${label}`, async () => ({
      listeningMs: await timeOf(() => connects(replica.port)),
      readyMs: await timeOf(async () => (await replica.anonymous.get('/readyz')).code === 200),
    }));
  }

  async stopAll(): Promise<void> {
    for (const id of this.#running.keys()) await this.#stop(id);
    this.#failedPeaks.clear();
  }

  /** Starts a server if need be, and puts it behind the aggregator. Pauses the others, whose watches would use CPU on every write. */
  async activate(id: ServerId): Promise<void> {
    if (this.#active === id) return;
    this.#active = undefined;
    if (!this.#running.has(id)) await this.start(id, 'again');
    const replica = this.replica(id);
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

  replica(id: ServerId): Replica {
    const replica = this.#running.get(id);
    if (!replica) throw new Error(`${id} has not been started`);
    return replica;
  }

  /** Runs work that depends on a server. If it fails or takes too long, kills the server and throws the reason. */
  async supervise<T>(id: ServerId, seconds: number, work: () => Promise<T>): Promise<T> {
    const working = work();
    try {
      const tooSlow = (): Error => new Error(`it did not finish in ${seconds} s`);
      return await unlessAborted(working, AbortSignal.timeout(seconds * 1000), tooSlow);
    } catch (error) {
      await sleep(EXIT_DELAY_MS);
      const daemon = this.#running.get(id)?.process;
      const crash =
        daemon?.running === false && `it ${await daemon.exited}\nIts log ends:\n${daemon.log().slice(-2000)}`;
      const peak = this.#peakMiB(id);
      if (peak) this.#failedPeaks.set(id, peak);
      await this.#stopUntilSettled(id, working);
      throw crash ? new Error(crash) : error;
    }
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
    return Object.fromEntries(this.ids.map((id) => [id, this.#peakMiB(id)]));
  }

  #peakMiB(id: ServerId): number | undefined {
    const replica = this.#running.get(id);
    return Math.max((replica && peakMiB(replica.process)) ?? 0, this.#failedPeaks.get(id) ?? 0) || undefined;
  }

  /**
   * Work that was given up must end before the next step, or it would send requests to another server. Without its own
   * server it soon fails, but it may have been about to start one.
   */
  async #stopUntilSettled(id: ServerId, working: Promise<unknown>): Promise<void> {
    const settled = Promise.allSettled([working]);
    do await this.#stop(id);
    while (!(await Promise.race([settled, sleep(EXIT_DELAY_MS)])));
    await this.#stop(id);
  }

  async #stop(id: ServerId): Promise<void> {
    await this.#running.get(id)?.kill();
    this.#running.delete(id);
    if (this.#active === id) {
      await unregisterApiServices(this.#plane);
      this.#active = undefined;
    }
  }

  #launch(id: ServerId): ReplicaOptions {
    const { peer, profile } = this.#options;
    if (id === 'peer' && peer) {
      // Its own client ignores --kubeconfig, and would fall back to the cluster of whoever runs this.
      const env = { KUBECONFIG: this.#plane.file('peer.kubeconfig') };
      // With priority and fairness on, it queues and then refuses one user's many watches.
      return { command: [peer], env, args: ['--enable-priority-and-fairness=false'] };
    }
    if (id === 'floor') return { command: [process.execPath, ...process.execArgv, FLOOR] };
    return profile ? { command: [process.execPath, INSPECT_FLAG, MAIN, 'serve'] } : {};
  }
}

async function connects(port: number): Promise<boolean> {
  const socket = net.connect(port, LOOPBACK);
  await once(socket, 'connect');
  socket.destroy();
  return true;
}
