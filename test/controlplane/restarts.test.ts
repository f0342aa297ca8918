import { expect } from 'chai';
import { startCluster } from '../support/cluster.js';
import { until } from '../support/until.js';

describe('a control plane that is disturbed', () => {
  it('keeps its objects through restarts, and forgets their history on compaction', async () => {
    const cluster = await startCluster();
    const { admin } = cluster;
    const configMaps = `/api/v1/namespaces/${await cluster.namespace()}/configmaps`;
    const { metadata } = await admin.must('post', configMaps, { metadata: { name: 'kept' } });

    await cluster.compactEtcd();
    await cluster.restartEtcd();
    await cluster.restartApiserver();

    expect((await admin.must('get', `${configMaps}/kept`)).metadata.uid).to.equal(metadata.uid);
    const old = `${configMaps}?resourceVersion=${metadata.resourceVersion}&resourceVersionMatch=Exact`;
    await until('the old version to be gone', async () => (await admin.get(old)).code === 410);
    await cluster.stop();
  }).timeout(180_000);
});
