import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../apis/meta/status.js';
import { cycle } from './application.js';
import { NAMES, summarize, type RowId, type Sample, type ScaleResults, type Summary } from './results.js';
import { timeRow } from './rows.js';
import type { ServerId } from './servers.js';
import type { Stage } from './stage.js';
import type { Work } from './work.js';

const SCALED_ROWS: RowId[] = ['get', 'patch', 'list-namespace', 'list'];
const WATCHERS_FACTOR = 5;
const GETTERS = 4;
const LISTS_UNDER_GETS = 3;
const PEER_SECONDS = 180;

type Costs = Pick<ScaleResults, 'start' | 'firstListMs' | 'peakMiB'>;

/** Times our server before and after the applications multiply, each time in a new process. */
export async function measureScale(stage: Stage): Promise<ScaleResults> {
  const { servers, options, population } = stage;
  const watchers = options.watchers * WATCHERS_FACTOR;
  stage.progress(`scale: timing with ${options.apps} applications`);
  await servers.stopAll();
  await servers.start('ours', 'full');
  await servers.activate('ours');
  const before = await timeRows(stage, 'scale-before');

  stage.progress(`scale: growing to ${options.scale} applications`);
  await servers.stopAll();
  await population.grow(options.scale);

  const costs: Costs = { start: {}, firstListMs: {}, peakMiB: {} };
  await startAndList(stage, 'ours', costs);
  const after = await timeRows(stage, 'scale');
  stage.progress(`scale: ${watchers} watchers, and gets during full lists`);
  const gets = await whileWatched(stage, stage.work.ours, watchers, () =>
    servers.profile('ours', 'scale-gets-during-list', () => getsDuringLists(stage.work.ours)),
  );
  costs.peakMiB.ours = servers.peakMiB().ours;
  const rows = SCALED_ROWS.map((row, index) => [row, { before: before[index], after: after[index] }] as const);
  return { applications: options.scale, watchers, rows: Object.fromEntries(rows), getsDuringList: gets, ...costs };
}

/** Adds the peer's costs, as far as it gets in the time allowed. Returns a note if it does not finish. */
export async function measurePeerAtScale(stage: Stage, scale: ScaleResults): Promise<string[]> {
  const { servers, work } = stage;
  const measure = async (): Promise<void> => {
    await startAndList(stage, 'peer', scale);
    stage.progress(`scale: ${scale.watchers} watchers`);
    await whileWatched(stage, work.peer, scale.watchers, () => work.peer.list());
  };
  const tooSlow = sleep(PEER_SECONDS * 1000).then(() => Promise.reject(new Error(`${PEER_SECONDS} s were not enough`)));
  try {
    await Promise.race([measure(), tooSlow]);
    return [];
  } catch (error) {
    return [
      `The ${NAMES.peer} did not finish the scale part, so its memory is the peak until then: ${messageOf(error)}`,
    ];
  } finally {
    scale.peakMiB.peer = servers.peakMiB().peer;
  }
}

async function startAndList({ servers, options, work, progress }: Stage, id: ServerId, costs: Costs): Promise<void> {
  progress(`scale: ${NAMES[id]}`);
  await servers.stopAll();
  costs.start[id] = await servers.start(id, 'scale');
  await servers.activate(id);
  const answer = await servers.profile(id, 'scale-first-list', () => work[id].list());
  const { length } = answer.json<{ items: unknown[] }>().items;
  if (length !== options.scale) throw new Error(`${NAMES[id]} lists ${length} of ${options.scale} applications`);
  costs.firstListMs[id] = answer.ms;
}

async function timeRows(stage: Stage, prefix: string): Promise<Summary[]> {
  const { samples } = stage.options;
  const summaries = [];
  for (const row of SCALED_ROWS) {
    const turn = { samples, warmUp: samples / 2, label: `${prefix}-${row}` };
    summaries.push(summarize(await timeRow(stage, row, stage.work.ours, turn)));
  }
  return summaries;
}

/** Spreads watchers over the namespaces, sends changes to some of them, and runs the work while they stay open. */
async function whileWatched<T>(stage: Stage, work: Work, count: number, during: () => Promise<T>): Promise<T> {
  const all = [...new Set(stage.population.main.map(({ namespace }) => namespace))];
  const namespaces = Array.from({ length: count }, (_, index) => cycle(all, index));
  const watchers = await work.watch(namespaces);
  try {
    for (let change = 0; change < stage.options.samples / 8; change++) {
      const application = work.writable();
      const audience = namespaces.filter((namespace) => namespace === application.namespace).length;
      if (audience > 0) await work.propagate(watchers, application, audience);
    }
    return await during();
  } finally {
    watchers.close();
  }
}

async function getsDuringLists(work: Work): Promise<Summary> {
  const samples: Sample[] = [];
  let lists = 0;
  const list = async (): Promise<void> => {
    for (; lists < LISTS_UNDER_GETS; lists++) await work.list();
  };
  const get = async (): Promise<void> => {
    while (lists < LISTS_UNDER_GETS) samples.push(await work.get());
  };
  await Promise.all([list(), ...Array.from({ length: GETTERS }, get)]);
  return summarize(samples);
}
