import { expect } from 'chai';
import { EncodedObject } from '../../../../client/encoded-object.js';
import { startCluster } from '../../../support/cluster.js';
import { until } from '../../../support/until.js';
import { collect, crates, failureOf, outage, stopReplicas } from './crates.js';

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

  it('lists again when new watches keep failing to bring the event of its own write', async () => {
    const world = await crates();
    const replica = await world.replica();
    replica.proxy.stall({ watch: true });
    replica.proxy.inject({ watch: true }, 'stall');
    const watch = await replica.watch();
    replica.cache.noteWrite(EncodedObject.of(await world.create('a')));
    expect(await watch.untilEnd()).to.eql(['ADDED a', 'ERROR 410']);
    expect(await replica.metric('relists_total')).to.equal(1);
    expect(replica.proxy.seen({ watch: true }), 'it tried new watches first').to.have.lengthOf.at.least(3);
  });

  it('ends its watches, with no error, once it has been without the host for 30 s', async () => {
    const world = await crates();
    const replica = await world.replica();
    // It looks at the time when a bookmark is due, 2 s before the timeout. A stream starts when it is first read.
    const options = { timeoutMs: 2500, allowWatchBookmarks: true };
    const [early, late] = [await replica.stream(options), await replica.stream(options)];
    await outage(replica.proxy, replica.cache, async () => {
      expect(await collect(early).untilEnd()).to.eql(['BOOKMARK']);
      Object.defineProperty(replica.cache, 'msInState', { value: 31_000 });
      expect(await collect(late).untilEnd()).to.eql([]);
    });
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
      await cluster.compactEtcd();
      await cluster.restartApiserver();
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
