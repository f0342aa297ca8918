import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { until } from '../../../support/until.js';
import { collect, crateCrd, crates, crateType, failureOf, outage, stopReplicas } from './crates.js';

describe('watches from the watch cache', () => {
  afterEach(stopReplicas);

  /** Every way in and out of the selector `color=red`, and the events that a watch must send for them. */
  async function comingsAndGoings(world) {
    await world.label('a', { 'toy-color': 'red' });
    await world.edit('a', { size: 1 });
    await world.label('b', { 'toy-color': 'blue' });
    await world.edit('b', { size: 1 });
    await world.label('a', { kind: 'other' });
    await world.label('a', { kind: 'toy' });
    await world.label('a', { test: null });
    await world.create('c', { color: 'red' });
    await world.remove('c');
    return ['ADDED a', 'MODIFIED a', 'DELETED b', 'DELETED a', 'ADDED a', 'DELETED a', 'ADDED c', 'DELETED c'];
  }

  it('sends the same transitions from memory and, for an old version, from the host', async () => {
    const world = await crates();
    await world.create('a');
    await world.create('b', { color: 'red' });
    const replica = await world.replica();
    const options = { labels: 'color=red', resourceVersion: (await replica.list()).resourceVersion };
    const live = await replica.watch(options);
    const expected = await comingsAndGoings(world);
    expect(await live.until(8)).to.eql(expected);
    expect(live.events[2].object.metadata.labels, 'the old content').to.eql({ color: 'red' });
    const versions = live.events.map(({ version }) => Number(version));
    expect(versions).to.eql([...new Set(versions)].sort((a, b) => a - b));

    await world.tick();
    const young = await world.replica();
    for (const watch of [await replica.watch(options), await young.watch(options)]) {
      await watch.until(8);
      expect(watch.events.map(({ object }) => object)).to.eql(live.events.map(({ object }) => object));
    }

    await until('the move back to memory', () => young.metric('watchers', { source: 'memory' }));
    await until('the host watch to close', () => young.proxy.pending({ watch: true }).length === 1);
  });

  it('moves back to memory as soon as an event reaches its history, and repeats none', async () => {
    const world = await crates();
    const { resourceVersion } = (await world.create('a')).metadata;
    await world.create('b');
    await world.tick();
    const replica = await world.replica();
    const watch = await replica.watch({ resourceVersion });
    await watch.until(1);
    for (const name of 'cd') await world.create(name);
    expect(await watch.until(3)).to.eql(['ADDED b', 'ADDED c', 'ADDED d']);
    expect(await replica.metric('watchers', { source: 'host' })).to.equal(0);
  });

  it('skips what a client from a replica that is ahead already has', async () => {
    const world = await crates();
    const replica = await world.replica();
    replica.proxy.stall({ watch: true });
    const watch = await replica.watch({ resourceVersion: (await world.create('a')).metadata.resourceVersion });
    await world.create('b');
    replica.proxy.resume();
    expect(await watch.until(1)).to.eql(['ADDED b']);
  });

  it('sends 410 inside the stream for a version that the host has forgotten', async () => {
    const replica = await (await crates()).replica();
    const watch = await replica.watch({ resourceVersion: '1' });
    expect(await watch.untilEnd()).to.eql(['ERROR 410']);
    expect(watch.events[0].error.message).to.match(/^too old resource version: 1 \(\d+\)$/);
  });

  it('starts with the current state, unless told not to, and marks its end on request', async () => {
    const world = await crates();
    await world.create('a');
    const replica = await world.replica();
    const streaming = { sendInitialEvents: true, allowWatchBookmarks: true };
    const watches = await Promise.all(
      [{ allowWatchBookmarks: true }, streaming, { ...streaming, labels: 'color' }, { sendInitialEvents: false }].map(
        replica.watch,
      ),
    );
    await world.create('b', { color: 'red' });
    await until('the events', () => watches.every(({ seen }) => seen.includes('ADDED b')));
    expect(watches.map(({ seen }) => seen.join())).to.eql([
      'ADDED a,ADDED b',
      'ADDED a,BOOKMARK,ADDED b',
      'BOOKMARK,ADDED b',
      'ADDED b',
    ]);
    expect(watches[1].events[1].initialEventsEnd).to.equal(true);
  });

  it('sends a bookmark before the timeout, only on request, that is past the changes of others', async () => {
    const world = await crates();
    const replica = await world.replica();
    const other = await world.create('a', { kind: 'other' });
    await replica.sees(other);
    const options = { resourceVersion: String(other.metadata.resourceVersion - 1), timeoutMs: 2100 };
    const [asked, unasked] = [
      await replica.watch({ ...options, allowWatchBookmarks: true }),
      await replica.watch(options),
    ];
    expect([await asked.untilEnd(), await unasked.untilEnd()]).to.eql([['BOOKMARK'], []]);
    expect(Number(asked.events[0].version)).to.be.at.least(Number(other.metadata.resourceVersion));
  });

  it('costs the host one watch for 200 watchers, and converts a change once', async () => {
    const world = await crates();
    const replica = await world.replica();
    const watches = await Promise.all(
      Array.from({ length: 200 }, (_, i) => replica.watch(i % 2 ? {} : { namespace: '' })),
    );
    await world.create('a');
    await until('every watcher', () => watches.every(({ seen }) => seen.join() === 'ADDED a'));
    expect([replica.view.conversions, replica.hostLists()]).to.eql([1, []]);
    await until('one host watch', () => replica.proxy.pending().length === 1);
    expect(await replica.metric('watchers')).to.equal(200);

    for (const watch of watches) watch.stop();
    await until('the watchers to go', async () => (await replica.metric('watchers')) === 0);
  });

  for (const history of [
    { changes: 3, bytes: 1e6 },
    { changes: 100, bytes: 1000 },
  ]) {
    it(`ends a consumer that falls behind a history of ${JSON.stringify(history)}, and no other`, async () => {
      const world = await crates();
      await world.create('a');
      await world.create('elsewhere', { kind: 'other' });
      const replica = await world.replica({ history });
      const [keen, idle] = [await replica.watch(), await replica.watch({ namespace: 'default' })];
      const slow = (await replica.stream({ sendInitialEvents: false }))[Symbol.asyncIterator]();
      const [first] = await Promise.all([slow.next(), world.edit('a', { size: 0 })]);
      for (let size = 1; size <= 8; size++) await world.edit('a', { size });
      await keen.until(10);

      expect(await collect({ [Symbol.asyncIterator]: () => slow }).untilEnd()).to.eql([]);
      expect([keen.ended, idle.ended]).to.eql([false, false]);
      const resumed = await replica.watch({ resourceVersion: first.value[0].item.object().metadata.resourceVersion });
      await resumed.until(8);
      expect(resumed.events.map(({ object }) => object.spec.size)).to.eql([1, 2, 3, 4, 5, 6, 7, 8]);
    });
  }

  it('loses nothing over a broken link, and takes no new watch meanwhile', async () => {
    const world = await crates();
    const replica = await world.replica();
    const watch = await replica.watch();
    await outage(replica.proxy, replica.cache, async () => {
      await world.create('a');
      await world.remove('a');
      expect((await failureOf(replica.stream({}, AbortSignal.timeout(100)))).code).to.equal(503);
    });
    expect(await watch.until(2)).to.eql(['ADDED a', 'DELETED a']);
    expect(watch.ended).to.equal(false);
  });

  it('sends the true differences of a relist, and then 410', async () => {
    const world = await crates();
    for (const name of ['edited', 'gone', 'reborn', 'same']) await world.create(name);
    const replica = await world.replica();
    const { resourceVersion } = await replica.list();
    const watch = await replica.watch({ resourceVersion });
    const meanwhile = async () => {
      await Promise.all([world.remove('gone'), world.remove('reborn')]);
      await world.create('reborn');
      await world.edit('edited', { size: 1 });
      await world.edit('edited', { size: 2 });
      await world.tick();
    };
    await outage(replica.proxy, replica.cache, meanwhile, { expire: true });
    expect(await watch.untilEnd()).to.eql([
      'DELETED gone',
      'DELETED reborn',
      'ADDED reborn',
      'MODIFIED edited',
      'ERROR 410',
    ]);
    const { toys } = await replica.list();
    expect([watch.events[3].object, watch.events[2].object]).to.eql(toys.slice(0, 2));

    const afterUpdate = await replica.watch({ resourceVersion: watch.events[2].version });
    expect(await afterUpdate.untilEnd()).to.eql(['ERROR 410']);
    const afterRemoval = await replica.watch({ resourceVersion: watch.events[0].version });
    expect(await afterRemoval.until(5)).to.include.members(['DELETED gone', 'DELETED reborn']);
  });

  it('sends only 410 when the cluster has gone back to an earlier version', async () => {
    const world = await crates();
    const replica = await world.replica();
    await replica.sees(await world.create('a'));
    const restored = await world.cluster.admin.must('get', world.path());
    const { metadata } = await world.create('b');
    await replica.sees({ metadata });
    const watch = await replica.watch({ resourceVersion: metadata.resourceVersion });

    replica.proxy.inject({ watch: false }, { code: 200, body: restored }, 2);
    replica.proxy.inject({ watch: true }, 'stall');
    replica.proxy.cut();
    expect(await watch.untilEnd()).to.eql(['ERROR 410']);
    await until('the cache', () => replica.cache.state === 'current');
    // A list would ask the real host for a newer version, and that host has not gone back.
    expect(
      replica.cache
        .partition('toy')
        .entries()
        .map(({ name }) => name),
    ).to.eql(['toy-a']);
  });

  it('asks ever more seldom for an optional type that stays missing, but again before it answers a list', async () => {
    const type = crateType('seldom.example.com');
    const world = await crates({ type, install: false });
    const replica = await world.replica({ optional: true, ready: false });
    await until('the type to be found missing', () => replica.cache.state === 'absent');
    Object.defineProperty(replica.cache, 'msInState', { value: 600_000 });
    await until('a pause of two seconds', async () => {
      replica.proxy.requests.splice(0);
      await sleep(2000);
      return replica.proxy.requests.length === 0;
    });

    await world.cluster.installCrd(crateCrd(type));
    await world.create('a');
    expect((await replica.list()).names).to.eql(['a']);
  });

  it('serves an optional type as empty until its CRD comes, and a required one not at all', async () => {
    const type = crateType('optional.example.com');
    const world = await crates({ type, install: false });
    const [replica, required] = [
      await world.replica({ optional: true, ready: false }),
      await world.replica({ ready: false }),
    ];
    const { names, resourceVersion } = await replica.list();
    const watch = await replica.watch({ resourceVersion });
    expect([names, (await replica.liveList()).items, watch.seen]).to.eql([[], [], []]);
    expect((await failureOf(replica.get('a'))).code).to.equal(404);
    for (const read of [required.list, () => required.get('a')]) expect((await failureOf(read())).code).to.equal(503);

    await world.cluster.installCrd(crateCrd(type));
    await world.create('a');
    expect((await watch.untilEnd()).at(-1)).to.equal('ERROR 410');
    await until('the object', async () => (await replica.list()).names.join() === 'a');

    replica.proxy.inject({}, { code: 404, body: '404 page not found' });
    replica.proxy.cut();
    await until('the state', () => replica.cache.state === 'absent');
    expect((await failureOf(replica.list())).code, 'an object that was there is not written off').to.equal(503);
  });
});
