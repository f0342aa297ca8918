import { cycle } from './application.js';
import type { BenchContext } from './context.js';
import type { Requests } from './requests.js';
import { NAMES, summarize, type RowId, type Sample, type ScaleResults, type Summary } from './results.js';
import { timeRow } from './rows.js';
import type { ServerId } from './servers.js';

const SCALED_ROWS: RowId[] = ['get', 'patch', 'list-namespace', 'list'];
const WATCHERS_FACTOR = 5;
const GETTERS = 4;
const LISTS_UNDER_GETS = 3;
const PEER_TIMEOUT_FACTOR = 3;

type Costs = Pick<ScaleResults, 'start' | 'firstListMs' | 'peakMiB'>;

/** Times our server before and after the number of applications grows, each time in a new process. */
export async function measureScale(context: BenchContext): Promise<ScaleResults> {
  const { servers, options, population } = context;
  const watchers = options.watchers * WATCHERS_FACTOR;
  context.progress(`scale: timing with ${options.apps} applications`);
  await servers.stopAll();
  await servers.start('ours', 'full');
  await servers.activate('ours');
  const before = await timeRows(context, 'scale-before');

  context.progress(`scale: growing to ${options.scale} applications`);
  await servers.stopAll();
  await population.grow(options.scale);

  const costs: Costs = { start: {}, firstListMs: {}, peakMiB: {} };
  await startAndList(context, 'ours', costs);
  const after = await timeRows(context, 'scale');
  context.progress(`scale: ${watchers} watchers, and gets during full lists`);
  const gets = await whileWatched(context, 'ours', () =>
    servers.profile('ours', 'scale-gets-during-list', () => getsDuringLists(context.requests.ours)),
  );
  costs.peakMiB.ours = servers.peakMiB().ours;
  const rows = SCALED_ROWS.map((row, index) => [row, { before: before[index], after: after[index] }] as const);
  return { applications: options.scale, watchers, rows: Object.fromEntries(rows), getsDuringList: gets, ...costs };
}

/** Adds the peer's costs, as far as it gets. If it fails, its memory is the peak until then. */
export async function measurePeerAtScale(context: BenchContext, scale: ScaleResults): Promise<void> {
  const { servers, rivals, requests, options } = context;
  const measure = async (): Promise<void> => {
    await startAndList(context, 'peer', scale);
    context.progress(`scale: ${scale.watchers} watchers`);
    await whileWatched(context, 'peer', () => requests.peer.list());
  };
  await rivals.attempt('peer', 'scale', measure, options.peerTimeout * PEER_TIMEOUT_FACTOR);
  scale.peakMiB.peer = servers.peakMiB().peer;
}

async function startAndList(context: BenchContext, id: ServerId, costs: Costs): Promise<void> {
  const { servers, options, requests, progress } = context;
  progress(`scale: ${NAMES[id]}`);
  await servers.stopAll();
  costs.start[id] = await servers.start(id, 'scale');
  await servers.activate(id);
  const answer = await servers.profile(id, 'scale-first-list', () => requests[id].list());
  const { length } = answer.json<{ items: unknown[] }>().items;
  if (length !== options.scale) throw new Error(`${NAMES[id]} lists ${length} of ${options.scale} applications`);
  costs.firstListMs[id] = answer.ms;
}

async function timeRows(context: BenchContext, prefix: string): Promise<Summary[]> {
  const { samples } = context.options;
  const summaries = [];
  for (const row of SCALED_ROWS) {
    const timing = { samples, warmUp: samples / 2, label: `${prefix}-${row}` };
    summaries.push(summarize(await timeRow(context, row, 'ours', timing)));
  }
  return summaries;
}

/** Spreads watchers over the namespaces, sends changes to some of them, and runs `during` while they stay open. */
async function whileWatched<T>(context: BenchContext, id: ServerId, during: () => Promise<T>): Promise<T> {
  const requests = context.requests[id];
  const all = [...new Set(context.population.main.map(({ namespace }) => namespace))];
  const namespaces = Array.from({ length: context.options.watchers * WATCHERS_FACTOR }, (_, index) =>
    cycle(all, index),
  );
  const watchers = await requests.watch(namespaces);
  try {
    for (let change = 0; change < context.options.samples / 8; change++) {
      const application = requests.writable();
      const audience = namespaces.filter((namespace) => namespace === application.namespace).length;
      if (audience > 0) await requests.timeDelivery(watchers, application, audience);
    }
    return await during();
  } finally {
    watchers.close();
  }
}

async function getsDuringLists(requests: Requests): Promise<Summary> {
  const samples: Sample[] = [];
  let lists = 0;
  const list = async (): Promise<void> => {
    for (; lists < LISTS_UNDER_GETS; lists++) await requests.list();
  };
  const get = async (): Promise<void> => {
    while (lists < LISTS_UNDER_GETS) samples.push(await requests.get());
  };
  await Promise.all([list(), ...Array.from({ length: GETTERS }, get)]);
  return summarize(samples);
}
