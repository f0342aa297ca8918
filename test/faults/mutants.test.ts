import { expect } from 'chai';
import { packageFile } from '../../controlplane/system/package-files.js';
import { check } from './checker/check.js';
import type { Violation } from './checker/history.js';
import { laneOf } from './harness/faults.js';
import { Random } from './harness/random.js';
import { expendableCluster, Seat } from './harness/rig.js';
import { runFaults } from './harness/run.js';
import { SEED } from './settings.js';

interface Mutant {
  /** Names a faulty part in harness/mutant-server.js. */
  part: string;
  /** The fault that brings the flaw out. */
  fault: string;
  breaks: Violation['property'];
}

const MUTANTS: Record<string, Mutant> = {
  'writes over a version that it has not read': { part: 'blind-update', fault: 'writes throttled', breaks: 'lost' },
  'asks for a retry of a write whose reply was lost': {
    part: 'lost-reply-as-unsent',
    fault: 'replies lost',
    breaks: 'twice',
  },
  'takes a Secret that it cannot read for a missing one': {
    part: 'unreadable-values-as-empty',
    fault: 'Secret unparsable',
    breaks: 'defaults',
  },
  'keeps the first values that it has read': {
    part: 'values-read-once',
    fault: 'writes throttled',
    breaks: 'defaults',
  },
  'says "not found" when the host does not answer': {
    part: 'unreachable-as-missing',
    fault: 'link cut',
    breaks: 'gone',
  },
  'carries a watch over a relist with no 410': {
    part: 'watch-survives-relist',
    fault: 'watch expired',
    breaks: 'watch',
  },
};

/** A fault shows a flaw only if the right request meets it, so a round may pass. */
const MAX_ROUNDS = 15;

async function propertiesBrokenBy({ part, fault, breaks }: Mutant) {
  const cluster = await expendableCluster();
  const seat = await Seat.start(cluster, [packageFile('test/faults/harness/mutant-server.js'), part]);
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
