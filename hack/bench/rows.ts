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
import type { Stage } from './stage.js';
import type { Work } from './work.js';

const CACHED = '?resourceVersion=0';

const REQUESTS: Record<Exclude<RowId, 'watch'>, (work: Work) => Promise<Sample>> = {
  list: (work) => work.list(),
  'list-cached': (work) => work.list(CACHED),
  'list-table': (work) => work.listTable(),
  'list-namespace': (work) => work.listNamespace(),
  get: (work) => work.get(),
  'get-cached': (work) => work.get(CACHED),
  'get-again': (work) => work.getAgain(),
  'get-cached-again': (work) => work.getAgain(CACHED),
  create: (work) => work.create(),
  patch: (work) => work.patch(),
  apply: (work) => work.apply(),
};

/** Slow work gets this share of `--samples`. */
const SHARES: Partial<Record<RowId, number>> = {
  list: 1 / 20,
  'list-cached': 1 / 20,
  'list-table': 1 / 20,
  'list-namespace': 1 / 2,
  watch: 1 / 8,
};

export interface Turn {
  samples: number;
  /** Untimed requests before them. */
  warmUp: number;
  /** Names the profile. */
  label: string;
}

/** Times one row for one contender, one request at a time. */
export async function timeRow(stage: Stage, row: RowId, work: Work, turn: Turn): Promise<Sample[]> {
  const { servers, population, options } = stage;
  const repeat = async (send: () => Promise<Sample>, count: number): Promise<Sample[]> => {
    const samples = [];
    while (samples.length < count * (SHARES[row] ?? 1)) {
      const { ms, bytes } = await send();
      samples.push({ ms, bytes });
    }
    return samples;
  };
  const run = async (send: () => Promise<Sample>): Promise<Sample[]> => {
    await servers.settle();
    await repeat(send, turn.warmUp);
    return servers.profile(work.id, turn.label, () => repeat(send, turn.samples));
  };

  if (row === 'watch') {
    const { namespace } = work.writable(0);
    const watchers = await work.watch(Array<string>(options.watchers).fill(namespace));
    let change = 0;
    const send = (): Promise<Sample> => work.propagate(watchers, work.writable(change++ % 5), options.watchers);
    return run(send).finally(() => watchers.close());
  }
  const samples = await run(() => REQUESTS[row](work));
  if (row === 'create') await population.clearScratch();
  return samples;
}

/** Times the chosen rows in rounds, whose order alternates so that a drift of the machine hits all alike. */
export async function compareRows(stage: Stage): Promise<Results['rows']> {
  const { options, servers } = stage;
  const rows = ROWS.map(({ id }) => id).filter((id) => options.parts.has(id));
  const collected = new Map<RowId, ByContender<Sample[]>>(rows.map((row) => [row, {}]));
  for (let round = 0; round < options.rounds && rows.length > 0; round++) {
    const inTurn = <T>(items: T[]): T[] => (round % 2 === 0 ? items : items.toReversed());
    const samples = options.samples / options.rounds;
    const warmUp = options.samples / (round === 0 ? 2 : 24);
    for (const server of inTurn(servers.ids)) {
      await servers.activate(server);
      const contenders = inTurn<ContenderId>(server === 'ours' ? ['ours', 'crd'] : ['peer']);
      const names = contenders.map((id) => NAMES[id]).join(' and ');
      for (const [row, byContender] of collected) {
        stage.progress(`round ${round + 1} of ${options.rounds}, ${row}: ${names}`);
        for (const id of contenders) {
          (byContender[id] ??= []).push(
            ...(await timeRow(stage, row, stage.work[id], { samples, warmUp, label: row })),
          );
        }
      }
    }
  }
  const summaries = (all: ByContender<Sample[]>): object =>
    Object.fromEntries(Object.entries(all).map(([id, samples]) => [id, summarize(samples)]));
  return Object.fromEntries([...collected].map(([row, all]) => [row, summaries(all)]));
}
