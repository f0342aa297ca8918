import { expect } from 'chai';
import { Informer } from '../../client/informer.js';
import { crateCrd, crates, crateType, outage, stopReplicas, testSignal } from '../registry/generic/cacher/crates.js';
import { testTelemetry } from '../support/telemetry.js';
import { until } from '../support/until.js';

async function inform(world, options = {}, telemetry = testTelemetry()) {
  const { proxy, source } = await world.link();
  const informer = new Informer<any>(source, telemetry, { namespace: world.namespace, ...options });
  const [changes, states] = [[] as string[], [] as string[]];
  informer.onChange((now, before) =>
    changes.push(`${now ? (before ? 'changed' : 'added') : 'removed'} ${(now ?? before).metadata.name}`),
  );
  informer.onState((state) => states.push(state));
  const signal = testSignal();
  informer.start(signal);
  return { informer, proxy, changes, states, telemetry, current: () => informer.whenCurrent(signal) };
}

describe('an informer', () => {
  afterEach(stopReplicas);

  it('follows the host, keeping what it is told to under an index', async () => {
    const world = await crates();
    await world.create('a', { color: 'red', spec: { big: 'x' } });
    const { informer, changes, current } = await inform(world, {
      transform: ({ metadata: { name, labels } }) => ({ metadata: { name, labels } }),
      indexBy: ({ metadata }) => [metadata.labels['toy-color']],
    });
    await current();
    expect(informer.get(world.namespace, 'toy-a')).to.have.keys('metadata');

    await world.create('b', { color: 'red' });
    await world.label('a', { 'toy-color': 'blue' });
    await world.remove('b');
    await until('the events', () => changes.length === 4);
    expect(changes).to.eql(['added toy-a', 'added toy-b', 'changed toy-a', 'removed toy-b']);
    expect([informer.byIndex('red'), informer.byIndex('blue')]).to.eql([[], informer.list()]);
  });

  it('asks for metadata alone', async () => {
    const world = await crates();
    await world.create('a', { spec: { size: 1 } });
    const { informer, changes, current } = await inform(world, { metadataOnly: true });
    await current();
    await world.create('b', { spec: { size: 1 } });
    await until('the event', () => changes.length === 2);
    expect(informer.list().map(({ spec }) => spec)).to.eql([undefined, undefined]);
  });

  it('resumes a broken watch without a list', async () => {
    const world = await crates();
    const { informer, proxy, changes, states, current } = await inform(world);
    await current();
    await outage(proxy, informer, async () => [await world.create('a'), await world.remove('a')]);
    await until('the events', () => changes.length === 2);
    expect(changes).to.eql(['added toy-a', 'removed toy-a']);
    expect(states).to.eql(['current', 'stale', 'current']);
    expect(proxy.seen('limit=500')).to.have.length(1);
  });

  it('replaces the watch of every cache once one has stalled', async () => {
    const world = await crates();
    const { proxy, source } = await world.link();
    const [signal, telemetry] = [testSignal(), testTelemetry()];
    const informers = [1, 2, 3, 4].map(() => new Informer<any>(source, telemetry, { namespace: world.namespace }));
    for (const informer of informers) informer.start(signal);
    // `whenCurrent` would count as a use of the caches, which would then have short watches.
    await until('the caches', () => informers.every(({ state }) => state === 'current'));
    const lengths = proxy.seen({ watch: true }).map(({ query }) => Number(query.get('timeoutSeconds')));
    expect(lengths.map((seconds) => Math.round(seconds / 7))).to.have.members([1, 2, 3, 4]);
    proxy.stall({ watch: true });
    await world.create('a');
    await until('the event', () => informers.every((informer) => informer.list().length));
    expect(telemetry.logs.filter((line) => JSON.stringify(line).includes('stalled'))).to.have.length(1);
  });

  it('renews a quiet watch when it is relied on, and is fresh only once the new one is there', async () => {
    const world = await crates();
    const { informer, proxy, changes, states, current } = await inform(world);
    await current();
    proxy.stall({ watch: true });
    await world.create('a');
    expect([informer.ensureFresh(), changes]).to.eql([true, []]);
    const now = performance.now.bind(performance);
    performance.now = () => now() + 16_000;
    try {
      expect([informer.ensureFresh(), informer.ensureFresh()]).to.eql([false, false]);
    } finally {
      delete (performance as any).now;
    }
    await until('the event', () => changes.length);
    await until('the cache to be fresh', () => informer.ensureFresh());
    expect([states, proxy.seen({ watch: true }).length]).to.eql([['current'], 2]);
    // The host ends that watch, with a bookmark, before another renewal can cut it short.
    expect(Number(proxy.seen({ watch: true })[1].query.get('timeoutSeconds'))).to.be.below(10);
  });

  it('finds by a probe what a stalled watch hides, and leaves an idle watch alone', async () => {
    const world = await crates();
    await world.create('a');
    const { proxy, changes, states, current } = await inform(world, { probeMs: 100 });
    await current();
    await until('some probes', () => proxy.seen('limit=500').length > 3);
    expect(proxy.seen({ watch: true })).to.have.length(1);
    for (const change of [() => world.edit('a', { size: 2 }), () => world.remove('a')]) {
      const seen = changes.length;
      proxy.stall({ watch: true });
      await change();
      await until('the event', () => changes.length > seen);
    }
    expect([changes, states]).to.eql([['added toy-a', 'changed toy-a', 'removed toy-a'], ['current']]);
  });

  it('reports only true differences after a 429 and a 410', async () => {
    const world = await crates();
    for (const name of ['edited', 'gone', 'reborn', 'same']) await world.create(name);
    const { informer, proxy, changes, states, current } = await inform(world);
    await current();
    changes.length = 0;
    const meanwhile = async () => {
      await Promise.all([world.edit('edited', { size: 2 }), world.remove('gone'), world.remove('reborn')]);
      await Promise.all([world.create('reborn'), world.create('young')]);
    };
    await outage(proxy, informer, meanwhile, { expire: true });
    expect(changes.join().replaceAll('toy-', '')).to.equal(
      'changed edited,removed gone,removed reborn,added reborn,added young',
    );
    expect(states).to.eql(['current', 'stale', 'current']);
    expect(proxy.seen('limit=500').map(({ query }) => query.get('resourceVersion'))).to.eql([null, null]);
  });

  it('lists again when the cluster has gone back to an earlier version', async () => {
    const world = await crates();
    const { informer, proxy, current } = await inform(world);
    await current();
    proxy.inject(/limit=1$/, { code: 200, body: { metadata: { resourceVersion: '2' }, items: [] } }, 1);
    proxy.cut();
    await until('a second list', () => proxy.seen('limit=500').length === 2 && informer.state === 'current');
  });

  it('keeps its objects while the host says that the type is missing', async () => {
    const world = await crates();
    await world.create('a');
    const { informer, proxy, changes, current } = await inform(world);
    await current();
    const missing = proxy.inject({}, { code: 404, body: '404 page not found' });
    proxy.cut();
    await until('the state', () => informer.state === 'absent');
    expect(informer.list()).to.have.length(1);
    missing.remove();
    await current();
    expect(changes).to.eql(['added toy-a']);
  });

  it('waits for a CRD, and says so once', async () => {
    const type = crateType('late.example.com');
    const world = await crates({ type, install: false });
    const { informer, proxy, telemetry, current } = await inform(world);
    await until('several attempts', () => proxy.requests.length >= 3);
    expect(informer).to.include({ state: 'absent', loaded: false });
    expect(telemetry.logs).to.have.length(1);
    await world.cluster.installCrd(crateCrd(type));
    await current();
    expect(informer).to.include({ loaded: true, lastError: undefined });
  });

  it('outlives a listener that throws, and shares metrics with another of its type', async () => {
    const world = await crates();
    const first = await inform(world);
    const second = await inform(world, { labelSelector: 'kind=other' }, first.telemetry);
    first.informer.onChange(() => expect.fail());
    await Promise.all([first.current(), second.current(), world.create('a'), world.create('b')]);
    await until('both events', () => first.changes.length === 2);
    const { values } = await first.telemetry.metrics.getSingleMetric('cozy_apiserver_cache_objects')!.get();
    expect(values.map(({ value }) => value)).to.eql([2, 0]);
  });
});
