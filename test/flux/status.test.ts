import { expect } from 'chai';
import { formatStep, record } from '../support/flux-recording.js';
import { conditionOf, kstatus, waitPasses } from '../support/readiness.js';
import { watchHistory } from './history.js';
import { fluxTenant, type Tenant } from './tenant.js';

describe("an application's status under helm-controller", function () {
  this.timeout(300_000);
  let t: Tenant;

  /** Besides the body's own checks: in no state that a watcher saw did an edit pass for done before Helm had it. */
  function scenario(name: string, body: () => Promise<void>, prepare?: () => Promise<void>) {
    it(name, async () => {
      t = await fluxTenant();
      await prepare?.();
      const stop = await watchHistory(t);
      await body();
      const steps = await stop();
      for (const step of steps.filter(({ installed }) => !installed)) {
        expect(waitPasses(step.application), formatStep(step)).to.equal(false);
        expect(kstatus(step.application), formatStep(step)).not.to.equal('Current');
      }
      const lines = steps.map(formatStep).filter((line, index, all) => line !== all[index - 1]);
      if (process.env.RECORD_FLUX) record(name, lines);
    });
  }

  async function install() {
    await t.create('a', { replicas: 1 });
    await t.whenReady();
  }

  const afterInstall = (name: string, body: () => Promise<void>) => scenario(name, body, install);

  const whenObserved = () =>
    t.when('Flux to finish', t.item, ({ metadata, status }) => status.observedGeneration === metadata.generation);

  async function expectNotReady(status: string, reason: string) {
    const application = await t.read();
    expect(conditionOf(application, 'Ready')).to.include({ status, reason });
    expect((await t.kubectl('wait --for=condition=Ready --timeout=1s database/a')).stderr).to.contain('timed out');
    return application;
  }

  scenario('an install and an upgrade', async () => {
    await install();
    expect(await t.installed()).to.include({ replicas: 1 });
    expect((await t.read()).status).to.include({ lastAttemptedReleaseAction: 'install' });
    await t.edit({ replicas: 3 });
    await t.whenReady();
    expect(await t.installed()).to.include({ replicas: 3 });
    expect((await t.read()).status).to.include({ lastAttemptedReleaseAction: 'upgrade' });
  });

  afterInstall('a failed upgrade and its repair', async () => {
    await t.edit({ broken: true });
    await whenObserved();
    const failed = await expectNotReady('False', 'UpgradeFailed');
    expect(failed.status).to.include({ upgradeFailures: 1 });
    // RetryOnFailure never gives up.
    expect(conditionOf(failed, 'Stalled')).to.equal(undefined);
    expect((await t.edit({ broken: false })).status).not.to.have.property('upgradeFailures');
    await t.whenReady();
  });

  afterInstall('a bad edit during a good upgrade', async () => {
    await t.edit({ gate: 'upgrade' });
    await t.whenAtGate('upgrade');
    await t.edit({ broken: true });
    await t.openGate('upgrade');
    await whenObserved();
    await expectNotReady('False', 'UpgradeFailed');
  });

  afterInstall('an edit while the values Secret is missing', async () => {
    await t.api.must('delete', `${t.secrets}/cozystack-values`);
    await t.edit({ replicas: 3 });
    await t.when('a failure', t.item, (application) => conditionOf(application, 'Ready').status === 'False');
    expect((await expectNotReady('False', 'ValuesError')).status).to.include({ observedGeneration: 1 });
    await t.addValuesSecret();
    await t.whenReady();
  });

  scenario('a stalled install and its repair', async () => {
    // As a chart would write it: with Flux's own strategy, which gives up after one failure.
    await t.createRelease({ broken: true }, { labels: { 'app.kubernetes.io/managed-by': 'Helm' } });
    await t.mustKubectl('wait --for=condition=Stalled --timeout=90s database/a');
    expect((await expectNotReady('False', 'InstallFailed')).status).to.include({ installFailures: 1 });
    expect(conditionOf(await t.edit({ broken: false }), 'Stalled')).to.equal(undefined);
    await t.whenReady();
  });

  afterInstall('a health check that does not compile', async () => {
    const healthCheckExprs = [{ apiVersion: 'v1', kind: 'ConfigMap', current: '(' }];
    await t.api.must('patch', t.stored, { spec: { healthCheckExprs } });
    await t.mustKubectl('wait --for=condition=Stalled --timeout=90s database/a');
    await expectNotReady('False', 'InvalidCELExpression');
  });

  afterInstall('an edit under a suspension', async () => {
    await t.setSuspend(true);
    await whenObserved();
    await t.edit({ replicas: 3 });
    await whenObserved();
    expect(conditionOf(await expectNotReady('Unknown', 'Suspended'), 'Suspended')).to.include({ status: 'True' });
    expect(await t.installed()).to.include({ replicas: 1 });
    await t.setSuspend(false);
    await t.whenReady();
    expect(conditionOf(await t.read(), 'Suspended')).to.equal(undefined);
    expect(await t.installed()).to.include({ replicas: 3 });
  });

  afterInstall('a suspension with no edit', async () => {
    await t.setSuspend(true);
    await whenObserved();
    await t.setSuspend(false);
    await t.whenReady();
    expect(await t.helmRevisions()).to.equal(1);
  });

  afterInstall('a suspension and an edit during an upgrade', async () => {
    await t.edit({ gate: 'upgrade' });
    await t.whenAtGate('upgrade');
    await t.setSuspend(true);
    await t.edit({ replicas: 3 });
    await t.openGate('upgrade');
    await whenObserved();
    await expectNotReady('Unknown', 'Suspended');
    await t.setSuspend(false);
    await t.whenReady();
    expect(await t.installed()).to.include({ replicas: 3 });
  });

  scenario('a suspension before the install', async () => {
    await t.createRelease({ replicas: 1 }, {}, { suspend: true });
    await whenObserved();
    await expectNotReady('Unknown', 'Suspended');
    await t.setSuspend(false);
    await t.whenReady();
  });
});
