import { checkAgreement } from './agreement.js';
import type { Catalog } from './catalog.js';
import type { BenchContext } from './context.js';
import { countHostRequests, crdListsFromCache } from './host-metrics.js';
import { emptyResults, percentile, type ByContender, type Results, type StartTimes } from './results.js';
import { compareRows } from './rows.js';
import { measurePeerAtScale, measureScale } from './scale.js';
import { describeSetup } from './setup.js';
import { measureThroughput } from './throughput.js';
import { timeValidate } from './validate.js';

/** Compares the contenders, from an empty cluster to the largest one. Yields all the results so far after each part. */
export async function* runParts(context: BenchContext, catalog: Catalog): AsyncGenerator<Results> {
  const { options, servers, rivals, population, progress } = context;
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

  const results = { ...emptyResults(await describeComparison(context)), notes, failures: rivals.failures };
  results.rows = await compareRows(context);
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
  if (parts.has('validate')) {
    progress('validate');
    await servers.stopAll();
    results.validate = timeValidate(catalog, options.rounds);
    yield results;
  }
  if (!parts.has('scale')) return;
  results.scale = await measureScale(context);
  yield results;
  if (!options.peer) return;
  await measurePeerAtScale(context, results.scale);
  yield results;
}

/** Starts each server `count` times, and returns the median times. The servers are left running. */
async function timeStarts(
  context: BenchContext,
  label: 'empty' | 'full',
  count: number,
): Promise<ByContender<StartTimes>> {
  const { servers, rivals } = context;
  const medians: ByContender<StartTimes> = {};
  for (const id of servers.ids) {
    await rivals.attempt(id, `start-${label}`, async () => {
      const starts: StartTimes[] = [];
      while (starts.length < count) starts.push(await servers.start(id, label));
      const [listening, ready] = [starts.map((start) => start.listeningMs), starts.map((start) => start.readyMs)];
      medians[id] = { listeningMs: percentile(listening, 0.5), readyMs: percentile(ready, 0.5) };
    });
  }
  return medians;
}

async function describeComparison(context: BenchContext): Promise<Results['setup']> {
  const { options, plane, population } = context;
  return {
    ...(await describeSetup(plane, options)),
    crdListsFromCache: await crdListsFromCache(context),
    gzip: options.gzip,
    applications: population.main.length,
    otherApplications: population.others.length,
    kinds: population.kinds.map(({ kind }) => kind),
    watchers: options.watchers,
  };
}
