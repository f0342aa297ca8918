import { expect } from 'chai';
import { startCluster } from '../../support/cluster.js';
import { until } from '../../support/until.js';
import { crates, failureOf, outage, stopReplicas } from './crates.js';

describe('the watch cache when the host fails', function () {
  this.timeout(180_000);
  afterEach(stopReplicas);

  // A cluster that may be broken. It starts while the first test waits.
  let expendable;
  before(() => void (expendable = startCluster()));
  after(async () => (await expendable).stop());

  it('notices a silent stall by itself, while a watch that is merely idle stays current', async () => {
    const world = await crates();
    const [stalled, idle] = [await world.replica(), await world.replica()];
    const states: string[] = [];
    idle.cache.onState((state) => states.push(state));
    const watch = await stalled.watch();
    stalled.proxy.stall({ watch: true });
    await world.create('a');
    expect(await watch.until(1)).to.eql(['ADDED a']);
    expect(JSON.stringify(stalled.telemetry.logs)).to.include('the stream stalled');
    expect(idle.proxy.seen({ watch: true }), 'it has been renewed').to.not.be.empty;
    expect(states).to.eql([]);
  });

  it('says 410 for what a compaction and a restart have taken, and never a false DELETED', async () => {
    const cluster = await expendable;
    const world = await crates({ cluster });
    for (const name of 'abc') await world.create(name);
    const replica = await world.replica();
    const page = await replica.list({ limit: 1 });
    const { resourceVersion } = page;
    const watch = await replica.watch({ resourceVersion });
    await outage(replica.proxy, replica.cache, async () => {
      await world.remove('b');
      await world.create('d');
      await cluster.controlPlane.compactEtcd();
      await cluster.controlPlane.restartApiserver();
    });
    expect(await watch.untilEnd()).to.eql(['DELETED b', 'ADDED d', 'ERROR 410']);
    await until('the cache', () => replica.cache.state === 'current');
    expect((await replica.list()).names).to.eql(['a', 'c', 'd']);

    const other = await world.replica();
    expect(await (await other.watch({ resourceVersion })).untilEnd()).to.eql(['ERROR 410']);
    expect((await failureOf(other.list({ resourceVersion, resourceVersionMatch: 'Exact' }))).code).to.equal(410);
    const refusal = (await failureOf(other.list({ limit: 1, continue: page.continue }))).toStatus();
    expect(refusal).to.include({ code: 410, reason: 'Expired' });
    expect((await other.list({ continue: refusal.metadata.continue })).names).to.eql(['c', 'd']);
  });
});
