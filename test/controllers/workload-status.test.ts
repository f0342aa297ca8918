import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { summarizeMonitors } from '../../controllers/workload-status/observations.js';
import { answer, databases, foreignRelease, identity, kindIn, proxiedServer } from '../registry/apps/fixture.js';
import { conditionOf } from '../support/readiness.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';

const RECORD = 'apps.cozystack.io/status';
const workloads = (object) => conditionOf(object, 'WorkloadsReady');

async function addMonitor(api, namespace, labels) {
  const monitors = `/apis/cozystack.io/v1alpha1/namespaces/${namespace}/workloadmonitors`;
  await api.must('post', monitors, {
    apiVersion: 'cozystack.io/v1alpha1',
    kind: 'WorkloadMonitor',
    metadata: { name: 'm', labels },
    spec: {},
  });
  return {
    report: (operational) => api.must('patch', `${monitors}/m/status`, { status: { operational } }),
    remove: () => api.must('delete', `${monitors}/m`),
  };
}

describe('status from other objects', () => {
  it('reaches a watcher once for each change, with two replicas, and never moves the generation', async () => {
    await proxiedServer();
    const t = await databases();
    const { metadata } = await t.create('a');
    const watch = await openWatch(t.api, `${t.path}?watch=1&resourceVersion=${metadata.resourceVersion}`);
    const seen = () => watch.events.map(({ object }) => workloads(object)?.status);
    const next = (count) => until(`event ${count}`, () => seen().length >= count);

    const monitor = await addMonitor(t.api, t.namespace, identity('Postgres', 'a'));
    await next(1);
    await monitor.report(false);
    await next(2);
    await monitor.report(true);
    await next(3);
    await monitor.remove();
    await next(4);
    // Long enough for a replica that disagreed to write again.
    await sleep(600);
    watch.stop();

    expect(seen()).to.deep.equal(['Unknown', 'False', 'True', undefined]);
    const { object } = watch.events.at(-1);
    expect(object.metadata.generation).to.equal(1);
    answer(await t.api.put(`${t.path}/a`, { ...object, spec: { replicas: 4 } }), 200);
  });

  it('is recorded for an application that comes after its monitor, and repaired when it is damaged', async () => {
    const t = await databases();
    await (await addMonitor(t.api, t.namespace, identity('Postgres', 'a'))).report(true);
    await t.create('a');
    const ready = () =>
      until('WorkloadsReady', async () => workloads(await t.api.must('get', `${t.path}/a`))?.status === 'True');
    await ready();
    await t.api.must('patch', `${t.releases}/postgres-a`, { metadata: { annotations: { [RECORD]: '{' } } });
    await ready();
  });

  it("follows the monitor of a release that lacks its kind's prefix", async () => {
    const t = await databases();
    await t.api.must('post', t.releases, foreignRelease('plain', {}, { labels: identity('Postgres', 'plain') }));
    const whenWorkloads = (status) =>
      until(status, async () => workloads(await t.api.must('get', `${t.path}/plain`))?.status === status, 10);
    const monitor = await addMonitor(t.api, t.namespace, identity('Postgres', 'plain'));
    await whenWorkloads('Unknown');
    await monitor.report(true);
    await whenWorkloads('True');
  });

  it('is not believed when a restore has copied it to another release', async () => {
    const t = await databases();
    const record = JSON.stringify({ uid: 'old', workloads: { status: 'True', reason: 'R', message: 'M' } });
    const metadata = { labels: identity('Postgres', 'a'), annotations: { [RECORD]: record } };
    await t.api.must('post', t.releases, foreignRelease('postgres-a', {}, metadata));
    expect(workloads(await t.api.must('get', `${t.path}/a`))).to.equal(undefined);
    await until('the record to go', async () => !(await t.release('a')).metadata.annotations?.[RECORD]);
  });

  it("gives a Tenant its namespace's monitors and external addresses", async () => {
    const { cluster } = await databases();
    const t = await kindIn('Tenant', 'tenants', 'tenant-', await cluster.namespace('tenant'));
    const own = (await t.create('a')).status.namespace;
    expect(own).to.equal(`${t.namespace}-a`);
    await t.api.must('post', '/api/v1/namespaces', { metadata: { name: own } });
    await (await addMonitor(t.api, own, identity('Tenant', 'a'))).report(true);

    const services = `/api/v1/namespaces/${own}/services`;
    const addresses = { two: [{ ip: '127.0.2.1' }, { ip: '127.0.2.2' }], named: [{ hostname: 'lb.example' }] };
    for (const [name, ingress] of Object.entries(addresses)) {
      await t.api.must('post', services, { metadata: { name }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } });
      await t.api.must('patch', `${services}/${name}/status`, { status: { loadBalancer: { ingress } } });
    }
    const read = () => t.api.must('get', `${t.path}/a`);
    await until('both', () =>
      read().then((tenant) => tenant.status.externalIPsCount === 1 && workloads(tenant)?.status === 'True'),
    );
    await t.api.must('delete', `${services}/two`);
    await until('no count', async () => !('externalIPsCount' in (await read()).status));
  });

  it('does not select Services by spec.type, which Kubernetes 1.30 refuses', async () => {
    const { proxy } = await proxiedServer();
    await until('the watch of Services', () => proxy.seen({ path: /\/services$/, watch: true }).length > 0);
    const selectors = proxy.seen({ path: /\/services$/ }).flatMap(({ query }) => query.getAll('fieldSelector'));
    expect(selectors).to.deep.equal([]);
  });

  it('sums up failing monitors in a stable order', () => {
    const monitor = (status, creationTimestamp?) => ({ metadata: { creationTimestamp }, status });
    const monitors = [
      monitor({ operational: false, reason: 'Z', message: 'b' }, '2026-02-01T00:00:00Z'),
      monitor({ operational: false, reason: 'A', message: 'a' }, '2026-01-01T00:00:00Z'),
      monitor({ operational: true, reason: '0', message: 'fine' }),
      monitor(undefined),
    ];
    expect(summarizeMonitors(monitors)).to.deep.equal({
      status: 'False',
      reason: 'A',
      message: 'a; b',
      since: '2026-02-01T00:00:00Z',
    });
  });
});
