import { expect } from 'chai';
import { EventSink } from '../../../controllers/events.js';
import { databases, foreignRelease, identity, proxiedServer } from '../../registry/apps/fixture.js';
import { SERVER_USER, startCluster } from '../../support/cluster.js';
import { readRecording, releasesOf } from '../../support/flux-recording.js';
import { releasesPath } from '../../support/objects.js';
import { testTelemetry } from '../../support/telemetry.js';
import { until } from '../../support/until.js';

const FAILED = '1 observed=1 attempted=1 Ready=False/InstallFailed/1 Released=False/InstallFailed/1';
const INSTALLED = '1 observed=1 attempted=1 Ready=True/InstallSucceeded/1 Released=True/InstallSucceeded/1';

async function fixture() {
  const t = await databases();
  const path = `/api/v1/namespaces/${t.namespace}/events`;
  /** Oldest first. */
  const events = async () =>
    (await t.api.must('get', path)).items
      .sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion)
      .map(({ involvedObject, reason }) => `${involvedObject.name} ${reason}`);
  /** Takes the release through these states. Its values hold the generation, so that a new one moves it. */
  async function enact(name: string, lines: string[]) {
    for (const { metadata, spec, status } of releasesOf(lines)) {
      const stored = `${t.releases}/postgres-${name}`;
      const { generation } = metadata;
      const edit = generation > 1 ? { spec: { ...spec, values: { generation } } } : {};
      await t.api.must('put', `${stored}/status`, { ...(await t.api.must('patch', stored, edit)), status });
    }
  }
  /** The Events that a replica has sent through the proxy, once it has sent this many. */
  async function sentBy(proxy, count: number) {
    const sent = () => proxy.requests.filter((one) => one.method === 'POST' && one.path === path && one.body);
    await until(`${count} posts`, () => sent().length >= count && !proxy.pending(path).length);
    return sent().map(({ body }) => JSON.parse(body));
  }
  return { ...t, events, enact, sentBy };
}

describe('Events on applications', () => {
  it('are posted once by two replicas, where a tenant finds them with kubectl', async () => {
    const { proxy } = await proxiedServer();
    const t = await fixture();
    await t.create('a');
    await t.enact('a', readRecording().get('a stalled install and its repair')!);
    await t.sentBy(proxy, 3);
    expect(await t.events()).to.eql(['a Failed', 'a Stalled', 'a Upgraded']);

    const rules = [
      { apiGroups: ['', 'apps.cozystack.io'], resources: ['events', 'postgreses'], verbs: ['get', 'list'] },
    ];
    await t.cluster.grant('events-reader', rules, t.namespace);
    for (const command of ['describe', 'events --for']) {
      const { stdout } = await t.cluster.mustKubectl(
        `-n ${t.namespace} --as=events-reader ${command} postgres/a`.split(' '),
      );
      expect(stdout).to.match(/Warning +Failed .* Flux says InstallFailed/);
    }
  });

  it('tell each outage of the workloads from the one before', async () => {
    const t = await fixture();
    await t.create('a');
    const monitors = `/apis/cozystack.io/v1alpha1/namespaces/${t.namespace}/workloadmonitors`;
    const metadata = { name: 'm', labels: identity('Postgres', 'a') };
    await t.api.must('post', monitors, { apiVersion: 'cozystack.io/v1alpha1', kind: 'WorkloadMonitor', metadata });
    const marks = [];
    for (const [index, operational] of [false, true, false].entries()) {
      await t.api.must('patch', `${monitors}/m/status`, { status: { operational } });
      await until('the Event', async () => (await t.events()).length > index);
      marks.push((await t.release('a')).metadata.annotations['apps.cozystack.io/unhealthy-since']);
    }
    expect(await t.events()).to.eql(['a WorkloadsUnhealthy', 'a WorkloadsHealthy', 'a WorkloadsUnhealthy']);
    expect(marks[1]).to.equal(undefined);
    expect(Number(marks[2])).to.be.above(Number(marks[0]));
  });

  it('leave out an outage from before any replica ran, but not its next message', async function () {
    this.timeout(180_000);
    // On the shared cluster, a replica is always running.
    const cluster = await startCluster();
    try {
      const api: any = cluster.admin;
      const labels = identity('Postgres', 'a');
      const monitors = '/apis/cozystack.io/v1alpha1/namespaces/default/workloadmonitors';
      const report = (message: string) =>
        api.must('patch', `${monitors}/m/status`, { status: { operational: false, message } });
      await api.must('post', releasesPath('default'), foreignRelease('postgres-a', {}, { labels }));
      await api.must('post', monitors, {
        apiVersion: 'cozystack.io/v1alpha1',
        kind: 'WorkloadMonitor',
        metadata: { name: 'm', labels },
      });
      await report('old');
      await cluster.startServer();
      await until('the record', async () =>
        (await api.get(`${releasesPath('default')}/postgres-a`)).text.includes('WorkloadMonitorCheck'),
      );
      await report('new');
      const messages = async () =>
        (
          await api.must('get', '/api/v1/namespaces/default/events?fieldSelector=reason%3DWorkloadsUnhealthy')
        ).items.map(({ message }) => message);
      await until('the Event', async () => (await messages()).includes('new'));
      expect(await messages()).to.eql(['new']);
    } finally {
      await cluster.stop();
    }
  });

  it('bring no old news at a start, none for a create, and what was missed after a relist', async () => {
    const t = await fixture();
    await t.create('old');
    await t.enact('old', [FAILED]);
    const proxy = await t.cluster.faultProxy();
    const server = await t.cluster.startServer({ via: proxy });
    try {
      await t.api.must('patch', `${t.path}/old`, { metadata: { labels: { a: 'b' } } });
      const suspended = foreignRelease('postgres-held', {}, { labels: identity('Postgres', 'held') });
      await t.api.must('post', t.releases, { ...suspended, spec: { ...suspended.spec, suspend: true } });
      await t.enact('old', [INSTALLED]);
      await t.sentBy(proxy, 1);

      const watch = { path: /helmreleases$/, watch: true };
      proxy.stall(watch);
      await t.create('unseen');
      await t.enact('unseen', [FAILED]);
      await until('the other replica', async () => (await t.events()).includes('unseen Failed'));
      proxy.inject(watch, { code: 410 }, 1);
      proxy.cut(watch);
      const sent = await t.sentBy(proxy, 2);
      expect(sent.map(({ reason }) => reason)).to.eql(['Installed', 'Failed']);
      expect(await t.events()).to.eql(['old Failed', 'old Installed', 'unseen Failed']);
    } finally {
      await server.stop();
    }
  });

  it('are no fault in a namespace that is going or gone, and a denial is logged once', async () => {
    const t = await fixture();
    const { log, logs } = testTelemetry();
    const report = (namespace: string): any => ({
      type: { group: 'apps.cozystack.io', version: 'v1alpha1', kind: 'Postgres' },
      ...{ about: { namespace, name: 'a' }, severity: 'Normal', reason: 'Installed', message: '' },
    });
    const sink = new EventSink(t.cluster.hostClient({ user: SERVER_USER }), log);
    await t.api.must('delete', `/api/v1/namespaces/${t.namespace}`);
    await until('the refusal', async () => (await sink.post(report(t.namespace))) === 'namespace_gone');
    expect(await sink.post(report('no-such-namespace'))).to.equal('namespace_gone');
    expect(logs).to.be.empty;

    const denied = new EventSink(t.cluster.hostClient({ user: 'no-rights' }), log);
    expect([await denied.post(report('default')), await denied.post(report('default'))]).to.eql(['denied', 'denied']);
    expect(logs).to.have.length(1);
  });
});
