import type { BenchContext } from './context.js';
import type { Requests } from './requests.js';
import {
  NAMES,
  ROWS,
  summarize,
  type ByContender,
  type ContenderId,
  type Results,
  type RowId,
  type Sample,
} from './results.js';
import type { ServerId } from './servers.js';

const CACHED = '?resourceVersion=0';

const SEND: Record<Exclude<RowId, 'watch'>, (requests: Requests) => Promise<Sample>> = {
  list: (requests) => requests.list(),
  'list-cached': (requests) => requests.list(CACHED),
  'list-table': (requests) => requests.listTable(),
  'list-namespace': (requests) => requests.listNamespace(),
  get: (requests) => requests.get(),
  'get-cached': (requests) => requests.get(CACHED),
  'get-again': (requests) => requests.getAgain(),
  'get-cached-again': (requests) => requests.getAgain(CACHED),
  create: (requests) => requests.create(),
  patch: (requests) => requests.patch(),
  apply: (requests) => requests.apply(),
};

/** A slow row takes only this share of `--samples`. */
const SHARES: Partial<Record<RowId, number>> = {
  list: 1 / 20,
  'list-cached': 1 / 20,
  'list-table': 1 / 20,
  'list-namespace': 1 / 2,
  watch: 1 / 8,
};

interface Timing {
  samples: number;
  /** The number of untimed requests that are sent first. */
  warmUp: number;
  /** Names the profile. */
  label: string;
}

/** Times one row for one contender, one request at a time. */
export async function timeRow(context: BenchContext, row: RowId, id: ContenderId, timing: Timing): Promise<Sample[]> {
  const { servers, population, options } = context;
  const requests = context.requests[id];
  const repeat = async (send: () => Promise<Sample>, count: number): Promise<Sample[]> => {
    const samples = [];
    while (samples.length < count * (SHARES[row] ?? 1)) {
      const { ms, bytes } = await send();
      samples.push({ ms, bytes });
    }
    return samples;
  };
  const run = async (send: () => Promise<Sample>): Promise<Sample[]> => {
    await servers.whenIdle();
    await repeat(send, timing.warmUp);
    return servers.profile(id, timing.label, () => repeat(send, timing.samples));
  };

  if (row === 'watch') {
    const { namespace } = requests.writable(0);
    const watchers = await requests.watch(Array<string>(options.watchers).fill(namespace));
    let change = 0;
    const samples = run(() => requests.timeDelivery(watchers, requests.writable(change++ % 5), options.watchers));
    return samples.finally(() => watchers.close());
  }
  try {
    return await run(() => SEND[row](requests));
  } finally {
    if (row === 'create') await population.clearScratch();
  }
}

/** Times the chosen rows. The contenders' order reverses each round, so that a slowing machine affects all alike. */
export async function compareRows(context: BenchContext): Promise<Results['rows']> {
  const { options, servers, rivals } = context;
  const rows = ROWS.filter(({ id }) => options.parts.has(id));
  const collected = new Map<RowId, ByContender<Sample[]>>(rows.map(({ id }) => [id, {}]));
  for (let round = 0; round < options.rounds; round++) {
    const inTurn = <T>(items: T[]): T[] => (round % 2 === 0 ? items : items.toReversed());
    const samples = options.samples / options.rounds;
    const warmUp = options.samples / (round === 0 ? 2 : 24);
    for (const server of inTurn<ServerId>([...servers.ids, 'floor'])) {
      const contenders = inTurn<ContenderId>(server === 'ours' ? ['ours', 'crd'] : [server]);
      const names = contenders.map((id) => NAMES[id]).join(' and ');
      for (const { id: row } of rows.filter(({ floor }) => floor || server !== 'floor')) {
        context.progress(`round ${round + 1} of ${options.rounds}, ${row}: ${names}`);
        const byContender = collected.get(row) ?? {};
        for (const id of contenders) {
          const timed = await rivals.attempt(server, row, async () => {
            await servers.activate(server);
            return timeRow(context, row, id, { samples, warmUp, label: row });
          });
          if (timed) (byContender[id] ??= []).push(...timed);
          // The rounds that a contender survived would be a biased sample.
          else delete byContender[id];
        }
      }
    }
  }
  const summaries = (all: ByContender<Sample[]>): object =>
    Object.fromEntries(Object.entries(all).map(([id, samples]) => [id, summarize(samples)]));
  return Object.fromEntries([...collected].map(([row, all]) => [row, summaries(all)]));
}
