import { expect } from 'chai';
import { MAIN } from '../../controlplane/replica.js';
import { filledFrom } from '../registry/apps/fixture.js';
import { waitPasses } from '../support/readiness.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';
import { HOST_WITHOUT_GPU_IMAGE } from './charts.js';
import { poolsInGit, type Pools } from './pools.js';

const [OLD, NEW, NEWEST] = ['old.example.com', 'new.example.com', 'newest.example.com'];
const NAMES = ['a', 'b', 'c'];

describe('the refresh command, on pools in a Kustomization', function () {
  this.timeout(300_000);
  let t: Pools;

  const push = (labels?: object) =>
    t.git.mustPush(...NAMES.map((name) => t.object(name, { roles: name === 'b' ? ['gpu'] : [] }, { labels })));

  beforeEach(async () => {
    t = await poolsInGit(OLD);
    await push();
  });

  /** Expects that exit code. Gives the outcome for each pool in the plan, and what the command told its user. */
  async function refresh(code: number, ...flags: string[]) {
    const args = [MAIN, 'refresh', '-n', t.namespace, '--yes', '-o', 'json', ...flags];
    const env = { KUBECONFIG: t.cluster.controlPlane.adminKubeconfig };
    const { status, stdout, stderr } = await run(process.execPath, args, { env });
    expect(status, stderr).to.equal(code);
    const outcomes = Object.fromEntries(JSON.parse(stdout).applications.map(({ name, outcome }) => [name, outcome]));
    return { outcomes, said: stderr };
  }

  /** Flux has nothing to revert, and once it has gone over each release again, Helm has made this many revisions. */
  async function expectFleet(host: string, revisions: number) {
    await t.git.expectSettled();
    for (const name of NAMES) {
      const { status } = await t.reconcile(`${t.releases}/kubernetes-nodes-${name}`);
      expect(status.history[0].version, `the revisions of ${name}`).to.equal(revisions);
      await t.expectImage(host, name);
    }
  }

  it('upgrades each pool once and in turn, for one image after another, and Flux reverts nothing', async () => {
    await t.setImage(NEW);
    const watch = await openWatch<any>(t.api, `${t.path}?watch=true`);
    expect((await refresh(0)).outcomes).to.eql({ a: 'ready', b: 'ready', c: 'ready' });
    const steps = await until('the last event', () => {
      const edited = watch.events.map(({ object }) => object).filter(({ metadata }) => metadata.generation > 1);
      const steps = new Set(edited.map((pool) => `${pool.metadata.name} ${waitPasses(pool) ? 'ready' : 'edited'}`));
      return steps.has('c ready') && [...steps];
    });
    watch.stop();
    expect(steps).to.eql(['a edited', 'a ready', 'b edited', 'b ready', 'c edited', 'c ready']);
    await expectFleet(NEW, 2);

    // A new commit makes Flux apply the manifests, which a round with nothing to do skips.
    await push({ team: 'sales' });
    await expectFleet(NEW, 2);

    await t.setImage(NEWEST);
    expect((await refresh(0)).outcomes).to.eql({ a: 'ready', b: 'ready', c: 'ready' });
    await expectFleet(NEWEST, 3);
    expect((await refresh(0)).outcomes).to.eql({});
  });

  describe('with an image on which the second pool fails', () => {
    let stopped: Awaited<ReturnType<typeof refresh>>;

    beforeEach(async () => {
      await t.setImage(HOST_WITHOUT_GPU_IMAGE);
      stopped = await refresh(1);
    });

    it("stops there with Flux's reason, and leaves the third alone", async () => {
      expect(stopped.outcomes).to.eql({ a: 'ready', b: 'failed', c: 'pending' });
      expect(stopped.said).to.contain('no GPU image');
      await t.expectImage(HOST_WITHOUT_GPU_IMAGE, 'a');
      expect(await t.values('b')).to.deep.include(filledFrom(HOST_WITHOUT_GPU_IMAGE));
      await t.expectImage(OLD, 'c');
    });

    it('names the failed pool when it is run again, and gives that same image to the third', async () => {
      const { outcomes, said } = await refresh(0);
      expect(outcomes).to.eql({ b: 'skipped', c: 'ready' });
      expect(said).to.contain('no GPU image');
      await t.expectImage(HOST_WITHOUT_GPU_IMAGE, 'c');
    });

    it('brings every pool to a corrected image, the failed one with --include-not-ready', async () => {
      await t.setImage(NEW);
      expect((await refresh(0)).outcomes).to.eql({ a: 'ready', b: 'skipped', c: 'ready' });
      expect((await refresh(0, '--include-not-ready')).outcomes).to.eql({ b: 'ready' });
      await t.git.expectSettled();
      for (const name of NAMES) await t.expectImage(NEW, name);
    });

    it('takes the first two back to the image that they had', async () => {
      await t.setImage(OLD);
      expect((await refresh(0, '--include-not-ready')).outcomes).to.eql({ a: 'ready', b: 'ready' });
      await t.git.expectSettled();
      for (const name of NAMES) await t.expectImage(OLD, name);
    });
  });
});
