import { expect } from 'chai';
import { answer } from '../registry/apps/fixture.js';
import { conditionOf } from '../support/readiness.js';
import { kustomizationIn } from './kustomization.js';
import { fluxTenant, type Tenant } from './tenant.js';

describe('applications in a Kustomization', function () {
  this.timeout(300_000);
  let t: Tenant;
  let git: ReturnType<typeof kustomizationIn>;

  beforeEach(async () => {
    t = await fluxTenant();
    git = kustomizationIn(t);
  });

  it('are installed and upgraded by the time that it is Ready, and pruned', async () => {
    await git.mustPush(t.object('a', { replicas: 1 }), t.object('b'));
    expect(await t.installed()).to.include({ replicas: 1 });
    await git.mustPush(t.object('a', { replicas: 3 }), t.object('b'));
    expect(await t.installed()).to.include({ replicas: 3 });

    await git.mustPush(t.object('b'));
    await t.whenGone(t.item);
    answer(await t.api.get(t.workload), 404);
    answer(await t.api.get(`${t.path}/b`), 200);
  });

  it('store a default that Git comes to name, and let go of it again', async () => {
    await git.mustPush(t.object('a', { authEnabled: true }));
    await git.mustPush(t.object('a', { authEnabled: true, replicas: 2 }));
    expect(await t.values('a')).to.deep.equal({ authEnabled: true, replicas: 2 });
    await git.mustPush(t.object('a', { authEnabled: true }));
    expect(await t.values('a')).to.deep.equal({ authEnabled: true });
  });

  it('are not written again while Git stays the same', async () => {
    await git.mustPush(t.object('a', { replicas: 1, users: { app: {} } }));
    const { resourceVersion } = (await t.read()).metadata;
    expect(conditionOf(await t.reconcile(git.path), 'Ready')).to.include({ status: 'True' });
    expect((await t.read()).metadata).to.include({ resourceVersion, generation: 1 });
  });

  it('fail its health check with an edit that a suspension holds back, until the release is resumed', async () => {
    await git.mustPush(t.object('a', { replicas: 1 }));
    await t.setSuspend(true);
    expect(await git.push(t.object('a', { replicas: 3 }))).to.include({ status: 'False', reason: 'HealthCheckFailed' });
    await t.setSuspend(false);
    expect(conditionOf(await t.reconcile(git.path), 'Ready')).to.include({ status: 'True' });
    expect(await t.installed()).to.include({ replicas: 3 });
  });

  it('fail its health check as stalled once Flux has given up', async () => {
    await git.mustPush(t.object('a'));
    // Flux's own strategy gives up after one failure. The label keeps an edit from putting Cozystack's back.
    const metadata = { labels: { 'app.kubernetes.io/managed-by': 'Helm' } };
    await t.api.must('patch', t.stored, { metadata, spec: { upgrade: { strategy: null } } });
    const ready = await git.push(t.object('a', { broken: true }));
    expect(ready).to.include({ status: 'False', reason: 'HealthCheckFailed' });
    expect(ready.message).to.contain('failed early due to stalled resources');
  });
});
