import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import { releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { corePath, LAST_APPLIED, MODULE_MARKER, namesOf, release } from './paths.js';

describe('tenantmodules', () => {
  it("shows a release's state, and its values in no form", async () => {
    const cluster = await testCluster();
    const [{ admin: api }, namespace] = await Promise.all([cluster.server(), cluster.namespace()]);
    const copies = [LAST_APPLIED, `apps.cozystack.io-${LAST_APPLIED}`, 'apps.cozystack.io/last-applied'];
    const annotations = { note: 'shown', ...Object.fromEntries(copies.map((key) => [key, 'hunter2'])) };
    const chart = { spec: { chart: 'etcd', version: '1.2.3', sourceRef: { kind: 'HelmRepository', name: 'r' } } };
    const metadata = { name: 'etcd', labels: { [MODULE_MARKER]: 'true', tier: 'data' }, annotations };
    await cluster.admin.must('post', releasesPath(namespace), release(metadata, { password: 'hunter2' }, { chart }));
    const ready = {
      type: 'Ready',
      status: 'True',
      reason: 'Up',
      message: 'up',
      lastTransitionTime: '2026-01-01T00:00:00Z',
    };
    const conditions = [
      { ...ready, type: 'Reconciling' },
      { ...ready, observedGeneration: 1 },
    ];
    const status = { observedGeneration: 1, lastAttemptedRevision: '1.2.3+abc', conditions };
    await cluster.admin.must('patch', `${releasesPath(namespace)}/etcd/status`, { status });

    const path = corePath(namespace, 'tenantmodules');
    const module = await api.must<any>('get', `${path}/etcd`);
    expect(module).to.have.all.keys('apiVersion', 'kind', 'metadata', 'appVersion', 'status');
    expect(module).to.deep.include({ appVersion: '1.2.3', status: { version: '1.2.3+abc', conditions: [ready] } });
    expect(module.metadata).to.deep.include({ labels: { tier: 'data' }, annotations: { note: 'shown' } });
    const table = await until('the status', async () => {
      const reply = await api.get<any>(path, { accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' });
      return reply.body.rows[0].cells[1] === 'True' && reply;
    });
    expect(table.body.rows[0].cells[3]).to.equal('abc');
    expect(table.text).not.to.include('hunter2');
    expect(namesOf(await api.must('get', `${path}?labelSelector=${MODULE_MARKER}`))).to.eql([]);
  });

  it('is Ready only once Flux has applied the present spec', async () => {
    const cluster = await testCluster();
    const [{ admin: api }, namespace] = await Promise.all([cluster.server(), cluster.namespace()]);
    const stored = `${releasesPath(namespace)}/etcd`;
    const conditions = async () => {
      const { status } = await api.must<any>('get', `${corePath(namespace, 'tenantmodules')}/etcd`);
      return status.conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`);
    };
    const fluxSays = (observedGeneration: number) => {
      const ready = { type: 'Ready', status: 'True', reason: 'Up', observedGeneration };
      return cluster.admin.must('patch', `${stored}/status`, { status: { observedGeneration, conditions: [ready] } });
    };

    const metadata = { name: 'etcd', labels: { [MODULE_MARKER]: 'true' } };
    await cluster.admin.must('post', releasesPath(namespace), release(metadata));
    expect(await conditions()).to.eql(['Ready Unknown Progressing']);
    await fluxSays(1);
    expect(await conditions()).to.eql(['Ready True Up']);
    await cluster.admin.must('patch', stored, { spec: { values: { replicas: 5 } } });
    expect(await conditions()).to.eql(['Ready Unknown Progressing']);
    await cluster.admin.must('patch', stored, { spec: { suspend: true } });
    await fluxSays(3);
    expect(await conditions()).to.eql(['Ready Unknown Suspended']);
  });
});
