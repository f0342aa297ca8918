import os from 'node:os';
import { checkAgreement } from './agreement.js';
import type { Catalog } from './catalog.js';
import type { BenchContext } from './context.js';
import { countHostRequests, crdListsFromCache } from './host-metrics.js';
import { percentile, type ByContender, type Results, type StartTimes } from './results.js';
import { compareRows } from './rows.js';
import { measurePeerAtScale, measureScale } from './scale.js';
import { measureThroughput } from './throughput.js';

const [LOAD_AT_START = 0] = os.loadavg();

/** Runs the chosen parts, from an empty cluster to the largest one. Yields all the results so far after each. */
export async function* runParts(context: BenchContext, catalog: Catalog): AsyncGenerator<Results> {
  const { options, servers, population, progress } = context;
  const { parts } = options;

  progress('starting the servers with no applications');
  const empty = parts.has('start') ? await timeStarts(context, 'empty', options.rounds) : undefined;
  if (!empty) await servers.start('ours', 'empty');
  await servers.activate('ours');
  progress(`writing ${catalog.samples.length} samples`);
  const notes = await population.recordTemplates(catalog.samples);
  await servers.stopAll();
  progress(`loading ${options.apps} applications, and other kinds`);
  await population.load(options.apps);
  progress('starting the servers with them');
  const full = await timeStarts(context, 'full', empty ? options.rounds : 1);
  progress('checking that the answers agree');
  notes.push(...(await checkAgreement(context)));

  const setup = await describeSetup(context);
  const results: Results = { setup, notes, rows: await compareRows(context), peakMiB: {} };
  if (empty) results.start = { empty, full };
  yield results;
  if (parts.has('throughput')) {
    progress('writes per second');
    results.writesPerSecond = await measureThroughput(context);
    yield results;
  }
  if (parts.has('host-requests')) {
    progress('host requests');
    results.hostRequests = await countHostRequests(context);
  }
  results.peakMiB = servers.peakMiB();
  yield results;
  if (!parts.has('scale')) return;
  results.scale = await measureScale(context);
  yield results;
  if (!options.peer) return;
  notes.push(...(await measurePeerAtScale(context, results.scale)));
  yield results;
}

/** Starts each server `count` times, and returns the median times. The servers are left running. */
async function timeStarts({ servers }: BenchContext, label: string, count: number): Promise<ByContender<StartTimes>> {
  const medians: ByContender<StartTimes> = {};
  for (const id of servers.ids) {
    const starts: StartTimes[] = [];
    while (starts.length < count) starts.push(await servers.start(id, label));
    const [listening, ready] = [starts.map((start) => start.listeningMs), starts.map((start) => start.readyMs)];
    medians[id] = { listeningMs: percentile(listening, 0.5), readyMs: percentile(ready, 0.5) };
  }
  return medians;
}

async function describeSetup(context: BenchContext): Promise<Results['setup']> {
  const { options, plane, population } = context;
  const etcd = (await (await fetch(`${plane.etcdUrl}/version`)).json()) as { etcdserver: string };
  const memory = Math.round(os.totalmem() / 2 ** 30);
  return {
    command: ['npm run bench --', ...process.argv.slice(2)].join(' '),
    date: new Date().toISOString().slice(0, 10),
    machine: `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${memory} GiB, ${os.type()} ${os.arch()}`,
    loadAverage: LOAD_AT_START,
    node: process.version,
    kubernetes: (await plane.admin.must<{ gitVersion: string }>('get', '/version')).gitVersion,
    etcd: etcd.etcdserver,
    crdListsFromCache: await crdListsFromCache(context),
    gzip: options.gzip,
    profiled: options.profile,
    applications: population.main.length,
    otherApplications: population.others.length,
    kinds: population.kinds.map(({ kind }) => kind),
    watchers: options.watchers,
  };
}
