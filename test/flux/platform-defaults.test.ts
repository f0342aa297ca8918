import { expect } from 'chai';
import { filledFrom } from '../registry/apps/fixture.js';
import { poolsInGit, type Pools } from './pools.js';

const [OLD, NEW, NEWEST] = ['old.example.com', 'new.example.com', 'newest.example.com'];

describe('the platform defaults of a pool in a Kustomization', function () {
  this.timeout(300_000);
  let t: Pools;

  beforeEach(async () => (t = await poolsInGit(OLD)));

  const plain = (maxReplicas = 3) => t.object('a', { maxReplicas });
  const naming = (host: string) => t.object('a', { maxReplicas: 3, talos: { imageFactoryURL: `https://${host}` } });

  /** Gives the state of the factory's URL afterwards. */
  async function refresh() {
    const { fields } = await t.api.must('post', `${t.item}/defaults`, {});
    await t.whenReady();
    return fields.find(({ path }) => path === 'talos.imageFactoryURL').state;
  }

  async function expectRefreshTo(host: string) {
    await t.setImage(host);
    expect(await refresh()).to.equal('current');
    await t.git.expectSettled();
    await t.expectImage(host);
  }

  describe('that Git names', () => {
    async function expectToStayUntilTheLineGoes() {
      await t.git.expectSettled();
      await t.setImage(NEW);
      expect(await refresh()).to.equal('chosen');
      await t.git.expectSettled();
      const talos = { ...filledFrom(NEW).talos, imageFactoryURL: `https://${OLD}` };
      expect(await t.installed()).to.deep.include({ talos });

      await t.git.mustPush(plain());
      await t.git.expectSettled();
      expect(await t.values('a')).to.deep.include({ talos });
      expect(await t.helmRevisions()).to.equal(2);
      await expectRefreshTo(NEW);
    }

    it('from the start stay through a refresh, until the line is removed', async () => {
      await t.git.mustPush(naming(OLD));
      await expectToStayUntilTheLineGoes();
    });

    it('later stay through a refresh, until the line is removed', async () => {
      await t.git.mustPush(plain());
      await t.git.mustPush(naming(OLD));
      await expectToStayUntilTheLineGoes();
    });
  });

  it("stay when kubectl patches in today's values, although Flux undoes kubectl's work", async () => {
    await t.git.mustPush(plain());
    await t.setImage(NEW);
    await t.mustKubectl(`patch kubernetesnodeses/a --type merge -p ${JSON.stringify({ spec: filledFrom(NEW) })}`);
    await t.reconcile(t.git.path);
    await t.git.mustPush(plain(4));
    await t.expectImage(NEW);
    await expectRefreshTo(NEWEST);
  });

  describe('that come back from an export', () => {
    let exported: any;

    beforeEach(async () => {
      await t.git.mustPush(plain());
      exported = JSON.parse((await t.mustKubectl('get kubernetesnodeses/a -o json')).stdout);
      await t.mustKubectl('delete kubernetesnodeses/a');
      await t.setImage(NEW);
    });

    it('by kubectl stay under the first manifest', async () => {
      await t.mustKubectl('create -f -', exported);
      await t.git.mustPush(plain(4));
      await t.git.mustPush(plain(5));
      await t.expectImage(OLD);
      await expectRefreshTo(NEW);
    });

    it("through Git are the owner's where outdated, since Flux sends no status", async () => {
      await t.git.mustPush({ ...exported, metadata: { name: 'a' } });
      await t.git.expectSettled();
      expect(await t.installed()).to.nested.include({ 'talos.imageFactoryURL': `https://${OLD}` });
      expect((await t.read()).status.platformDefaults).to.eql(['osImage']);
    });
  });
});
