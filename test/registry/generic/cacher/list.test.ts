import { expect } from 'chai';
import { EncodedObject } from '../../../../client/encoded-object.js';
import { CachedReader } from '../../../../registry/generic/cacher/reader.js';
import { until } from '../../../support/until.js';
import { crates, failureOf, outage, stopReplicas, toyView } from './crates.js';

describe('lists and gets from the watch cache', () => {
  afterEach(stopReplicas);

  async function filled(names: Iterable<string>, options = {}) {
    const world = await crates();
    for (const name of names) await world.create(name);
    return { world, replica: await world.replica(options) };
  }

  it('sorts by namespace and served name, and selects by served labels', async () => {
    const world = await crates();
    // etcd puts `cache-1-…/` before `cache-1/`.
    const longer = await world.cluster.namespace(world.namespace);
    await world.create('a', { where: longer, color: 'red' });
    await world.create('z', { prefix: '' });
    await world.create('b', { prefix: '', color: 'red' });
    await world.create('other', { kind: 'other' });
    const replica = await world.replica();
    await replica.list();
    await world.create('c');
    await replica.sees(await world.create('a', { color: 'blue' }));

    const names = async (options) => (await replica.list({ namespace: '', ...options })).names.join('');
    expect(await names({})).to.equal('abcza');
    expect(await names({ namespace: longer })).to.equal('a');
    expect(await names({ labels: 'color=red' })).to.equal('ba');
    expect(await names({ labels: '!color' })).to.equal('cz');
    expect(await names({ labels: 'kind' })).to.equal('');
    expect(await names({ fields: 'metadata.name=a' })).to.equal('aa');
    expect(await names({ fields: `metadata.namespace=${world.namespace},metadata.name!=c` })).to.equal('abz');
    expect(await names({ fields: 'metadata.namespace=../x' })).to.equal('');
    expect(replica.hostLists()).to.eql([]);
  });

  it('encodes each version once, for lists, gets and watches', async () => {
    const { replica } = await filled('ab');
    const [{ items }, again, watch] = [await replica.list(), await replica.list(), await replica.watch()];
    await Promise.all([watch.until(2), replica.get('a'), replica.get('b', { resourceVersion: '0' })]);
    expect(replica.view.conversions).to.equal(2);
    expect(again.items[0].json()[0]).to.equal(items[0].json()[0]).and.equal(watch.events[0].item.json()[0]);
    expect(JSON.parse(items[0].metadataJson().toString())).to.eql(items[0].object().metadata);
    expect(items[0].cells()).to.eql(['a']);
    expect(items[0].json()[0].buffer.byteLength, 'no shared slab').to.equal(items[0].json()[0].length);
  });

  it("shows this replica's writes and deletes while their events are held up, and then reconnects", async () => {
    const { world, replica } = await filled('ab');
    const { cache, proxy } = replica;
    proxy.stall({ watch: true });
    cache.noteWrite(EncodedObject.of(await world.create('c')));
    const a = cache.peek(world.namespace, 'toy-a').backing();
    await world.remove('a');
    cache.noteDelete(a);

    const names = new Set([
      ...cache
        .partition('toy')
        .entries()
        .map(({ name }) => name),
      'toy-c',
    ]);
    expect([...names].filter((name) => cache.peek(world.namespace, name))).to.have.members(['toy-b', 'toy-c']);
    expect(cache.peek(world.namespace, 'toy-a')).to.equal(undefined);
    expect(cache.peek(world.namespace, 'toy-c').backing().metadata)
      .to.include.keys('uid')
      .and.not.keys('managedFields');
    expect((await failureOf(replica.get('a', { resourceVersion: '0' }))).code).to.equal(404);
    const first = await replica.list();
    expect(first.names).to.eql(['b', 'c']);

    await until('the missing events', () => cache.writesObserved('toy', '')() && cache.state === 'current', 6);
    replica.hostLists();
    const second = await replica.list();
    expect([second.names, replica.hostLists()]).to.eql([['b', 'c'], []]);
    expect(Number(second.resourceVersion)).to.be.at.least(Number(first.resourceVersion));
  });

  it('confirms a miss with the host, and hides what belongs to another resource', async () => {
    const { world, replica } = await filled('');
    replica.proxy.stall({ watch: true });
    await Promise.all([world.create('a'), world.create('b', { kind: 'other' })]);
    expect((await replica.get('a', { resourceVersion: '0' })).metadata.name).to.equal('a');
    expect((await failureOf(replica.get('b'))).message).to.equal('toys.toys.example.com "b" not found');
    expect((await replica.liveList()).items.map(({ metadata }) => metadata.name)).to.eql(['toy-a']);
  });

  it('goes to the host without its watch, and answers 503 without the host', async () => {
    const { world, replica } = await filled('a');
    const blocked = replica.proxy.inject({ watch: true }, { code: 500 });
    replica.proxy.cut();
    await until('the cache to notice', () => replica.cache.state === 'stale');
    await world.create('b');
    const lists = await Promise.all(Array.from({ length: 20 }, () => replica.list({ resourceVersion: '0' })));
    for (const { names } of lists) expect(names).to.eql(['a', 'b']);
    expect(replica.hostLists()).to.have.length.at.most(2);

    for (const fault of [{ code: 404, body: '404 page not found' }, { code: 403 }, 'reset']) {
      const rule = replica.proxy.inject({}, fault);
      expect((await failureOf(replica.list())).code).to.equal(503);
      expect((await failureOf(replica.get('a', { resourceVersion: '0' }))).code).to.equal(503);
      rule.remove();
    }
    blocked.remove();
  });

  it('pages through one snapshot, on this replica and on one that is behind, ahead or new', async () => {
    const world = await crates();
    for (const name of 'abcde') await world.create(name);
    const behind = await world.replica();
    await world.tick();
    const replica = await world.replica();
    const first = await replica.list({ limit: 2 });
    expect([first.names, first.remainingItemCount]).to.eql([['a', 'b'], 3]);
    const rest = async (from) => {
      const second = await from.list({ limit: 2, continue: first.continue });
      const third = await from.list({ limit: 2, continue: second.continue });
      expect([second.remainingItemCount, third.continue]).to.eql([1, undefined]);
      expect(third.resourceVersion).to.equal(first.resourceVersion);
      return [[...second.names, ...third.names].join(''), second.toys[0].spec, from.hostLists().length];
    };
    expect(await rest(behind)).to.eql(['cde', {}, 1]);

    const ahead = await world.replica();
    await Promise.all([world.remove('d'), world.edit('c', { size: 1 }), world.create('cc')]);
    const last = await world.edit('c', { size: 2 });
    await Promise.all([replica.sees(last), ahead.sees(last)]);
    expect(await rest(replica)).to.eql(['cde', {}, 0]);
    expect((await rest(ahead)).slice(0, 2)).to.eql(['cde', {}]);
    expect(await rest(await world.replica())).to.eql(['cde', {}, 1]);
  });

  it('answers each form of resourceVersion as the host does', async () => {
    const { world, replica } = await filled('ab');
    const then = (await world.create('c')).metadata.resourceVersion;
    await world.remove('a');
    await replica.sees(await world.create('d'));
    const forms = [
      { resourceVersion: then },
      { resourceVersion: then, limit: 2 },
      { resourceVersion: then, resourceVersionMatch: 'Exact' },
      { resourceVersion: then, resourceVersionMatch: 'NotOlderThan', limit: 2 },
      { resourceVersion: '0', limit: 1 },
      { limit: 3 },
    ];
    for (const form of forms) {
      const { items, metadata } = await world.cluster.admin.must<any>(
        'get',
        `${world.path()}?${new URLSearchParams(form as any)}`,
      );
      const ours = await replica.list(form);
      expect([ours.names, Boolean(ours.continue), ours.remainingItemCount], JSON.stringify(form)).to.eql([
        items.map((item) => item.metadata.name.slice(4)),
        Boolean(metadata.continue),
        metadata.remainingItemCount,
      ]);
    }
    expect(replica.hostLists()).to.eql([]);
  });

  it('serves a version that an idle cache never reaches, and does not go back from it', async () => {
    const { world, replica } = await filled('a');
    const version = await world.tick();
    const first = await replica.list({ resourceVersion: version, resourceVersionMatch: 'NotOlderThan' });
    expect(Number(first.resourceVersion)).to.be.at.least(Number(version));
    replica.hostLists();
    expect(Number((await replica.list()).resourceVersion)).to.be.at.least(Number(first.resourceVersion));
    expect(replica.hostLists()).to.eql([]);
  });

  it('refuses a version from the future with the 504 that clients know', async () => {
    const { replica } = await filled('a');
    const resourceVersion = '9'.repeat(19);
    const [watch, ...errors] = await Promise.all([
      replica.watch({ resourceVersion, sendInitialEvents: true }),
      failureOf(replica.list({ resourceVersion })),
      failureOf(replica.list({ resourceVersion, resourceVersionMatch: 'Exact' })),
      failureOf(replica.get('a', { resourceVersion })),
    ]);
    expect(await watch.untilEnd()).to.eql(['ERROR 504']);
    for (const { code, details } of errors) {
      expect([code, details.causes[0].reason, details.retryAfterSeconds]).to.eql([504, 'ResourceVersionTooLarge', 1]);
    }
  });

  it('refuses to resume a watch from a version that an earlier view served, and lists a newer one', async () => {
    const { world, replica } = await filled('a');
    const { resourceVersion } = await replica.list();
    replica.reader.close();
    replica.reader = new CachedReader(replica.cache, toyView('second'));
    expect(await (await replica.watch({ resourceVersion })).untilEnd()).to.eql(['ERROR 410']);
    await world.tick();
    expect(Number((await replica.list()).resourceVersion)).to.be.above(Number(resourceVersion));
  });

  it('lists the metadata of an object that cannot be converted, and logs no content', async () => {
    const { world, replica } = await filled('');
    const { metadata } = await world.create('a', { color: 'red' });
    const watch = await replica.watch({ labels: 'color=red', resourceVersion: metadata.resourceVersion });
    await world.edit('a', { broken: 'a secret' });
    expect(await watch.until(1)).to.eql(['MODIFIED a']);

    const [toy] = (await replica.list({ labels: 'color=red' })).toys;
    expect(toy).to.have.keys('apiVersion', 'kind', 'metadata');
    expect(toy.metadata).to.deep.include({
      uid: metadata.uid,
      annotations: { 'apps.cozystack.io/unreadable': 'true' },
    });
    expect((await failureOf(replica.get('a', { resourceVersion: '0' }))).message).to.match(/cannot make sense/);
    expect(await replica.metric('unreadable_total')).to.equal(1);
    expect(JSON.stringify(replica.telemetry.logs)).to.include(`${world.namespace}/a`).and.not.include('a secret');
  });

  it('is right again after a relist', async () => {
    const { world, replica } = await filled('ab');
    await replica.list();
    await outage(replica.proxy, replica.cache, () => Promise.all([world.remove('a'), world.create('c')]), {
      expire: true,
    });
    await replica.sees(await world.create('d'));
    expect((await replica.list()).names).to.eql(['b', 'c', 'd']);
    expect(await replica.metric('relists_total')).to.equal(1);
  });
});
