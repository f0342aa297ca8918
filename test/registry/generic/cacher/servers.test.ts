import { expect } from 'chai';
import { testCluster } from '../../../support/cluster.js';
import { application, appsPath, definition } from '../../../support/objects.js';
import { until } from '../../../support/until.js';
import { openWatch } from '../../../support/watch.js';

const sized = (fallback) =>
  definition('Parcel', { type: 'object', properties: { size: { type: 'integer', default: fallback } } });
const seen = ({ events }) => events.map(({ type, object }) => `${type} ${object.metadata.name ?? object.code}`);
const names = ({ items }) => items.map(({ metadata }) => metadata.name).join('');

describe('lists and watches through two servers', () => {
  let cluster, proxy, first, second, path;
  const create = (server, name) => server.admin.must('post', path, application('Parcel', name, {}));

  before(async function () {
    this.timeout(180_000);
    cluster = await testCluster();
    await cluster.define(sized(1));
    proxy = await cluster.faultProxy();
    [first, second] = await Promise.all([cluster.server(), cluster.startServer({ via: proxy })]);
  });
  beforeEach(async () => (path = appsPath(await cluster.namespace(), 'parcels')));
  after(async () => {
    await second?.stop();
    await cluster.undefine(sized(1));
  });

  it('costs the host one watch for 200 watchers', async () => {
    const onReleases = ({ path, watch }) => watch && path.endsWith('/helmreleases');
    const watches = await Promise.all(Array.from({ length: 200 }, () => openWatch(second.admin, `${path}?watch=1`)));
    await create(first, 'a');
    await until('every watcher', () => watches.every((watch) => seen(watch).join() === 'ADDED a'));
    await until('one host watch', () => proxy.pending(onReleases).length === 1);
    expect(proxy.seen(onReleases).filter(({ query }) => query.has('labelSelector'))).to.eql([]);
    for (const watch of watches) watch.stop();
  });

  it('lists its own writes and deletes at once, even while its watch is stalled', async () => {
    await create(second, 'a');
    proxy.stall({ watch: true, path: '/helmreleases' });
    await create(second, 'b');
    await second.admin.must('delete', `${path}/a`);
    expect(names(await second.admin.must('get', path))).to.equal('b');
    proxy.resume();
  });

  it('goes on with pages and a watch on the other server', async () => {
    for (const name of 'abc') await create(first, name);
    const { metadata } = await first.admin.must('get', `${path}?limit=1`);
    await first.admin.must('delete', `${path}/c`);
    await create(first, 'd');
    expect(names(await second.admin.must('get', `${path}?continue=${metadata.continue}`))).to.equal('bc');
    const watch = await openWatch(second.admin, `${path}?watch=1&resourceVersion=${metadata.resourceVersion}`);
    await until('both events', () => watch.events.length === 2);
    expect(seen(watch)).to.eql(['DELETED c', 'ADDED d']);
    watch.stop();
  });

  it('ends watches with 410 when the definition changes, and then lists under a newer version', async () => {
    await create(second, 'a');
    const before = (await second.admin.must('get', path)).metadata.resourceVersion;
    const watch = await openWatch(second.admin, `${path}?watch=1&resourceVersion=${before}`);
    await cluster.define(sized(2));
    await until('the end of the watch', () => watch.ended);
    expect(seen(watch)).to.eql(['ERROR 410']);

    const { metadata, items } = await second.admin.must('get', path);
    expect(Number(metadata.resourceVersion)).to.be.above(Number(before));
    expect(items[0].spec).to.eql({ size: 2 });
    const reopened = await openWatch(second.admin, `${path}?watch=1&resourceVersion=${metadata.resourceVersion}`);
    await create(second, 'b');
    await until('an event', () => reopened.events.length);
    expect(seen(reopened)).to.eql(['ADDED b']);
    reopened.stop();
  });

  it('lists under a newer version after a timeout and after a restart, though nothing else writes', async () => {
    const versionOn = async (server) => Number((await server.admin.must('get', path)).metadata.resourceVersion);
    let version = await versionOn(second);
    for (let round = 0; round < 2; round++) {
      const watch = await openWatch(second.admin, `${path}?watch=1&timeoutSeconds=1&resourceVersion=${version}`);
      await until('the timeout', () => watch.ended);
      const next = await versionOn(second);
      expect(next).to.be.above(version);
      version = next;
    }
    await second.stop();
    second = await cluster.startServer({ via: proxy });
    expect(await versionOn(second)).to.be.above(version);
  });
});
