import { expect } from 'chai';
import { patchApplicationDefaults, serveApplicationDefaults } from '../support/application-defaults.js';
import { releasesPath } from '../support/objects.js';
import { conditionOf } from '../support/readiness.js';
import { fluxTenant, type Tenant } from './tenant.js';

const SECRET = '/api/v1/namespaces/cozy-system/secrets/cozystack-values';
const SYSTEM_RELEASE = `${releasesPath('cozy-system')}/system`;

describe('an edit of application-defaults.yaml', function () {
  this.timeout(300_000);
  let t: Tenant;
  let handBack: () => Promise<void>;

  before(async () => {
    t = await fluxTenant();
    await t.cluster.setPlatformValues('_cluster: {edition: 1}');
    handBack = await serveApplicationDefaults(t.cluster);
  });

  after(async () => {
    await t.api.delete(SYSTEM_RELEASE);
    await t.whenGone(SYSTEM_RELEASE);
    await t.cluster.setPlatformValues(undefined);
    await handBack();
  });

  /** The number of Helm's latest revision, after a reconciliation that began later than this call. */
  async function revisionOf(path: string) {
    const release = await t.reconcile(path);
    expect(conditionOf(release, 'Ready')).to.include({ status: 'True' });
    return release.status.history[0].version;
  }

  it('upgrades no release that takes its values from the Secret, as an edit of values.yaml does', async () => {
    await t.api.must('post', releasesPath('cozy-system'), {
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      metadata: { name: 'system' },
      spec: {
        interval: '1h',
        chartRef: { kind: 'ExternalArtifact', name: 'database' },
        valuesFrom: [{ kind: 'Secret', name: 'cozystack-values' }],
      },
    });
    await t.when('the install', SYSTEM_RELEASE, (release) => conditionOf(release, 'Ready')?.status === 'True');

    for (const replicas of [3, 4]) {
      await patchApplicationDefaults(t.cluster, `databases: {replicas: ${replicas}}`);
      expect(await revisionOf(SYSTEM_RELEASE)).to.equal(1);
    }
    await t.api.must('patch', SECRET, { stringData: { 'values.yaml': '_cluster: {edition: 2}' } });
    expect(await revisionOf(SYSTEM_RELEASE)).to.equal(2);
  });

  it('reaches a new application, and leaves an older one as it is', async () => {
    await patchApplicationDefaults(t.cluster, 'databases: {replicas: 5}');
    await t.create('a');
    await t.whenReady();
    await patchApplicationDefaults(t.cluster, 'databases: {replicas: 6}');
    await t.create('b');
    await t.whenReady('b');

    expect(await revisionOf(t.stored)).to.equal(1);
    expect(await t.installed('a')).to.include({ replicas: 5 });
    expect(await t.installed('b')).to.include({ replicas: 6 });
  });
});
