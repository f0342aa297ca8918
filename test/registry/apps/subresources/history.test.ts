import { randomBytes } from 'node:crypto';
import { expect } from 'chai';
import { GROUP, patching, rules, side, testStage } from '../../../apiserver/admission/stage.js';
import { releasesPath } from '../../../support/objects.js';
import { until } from '../../../support/until.js';
import { answer, databases, proxiedServer } from '../fixture.js';

const RECORD = 'apps.cozystack.io/history';
const noise = (bytes) => randomBytes(bytes / 2).toString('hex');

describe('the history subresource', () => {
  let t, url;
  beforeEach(async () => {
    t = await databases();
    url = `${t.path}/db/history`;
    await t.create('db', { replicas: 3 });
    await t.api.must('patch', `${t.path}/db`, { spec: { replicas: 4 } });
  });
  const specs = async (api = t.api) => (await api.must('get', url)).revisions.map(({ spec }) => spec);

  it('is read by kubectl, and is the same on every replica', async () => {
    const { stdout } = await t.cluster.mustKubectl([
      '-n',
      t.namespace,
      'get',
      'postgres',
      'db',
      '--subresource=history',
    ]);
    expect(stdout).to.match(/^NAME +REVISIONS +CHANGED-BY +AGE\ndb +1,2 +admin +\d+s\n$/);
    expect(await (await proxiedServer()).direct.must('get', url)).to.eql(await t.api.must('get', url));
  });

  it('restores under a precondition, answers as a GET would, and stores nothing in a dry run', async () => {
    const { metadata } = await t.api.must('get', url);
    expect(answer(await t.api.post(`${url}?dryRun=All`, { revision: 1 }), 200).revisions).to.have.length(3);
    answer(await t.api.post(url, { revison: 1 }), 400);
    answer(await t.api.post(url, { revision: '1' }), 400);
    expect(await t.values('db')).to.eql({ replicas: 4 });
    expect(answer(await t.api.post(url, { revision: 1, metadata }), 200)).to.eql(await t.api.must('get', url));
    answer(await t.api.post(url, { revision: 2, metadata }), 409);
    expect(await t.values('db')).to.eql({ replicas: 3 });
  });

  it('loses no change of racing writers', async () => {
    const { direct } = await proxiedServer();
    const write = (i) => (i % 2 ? direct : t.api).must('patch', `${t.path}/db`, { spec: { size: `${i + 1}Gi` } });
    const replies = await Promise.all([0, 1, 2, 3, 4, 5].map(write));
    const sizes = replies.sort((a, b) => a.metadata.generation - b.metadata.generation).map(({ spec }) => spec.size);
    expect((await specs()).slice(2).map(({ size }) => size)).to.eql(sizes);
  });

  it('works on a spec that a worker thread handles', async () => {
    const padding = Array(5000).fill(1);
    await t.api.must('patch', `${t.path}/db`, { spec: { padding } });
    answer(await t.api.post(url, { revision: 1 }), 200);
    // Now the record alone is heavy.
    expect((await specs()).slice(2)).to.eql([{ replicas: 4, padding }, { replicas: 3 }]);
  });

  it('shows neither on the application nor through tenantmodules, and cannot be forged', async () => {
    const labels = { 'internal.cozystack.io/tenantmodule': 'true' };
    await t.api.must('patch', `${t.releases}/postgres-db`, { metadata: { labels } });
    const record = (await t.release('db')).metadata.annotations[RECORD];
    for (const path of [
      `${t.path}/db`,
      `/apis/core.cozystack.io/v1alpha1/namespaces/${t.namespace}/tenantmodules/postgres-db`,
    ]) {
      expect(JSON.stringify(await t.api.must('get', path))).not.to.include(record);
    }
    await t.api.must('patch', `${t.path}/db`, { metadata: { annotations: { [RECORD]: '1.' } } });
    expect(await specs()).to.have.length(2);
  });

  it('shrinks, and then is left out, in a write that would be too large with it', async () => {
    const { proxy, direct } = await proxiedServer();
    const edit = (spec, refusals) => {
      proxy.inject(
        { method: 'PUT', path: `${t.releases}/postgres-db` },
        { code: 413, reason: 'RequestEntityTooLarge' },
        refusals,
      );
      return direct.must('patch', `${t.path}/db`, { spec });
    };
    const numbers = async () => (await t.api.must('get', url)).revisions.map(({ revision }) => revision);
    for (const key of [noise(4000), null]) await direct.must('patch', `${t.path}/db`, { spec: { key } });
    await edit({ replicas: 5 }, 1);
    expect(await numbers()).to.eql([4, 5]);
    await edit({ replicas: 6 }, 1);
    expect(await specs()).to.eql([{ replicas: 6 }]);
  });

  it("takes none of the namespace's limit, and keeps within a quarter of that beside it", async () => {
    const replica = await t.cluster.startServer({ args: ['--max-namespace-bytes=64000'] });
    const api = replica.admin;
    for (const name of 'abcd') {
      await api.must('post', t.path, t.object(name, { key: noise(12_000) }));
      await api.must('patch', `${t.path}/${name}`, { spec: { key: null } });
      await api.must('get', t.path);
    }
    const { items } = await t.api.must('get', t.releases);
    const bytes = items.reduce((sum, { metadata }) => sum + (metadata.annotations[RECORD]?.length ?? 0), 0);
    expect(bytes).to.be.within(9000, 16_000);
    answer(await api.post(t.path, t.object('large', { key: 'a'.repeat(28_000) })), 201);
    await replica.stop();
  });

  it('is empty with --history-limit=0, and the next write removes its record', async () => {
    const replica = await t.cluster.startServer({ args: ['--history-limit=0'] });
    expect(await specs(replica.admin)).to.eql([]);
    expect(answer(await replica.admin.post(url, { revision: 1 }), 422).message).to.include('keeps no history');
    await replica.admin.must('patch', `${t.path}/db`, { metadata: { labels: { a: 'b' } } });
    expect((await t.release('db')).metadata.annotations).not.to.have.property(RECORD);
    await replica.stop();
  });
});

describe('the history subresource, under admission', () => {
  let stage;
  before(async () => void (stage = await testStage()));
  after(() => stage.clear());

  it('restores under the policies on the application, and records what a webhook of the release has stored', async () => {
    const namespace = await stage.cluster.namespace();
    const { path, object } = side(GROUP, namespace);
    await stage.admin.must('post', path, object('a', { replicas: 7 }));
    await stage.policy(namespace, { validations: [{ expression: 'object.spec.replicas <= 5' }] });
    const onReleases = rules(['UPDATE'], { apiGroups: ['helm.toolkit.fluxcd.io'], resources: ['helmreleases'] });
    const mark = () => patching({ op: 'add', path: '/spec/values/trail', value: 'host' });
    await stage.webhook(namespace, 'mutating', mark, { rules: onReleases });
    await stage.settle();
    await stage.admin.must('patch', `${path}/a`, { spec: { replicas: 3 } });
    answer(await stage.admin.post(`${path}/a/history`, { revision: 1 }), 422);
    const { values } = (
      await stage.admin.must('patch', `${releasesPath(namespace)}/turnstile-a`, { spec: { suspend: true } })
    ).spec;
    const { revisions } = await stage.admin.must('get', `${path}/a/history`);
    expect(revisions.map(({ spec }) => spec)).to.eql([{ replicas: 7 }, values]);
    expect(values).to.eql({ replicas: 3, trail: 'host' });
  });

  /** An application under a webhook on its release, which gives `trail` a value that it works out from the old one. */
  async function underHostWebhook(trailAfter) {
    const namespace = await stage.cluster.namespace();
    const { path, object } = side(GROUP, namespace);
    await stage.admin.must('post', path, object('a', { trail: '' }));
    const onReleases = rules(['UPDATE'], { apiGroups: ['helm.toolkit.fluxcd.io'], resources: ['helmreleases'] });
    const mark = ({ object }) =>
      patching({ op: 'add', path: '/spec/values/trail', value: trailAfter(object.spec.values.trail) });
    await stage.webhook(namespace, 'mutating', mark, { rules: onReleases });
    await stage.settle();
    return { url: `${path}/a`, release: `${releasesPath(namespace)}/turnstile-a` };
  }

  it("corrects the record although a controller's write comes in between", async () => {
    const { url, release } = await underHostWebhook(() => 'host');
    const { proxy, direct } = await proxiedServer();
    await until('the kind', async () => (await direct.get(url)).code === 200);
    let writes = 0;
    const before = async () =>
      ++writes === 2 && stage.admin.must('patch', release, { metadata: { labels: { a: 'b' } } });
    const fault = proxy.inject({ method: 'PUT', path: release }, { before });
    await direct.must('patch', url, { spec: { replicas: 3 } });
    fault.remove();
    const { revisions } = await stage.admin.must('get', `${url}/history`);
    expect(revisions.map(({ user, spec }) => [user, spec.trail])).to.eql([
      ['admin', ''],
      ['admin', 'host'],
    ]);
  });

  it('does not let a webhook of the release that appends do so twice', async () => {
    const { url } = await underHostWebhook((trail) => `${trail}x`);
    await stage.admin.must('patch', url, { spec: { replicas: 3 } });
    const { spec, metadata } = await stage.admin.must('get', url);
    expect([spec.trail, metadata.generation]).to.eql(['x', 2]);
  });
});
