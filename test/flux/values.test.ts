import { expect } from 'chai';
import { installObjects } from '../../controlplane/manifests.js';
import { SECRETS_BINDING, serverAccountObjects } from '../../controlplane/server-account.js';
import { filledFrom, workerImage } from '../registry/apps/fixture.js';
import { until } from '../support/until.js';
import { kustomizationIn } from './kustomization.js';
import { fluxTenant, type Tenant } from './tenant.js';

describe('what Helm installs', function () {
  this.timeout(300_000);
  let t: Tenant;

  describe('for a null', () => {
    const blank = `
apiVersion: apps.cozystack.io/v1alpha1
kind: Database
metadata:
  name: a
spec:
  replicas: 3
  authEnabled:
`;

    beforeEach(async () => (t = await fluxTenant()));

    async function expectAuthentication() {
      await t.whenReady();
      expect((await t.read()).spec).to.deep.equal({ replicas: 3, authEnabled: true });
      expect(await t.installed()).to.deep.equal({ replicas: 3, authEnabled: true });
    }

    for (const verb of ['create', 'apply', 'apply --server-side']) {
      it(`that kubectl ${verb} sends is the chart's default, as a read says`, async () => {
        await t.mustKubectl(`${verb} -f -`, blank);
        await expectAuthentication();
      });
    }

    it("in Git is the chart's default, and is not written again and again", async () => {
      const git = kustomizationIn(t);
      await git.mustPush(blank);
      await expectAuthentication();
      const { resourceVersion } = (await t.read()).metadata;
      await t.reconcile(git.path);
      expect((await t.read()).metadata).to.include({ resourceVersion });
    });

    it('that is already stored lacks the default, as a read says, until a manifest names the field', async () => {
      await t.createRelease({ replicas: 3, authEnabled: null });
      await t.whenReady();
      expect((await t.read()).spec).to.deep.equal({ replicas: 3, authEnabled: null });
      expect(await t.installed()).to.deep.equal({ replicas: 3 });
      await t.mustKubectl('apply -f -', t.object('a', { replicas: 3, authEnabled: true }));
      await expectAuthentication();
    });
  });

  describe('for a pool', () => {
    const spec = { cluster: 'demo', maxReplicas: 3 };

    beforeEach(async () => {
      t = await fluxTenant('KubernetesNodes', 'kubernetesnodeses', 'kubernetes-nodes-');
      await t.cluster.setPlatformValues(workerImage('images.example.com'));
    });

    it("is the caller's values and the platform's defaults, exactly", async () => {
      await t.mustKubectl('create -f -', t.object('a', spec));
      await t.whenReady();
      const expected = { ...spec, ...filledFrom('images.example.com') };
      expect(await t.values('a')).to.deep.equal(expected);
      expect(await t.installed()).to.deep.equal(expected);
    });

    it("is nothing while the platform's Secret cannot be read", async () => {
      const dryRunGives = (code: number) =>
        until(`a ${code}`, async () => (await t.api.post(`${t.path}?dryRun=All`, t.object('a', spec))).code === code);
      await t.api.must('delete', `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${SECRETS_BINDING}`);
      try {
        await dryRunGives(503);
        const { status, stderr } = await t.kubectl('create -f -', t.object('a', spec));
        expect(stderr).to.contain('ServiceUnavailable');
        expect(status).to.equal(1);
      } finally {
        await installObjects(t.api, serverAccountObjects());
        await dryRunGives(201);
      }
      expect([await t.releaseCount(), await t.helmRevisions()]).to.deep.equal([0, 0]);
    });

    it('stays through a label edit and a GET and PUT, also once the platform has moved on', async () => {
      await t.create('a', spec);
      await t.whenReady();
      await t.cluster.setPlatformValues(workerImage('newer.example.com'));
      await t.mustKubectl('label kubernetesnodeses/a team=sales');
      await t.api.must('put', t.item, await t.read());
      await t.mustKubectl('replace -f -', (await t.mustKubectl('get kubernetesnodeses/a -o yaml')).stdout);
      expect((await t.reconcile()).metadata.generation).to.equal(1);
      expect(await t.helmRevisions()).to.equal(1);
    });
  });
});
