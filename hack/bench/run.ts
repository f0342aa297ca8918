import os from 'node:os';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { checkAgreement } from './agreement.js';
import type { Catalog } from './catalog.js';
import { countHostRequests, crdListsFromCache } from './host-metrics.js';
import { percentile, type ByContender, type Results, type StartTimes } from './results.js';
import { compareRows } from './rows.js';
import { measurePeerAtScale, measureScale } from './scale.js';
import type { Stage } from './stage.js';
import { measureThroughput } from './throughput.js';

const [LOAD_AT_START = 0] = os.loadavg();

/** Runs the chosen parts, from an empty cluster to the largest one. Yields all the results so far after each. */
export async function* runParts(stage: Stage, catalog: Catalog): AsyncGenerator<Results> {
  const { options, servers, population, progress } = stage;
  const { parts } = options;

  progress('starting the servers with no applications');
  const empty = parts.has('start') ? await timeStarts(stage, 'empty', options.rounds) : undefined;
  if (!empty) await servers.start('ours', 'empty');
  await servers.activate('ours');
  progress(`writing ${catalog.samples.length} samples`);
  const notes = await population.learn(catalog.samples);
  await servers.stopAll();
  progress(`loading ${options.apps} applications, and other kinds`);
  await population.load(options.apps);
  progress('starting the servers with them');
  const full = await timeStarts(stage, 'full', empty ? options.rounds : 1);
  progress('checking that the answers agree');
  notes.push(...(await checkAgreement(stage)));

  const results: Results = { setup: await describeSetup(stage), notes, rows: await compareRows(stage), peakMiB: {} };
  if (empty) results.start = { empty, full };
  yield results;
  if (parts.has('throughput')) {
    progress('writes per second');
    results.writesPerSecond = await measureThroughput(stage);
    yield results;
  }
  if (parts.has('host-requests')) {
    progress('host requests');
    results.hostRequests = await countHostRequests(stage);
  }
  results.peakMiB = servers.peakMiB();
  yield results;
  if (!parts.has('scale')) return;
  results.scale = await measureScale(stage);
  yield results;
  if (!options.peer) return;
  notes.push(...(await measurePeerAtScale(stage, results.scale)));
  yield results;
}

/** The medians of some starts of each server. They are left running. */
async function timeStarts({ servers }: Stage, label: string, count: number): Promise<ByContender<StartTimes>> {
  const medians: ByContender<StartTimes> = {};
  for (const id of servers.ids) {
    const starts: StartTimes[] = [];
    while (starts.length < count) starts.push(await servers.start(id, label));
    const median = (key: keyof StartTimes): number =>
      percentile(
        starts.map((start) => start[key]),
        0.5,
      );
    medians[id] = { listeningMs: median('listeningMs'), readyMs: median('readyMs') };
  }
  return medians;
}

async function describeSetup(stage: Stage): Promise<Results['setup']> {
  const { options, plane, population } = stage;
  const memory = Math.round(os.totalmem() / 2 ** 30);
  return {
    command: ['npm run bench --', ...process.argv.slice(2)].join(' '),
    date: new Date().toISOString().slice(0, 10),
    machine: `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${memory} GiB, ${os.type()} ${os.arch()}`,
    loadAverage: LOAD_AT_START,
    node: process.version,
    kubernetes: (await plane.admin.must<{ gitVersion: string }>('get', '/version')).gitVersion,
    etcd: await etcdVersion(plane),
    crdListsFromCache: await crdListsFromCache(stage),
    gzip: options.gzip,
    profiled: options.profile,
    applications: population.main.length,
    otherApplications: population.others.length,
    kinds: population.kinds.map(({ kind }) => kind),
    watchers: options.watchers,
  };
}

async function etcdVersion({ etcdUrl }: ControlPlane): Promise<string> {
  return ((await (await fetch(`${etcdUrl}/version`)).json()) as { etcdserver: string }).etcdserver;
}
