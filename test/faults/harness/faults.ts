import type { TestCluster } from '../../support/cluster.js';
import type { Fault as LinkFault, Match } from '../../support/fault-proxy.js';
import type { EtcdLog } from './etcd-log.js';
import { breakValues, SECRET } from './platform.js';
import type { Random } from './random.js';
import type { Seat } from './rig.js';

export interface Target {
  cluster: TestCluster;
  log: EtcdLog;
  /** The replica that this fault is for, if it is for one. */
  seat: Seat;
  random: Random;
}

/** Faults that come one after another. Each heals before it returns. Lanes run side by side, so their faults overlap. */
export interface Lane {
  restMs: [least: number, most: number];
  faults: Record<string, (target: Target) => Promise<unknown>>;
}

const RELEASE_WRITES: Match = ({ method, path }) => method !== 'GET' && path.includes('/helmreleases');
const RELEASE_WATCH = { watch: true, path: '/helmreleases' };
const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } })}\n`;

async function disturb({ seat: { link }, random }: Target, match: Match, fault: LinkFault, mostMs = 1000) {
  const rule = link.inject(match, fault);
  await random.pause(mostMs / 4, mostMs);
  rule.remove();
}

async function partition(target: Target) {
  target.seat.link.cut();
  await disturb(target, {}, 'reset');
}

async function stall(target: Target, match: Match, mostMs: number) {
  target.seat.link.stall(match);
  await disturb(target, match, 'stall', mostMs);
  target.seat.link.resume();
}

async function compact({ cluster, log }: Target) {
  await log.catchUp();
  await cluster.compactEtcd();
}

const host: Lane = {
  restMs: [2000, 6000],
  faults: {
    'kube-apiserver killed': ({ cluster }) => cluster.restartApiserver(),
    'etcd restarted': ({ cluster }) => cluster.restartEtcd(),
    async 'etcd killed'({ cluster }) {
      await cluster.controlPlane.etcd!.kill();
      await cluster.restartEtcd();
    },
    'etcd compacted': compact,
  },
};

const replicas: Lane = {
  restMs: [2000, 6000],
  faults: {
    'replica killed': ({ seat }) => seat.replica.kill().then(() => seat.restart()),
    'replica restarted': ({ seat }) => seat.replica.stop().then(() => seat.restart()),
    async 'replica frozen'({ seat, random }) {
      seat.replica.process.signal('SIGSTOP');
      await random.pause(200, 1500);
      seat.replica.process.signal('SIGCONT');
    },
  },
};

const links: Lane = {
  restMs: [500, 2000],
  faults: {
    'link cut': partition,
    'link stalled': (target) => stall(target, {}, 4000),
    'watch stalled': (target) => stall(target, RELEASE_WATCH, 4000),
    'replies lost': (target) => disturb(target, RELEASE_WRITES, 'lose-reply'),
    'writes throttled': (target) => disturb(target, RELEASE_WRITES, { code: 429 }),
    'writes delayed past their deadline'(target) {
      const random = target.random.fork('delays');
      return disturb(target, RELEASE_WRITES, { before: () => random.pause(0, 4000) }, 400);
    },
    async 'watch expired'(target) {
      await partition(target);
      target.seat.link.inject(RELEASE_WATCH, { code: 200, body: EXPIRED }, 1);
    },
  },
};

const secret: Lane = {
  restMs: [1000, 4000],
  faults: {
    'Secret unreadable': (target) =>
      disturb(target, SECRET, target.random.pick<LinkFault>([{ code: 403 }, { code: 500 }, 'reset', 'hang'])),
    'Secret unparsable': ({ cluster, random }) => breakValues(cluster, random),
  },
};

export const LANES = [host, replicas, links, secret];

/** A lane of just these faults, in quick succession. */
export function laneOf(...names: string[]): Lane {
  const all = Object.assign({}, ...LANES.map(({ faults }) => faults));
  return { restMs: [300, 600], faults: Object.fromEntries(names.map((name) => [name, all[name]])) };
}
