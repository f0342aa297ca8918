import { expect } from 'chai';
import { check } from './checker/check.js';
import { isWrite, outcomeOf } from './checker/history.js';
import { LANES } from './harness/faults.js';
import { Random } from './harness/random.js';
import { explain, figuresOf, print, storedRefreshes } from './harness/report.js';
import { expendableCluster, Seat } from './harness/rig.js';
import { runFaults } from './harness/run.js';
import { FAULTS_SECONDS, SEED } from './settings.js';

describe('two replicas under faults', () => {
  let seats: Seat[] = [];
  after(() => Promise.all(seats.map((seat) => seat.stop())));

  it(`tell their clients only the truth (seed ${SEED}, ${FAULTS_SECONDS} s)`, async function () {
    this.timeout((FAULTS_SECONDS + 600) * 1000);
    const cluster = await expendableCluster();
    seats = await Promise.all([Seat.start(cluster), Seat.start(cluster)]);
    const running = runFaults({ cluster, seats, lanes: LANES, seconds: FAULTS_SECONDS, random: new Random(SEED) });
    const run = await Promise.race([running, cluster.controlPlane.crashed.then((error) => Promise.reject(error))]);

    const violations = check(run.history);
    print(figuresOf(run, violations));
    if (violations.length) expect.fail(explain(run, violations));

    // A server that refused everything would break no promise either.
    const writes = run.history.operations.filter(isWrite);
    expect(new Set(writes.map(outcomeOf)), 'outcomes').to.have.lengthOf(3);
    expect(writes.filter((write) => outcomeOf(write) === 'acknowledged')).to.have.lengthOf.above(20);
    expect(storedRefreshes(run), 'refreshes that moved a pool').not.to.be.empty;
  });
});
