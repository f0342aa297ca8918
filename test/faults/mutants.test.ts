import { expect } from 'chai';
import { check } from './checker/check.js';
import type { Violation } from './checker/history.js';
import { laneOf } from './harness/faults.js';
import { buildMutant, type Mutation } from './harness/mutant.js';
import { Random } from './harness/random.js';
import { expendableCluster, Seat } from './harness/rig.js';
import { runFaults } from './harness/run.js';
import { SEED } from './settings.js';

interface Mutant extends Mutation {
  /** The fault that brings the flaw out. */
  fault: string;
  breaks: Violation['property'];
}

const MUTANTS: Record<string, Mutant> = {
  'writes over a version that it has not read': {
    file: 'client/resource.js',
    replace: 'update(object, { signal, query }) {',
    by: `async update(object, { signal, query }) {
      const live = await this.get(object.metadata.namespace, object.metadata.name, { signal });
      if (live) object.metadata.resourceVersion = live.metadata.resourceVersion;`,
    fault: 'writes throttled',
    breaks: 'lost',
  },
  'asks for a retry of a write whose reply was lost': {
    file: 'registry/generic/store/write-failure.js',
    replace: '!cause.sent',
    by: 'true',
    fault: 'replies lost',
    breaks: 'twice',
  },
  'takes a Secret that it cannot read for a missing one': {
    file: 'registry/apps/platform-defaults/filler.js',
    replace: 'await readClusterValues(this.#host, signal)',
    by: 'await readClusterValues(this.#host, signal).catch(() => ({}))',
    fault: 'Secret unparsable',
    breaks: 'defaults',
  },
  'says "not found" when the host does not answer': {
    file: 'client/unavailable.js',
    replace: 'import { unavailable }',
    by: "const unavailable = (message) => new StatusError(404, 'NotFound', message);\nimport { StatusError }",
    fault: 'link cut',
    breaks: 'gone',
  },
  'carries a watch over a relist with no 410': {
    file: 'registry/generic/cacher/watcher.js',
    replace: 'else if (this.#survives(history))',
    by: 'else if ((this.#version = cache.history.floor))',
    fault: 'watch expired',
    breaks: 'watch',
  },
};

/** A fault shows a flaw only if the right request meets it, so a round may pass. */
const MAX_ROUNDS = 15;

async function propertiesBrokenBy({ fault, breaks, ...mutation }: Mutant) {
  const cluster = await expendableCluster();
  const seat = await Seat.start(cluster, buildMutant(mutation));
  const broken = new Set<string>();
  try {
    for (let round = 0; round < MAX_ROUNDS && !broken.has(breaks); round++) {
      const random = new Random(`${SEED}/${round}`);
      const { history } = await runFaults({ cluster, seats: [seat], lanes: [laneOf(fault)], seconds: 0, random });
      for (const { property } of check(history)) broken.add(property);
    }
  } finally {
    await seat.stop();
  }
  return [...broken];
}

describe('the checker catches a server that', function () {
  this.timeout(600_000);

  // Side by side, since each spends most of its time waiting.
  let outcomes: PromiseSettledResult<string[]>[];
  before(async () => void (outcomes = await Promise.allSettled(Object.values(MUTANTS).map(propertiesBrokenBy))));

  for (const [index, [flaw, { breaks }]] of Object.entries(MUTANTS).entries()) {
    it(flaw, () => {
      const outcome = outcomes[index]!;
      if (outcome.status === 'rejected') throw outcome.reason;
      expect(outcome.value).to.include(breaks);
    });
  }
});
