import { expect } from 'chai';
import { unavailable } from '../../../apis/meta/status.js';
import { CachedReader } from '../../../registry/generic/cacher/reader.js';
import { crates, stopReplicas, toyView } from '../generic/cacher/crates.js';

describe("a list under the console's policy", () => {
  afterEach(stopReplicas);

  async function filled() {
    const world = await crates();
    await world.create('a');
    return { world, replica: await world.replica() };
  }

  it('carries a newer version after a watch that we ended, on an idle cluster', async () => {
    const { world, replica } = await filled();
    const newerAfter = async (end) => {
      const { resourceVersion } = await replica.list();
      const watch = await replica.watch({ resourceVersion, timeoutMs: end ? 60_000 : 50 });
      await world.tick();
      end?.(watch);
      await watch.untilEnd();
      const next = await replica.list();
      expect(Number(next.resourceVersion)).to.be.above(Number(resourceVersion));
      return { watch, next, before: resourceVersion };
    };
    const [timeout, shutdown] = [undefined, (watch) => watch.stop(unavailable('shutting down'))];
    for (const end of [timeout, shutdown]) expect((await newerAfter(end)).watch.seen).to.eql([]);

    const { watch, next, before } = await newerAfter(() => {
      replica.reader.close();
      replica.reader = new CachedReader(replica.cache, toyView('second'));
    });
    expect([watch.seen, next.toys[0].shown]).to.eql([['ERROR 410'], 'second']);
    expect(await (await replica.watch({ resourceVersion: before })).untilEnd()).to.eql(['ERROR 410']);
    const reopened = await replica.watch({ resourceVersion: next.resourceVersion });
    await world.create('b');
    expect(await reopened.until(1)).to.eql(['ADDED b']);
  });

  it("carries etcd's revision for a browser, and comes from memory for others", async () => {
    const { world, replica } = await filled();
    const revision = Number(await world.tick());
    await replica.list({ userAgent: 'kubectl/v1.34.0' });
    await replica.list({ userAgent: 'Mozilla/5.0', resourceVersion: '0' });
    expect(replica.hostLists()).to.eql([]);
    expect(Number((await replica.list({ userAgent: 'Mozilla/5.0' })).resourceVersion)).to.be.at.least(revision);
  });
});
