import type { TestCluster } from '../../support/cluster.js';
import { until } from '../../support/until.js';
import type { History } from '../checker/history.js';
import { Client } from './client.js';
import { EtcdLog } from './etcd-log.js';
import type { Lane, Target } from './faults.js';
import { keepChangingImage } from './platform.js';
import type { Random } from './random.js';
import { Recorder } from './recorder.js';
import type { Seat } from './rig.js';
import { Watcher, type WatcherStyle } from './watcher.js';

export interface Plan {
  cluster: TestCluster;
  seats: Seat[];
  lanes: Lane[];
  /** The faults go on for this long, and until each has happened once. */
  seconds: number;
  random: Random;
}

export interface Run {
  history: History;
  /** With etcd's revision before and after each. */
  faults: { name: string; replica: number; from: number; to: number }[];
}

const CLIENTS = 5;
const WATCHERS: WatcherStyle[] = [
  { start: 'list', awayMs: 100 },
  { start: 'list', awayMs: 100, color: 'red' },
  { start: 'list', awayMs: 3000 },
  { start: 'stream', awayMs: 100 },
  { start: 'stream', awayMs: 1000, color: 'red' },
  { start: 'past', awayMs: 300 },
  { start: 'past', awayMs: 300, color: 'red' },
];
const RECOVERY_SECONDS = 90;

/** Sets clients, watchers and faults on a fresh namespace, and gives back all that happened. */
export async function runFaults(plan: Plan): Promise<Run> {
  const { cluster, seats, lanes, random } = plan;
  const namespace = await until('a namespace', () => cluster.namespace('tenant'));
  const log = new EtcdLog(cluster.controlPlane.etcdUrl, namespace);
  await log.start();
  const recorder = new Recorder(seats, log, namespace);
  const client = (name: string) => new Client(name, recorder, random.fork(name));
  const watchers = WATCHERS.map(
    (style, i) => new Watcher(`watcher-${i}`, style, recorder, random.fork(`watcher-${i}`)),
  );
  const [writing, watching] = [new AbortController(), new AbortController()];
  const writes = Array.from({ length: CLIENTS }, (_, i) => client(`client-${i}`).work(writing.signal));
  const changes = keepChangingImage(cluster, random.fork('image'), writing.signal);
  const watches = watchers.map((watcher) => watcher.work(watching.signal));
  try {
    const faults = await Promise.all(lanes.map((lane, i) => inflict(lane, plan, log, random.fork(`lane-${i}`))));
    writing.abort();
    await Promise.all([...writes, changes]);

    const lastWrite = async () => (await client('last').apply('pool-last', 'red')).operation.pool?.version;
    const finalVersion = await until('a write after the faults', lastWrite, RECOVERY_SECONDS);
    const caughtUp = () => watchers.every(({ position }) => position >= finalVersion);
    // A watcher that never gets there is the checker's to report.
    await until('the watchers', caughtUp, RECOVERY_SECONDS).catch(() => {});
    watching.abort();
    await Promise.all(watches);
    await recorder.settle();
    await log.catchUp();
    const { operations, sessions } = recorder;
    const { commits, secret } = log;
    return { history: { commits, secret, operations, sessions, finalVersion }, faults: faults.flat() };
  } finally {
    writing.abort();
    watching.abort();
    log.stop();
  }
}

/** Deals a lane's faults as from a shuffled deck, so that even a short run has them all. */
async function inflict(lane: Lane, { cluster, seats, seconds }: Plan, log: EtcdLog, random: Random) {
  const endsAt = performance.now() + seconds * 1000;
  const names = Object.keys(lane.faults);
  const done: Run['faults'] = [];
  let deck: string[] = [];
  while (done.length < names.length || performance.now() < endsAt) {
    if (!deck.length) deck = random.shuffled(names);
    const [name, replica] = [deck.pop()!, random.between(0, seats.length - 1)];
    const target: Target = { cluster, log, seat: seats[replica]!, random };
    await random.pause(...lane.restMs);
    const from = log.version;
    await lane.faults[name]!(target);
    done.push({ name, replica, from, to: log.version });
    // Nothing reads the proxy's record, which would grow for as long as the run.
    target.seat.link.requests.length = 0;
  }
  return done;
}
