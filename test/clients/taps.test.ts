import { expect } from 'chai';
import { addSource, materialize, tap } from '../registry/core/taps/fixture.js';
import { TAP_SOURCES, TAPS } from '../registry/core/paths.js';
import { testCluster, type TestCluster } from '../support/cluster.js';
import { until } from '../support/until.js';
import { goInformer, startInformer } from './programs.js';

describe('real clients of taps', function () {
  this.timeout(600_000);
  let cluster: TestCluster;

  before(async () => {
    cluster = await testCluster();
    await cluster.server();
  });

  it("keep the cache of client-go's informers equal to a fresh list", async () => {
    const { admin, controlPlane } = cluster;
    const go = await goInformer();
    const target = [controlPlane.adminKubeconfig, 'core.cozystack.io', 'v1alpha1', '', 'taps'];
    const informers = ['dynamic', 'metadata'].flatMap((form) =>
      ['true', 'false'].map((on) => startInformer([go, form, ...target], { KUBE_FEATURE_WatchListClient: on })),
    );
    try {
      for (const change of [
        () => addSource(admin, 'tap-informed'),
        () => admin.must('post', TAPS, tap({ url: 'oci://registry.example.com/informed:v2' })),
        () => materialize(admin, 'acme.informed', 'tap-informed'),
        () => admin.must('delete', `${TAPS}/acme.informed`),
      ]) {
        await change();
        const { items } = await admin.must<any>('get', TAPS);
        const listed = Object.fromEntries(items.map(({ metadata }: any) => [metadata.name, metadata.resourceVersion]));
        for (const one of informers)
          await until('the cache', async () => expect(await one.cache(), one.log()).to.eql(listed));
      }
    } finally {
      for (const informer of informers) informer.stop();
    }
  });

  it('let kubectl create one, and wait until the operator has let it go', async () => {
    const source = `${TAP_SOURCES}/tap-held`;
    const { stdout } = await cluster.mustKubectl(
      ['create', '-f', '-'],
      tap({ url: 'oci://host/held' }, { name: 'any' }),
    );
    expect(stdout).to.contain('tap-held created');
    await cluster.admin.must('patch', source, { metadata: { finalizers: ['example.com/operator'] } });
    const deleted = cluster.mustKubectl(['delete', 'tap', 'tap-held']);
    await until('the delete', async () => (await cluster.admin.must<any>('get', source)).metadata.deletionTimestamp);
    await cluster.admin.must('patch', source, { metadata: { finalizers: null } });
    expect((await deleted).stdout).to.contain('deleted');
  });
});
