import { expect } from 'chai';
import { CALLER_PREFIX } from '../../registry/backing/prefixed-keys.js';
import { LAST_APPLIED } from '../../registry/generic/fieldmanager/last-applied.js';
import { filledFrom, workerImage } from '../registry/apps/fixture.js';
import { run } from '../support/run.js';
import { kustomizationIn } from './kustomization.js';
import { fluxTenant, type Tenant } from './tenant.js';

const STORED = {
  users: { app: { role: 'writer' }, reports: { role: 'reader' } },
  databases: { shop: { owner: 'app' }, archive: { owner: 'reports' } },
};
const IN_GIT = { users: { app: STORED.users.app }, databases: { shop: STORED.databases.shop } };
const GUEST = { guest: { role: 'reader' } };
const WITH_GUEST = { ...STORED, users: { ...STORED.users, ...GUEST } };

describe('a Kustomization that adopts an application', function () {
  this.timeout(300_000);
  let t: Tenant;
  let git: ReturnType<typeof kustomizationIn>;

  beforeEach(async () => {
    t = await fluxTenant();
    git = kustomizationIn(t);
  });

  /** Flux takes other managers over after an apply, so only a later one would remove their fields. */
  async function expectTwoPushesToLeave(expected: object) {
    await git.mustPush(t.object('a', { ...IN_GIT, replicas: 1 }));
    await t.reconcile(git.path);
    await git.mustPush(t.object('a', { ...IN_GIT, replicas: 3 }));
    await t.reconcile(git.path);
    expect(await t.values('a')).to.deep.equal({ ...expected, replicas: 3 });
    expect(await t.installed()).to.deep.equal({ ...expected, replicas: 3, authEnabled: true });
  }

  async function addGuestByKubectlEdit() {
    const { binaries, adminKubeconfig, directory } = t.cluster.controlPlane;
    const KUBE_EDITOR = `sed -i.old -e 's/^  users:$/&\\n    guest: {role: reader}/'`;
    const env = {
      KUBECONFIG: adminKubeconfig,
      KUBECACHEDIR: `${directory}/cache/edit`,
      TMPDIR: directory,
      KUBE_EDITOR,
    };
    const { status, stderr } = await run(binaries.kubectl, ['-n', t.namespace, 'edit', 'database/a'], { env });
    expect(status, stderr).to.equal(0);
    expect((await t.values('a')).users).to.deep.equal(WITH_GUEST.users);
  }

  describe("of the Go server's keeps the users and databases that are not in Git", () => {
    async function store(annotations: object = {}) {
      await t.createRelease(STORED, { annotations });
      await t.whenReady();
    }

    it('if nobody has touched it', async () => {
      await store();
      await expectTwoPushesToLeave(STORED);
    });

    it('if it was made by kubectl apply', async () => {
      await store({ [CALLER_PREFIX + LAST_APPLIED]: JSON.stringify(t.object('a', STORED)) });
      expect((await t.read()).metadata.annotations).to.have.keys('kubectl.kubernetes.io/last-applied-configuration');
      await expectTwoPushesToLeave(STORED);
    });

    it('after a kubectl edit', async () => {
      await store();
      await addGuestByKubectlEdit();
      await expectTwoPushesToLeave(WITH_GUEST);
    });

    it('after a client-side kubectl apply', async () => {
      await store();
      await t.mustKubectl('apply -f -', t.object('a', { users: GUEST }));
      await expectTwoPushesToLeave(WITH_GUEST);
    });

    it('after a client-side and a server-side kubectl apply that name them', async () => {
      await store();
      await t.mustKubectl('apply -f -', t.object('a', STORED));
      await t.mustKubectl('apply --server-side -f -', t.object('a', STORED));
      await expectTwoPushesToLeave(STORED);
    });

    it('and undoes only a kubectl edit that comes after the adoption', async () => {
      await store();
      await git.mustPush(t.object('a', IN_GIT));
      await addGuestByKubectlEdit();
      await expectTwoPushesToLeave(STORED);
    });
  });

  describe('that was made through this server', () => {
    it('removes what kubectl set and Git lacks, as from any object', async () => {
      await t.mustKubectl('apply -f -', t.object('a', STORED));
      await expectTwoPushesToLeave(IN_GIT);
    });

    it('keeps what another client set', async () => {
      await t.api.must('post', `${t.path}?fieldManager=dashboard`, t.object('a', STORED));
      await expectTwoPushesToLeave(STORED);
    });

    it('keeps its platform defaults', async () => {
      t = await fluxTenant('KubernetesNodes', 'kubernetesnodeses', 'kubernetes-nodes-');
      git = kustomizationIn(t);
      await t.cluster.setPlatformValues(workerImage('images.example.com'));
      await t.mustKubectl('apply -f -', t.object('a', { maxReplicas: 1 }));
      await t.cluster.setPlatformValues(workerImage('newer.example.com'));
      await git.mustPush(t.object('a', { maxReplicas: 2 }));
      await git.mustPush(t.object('a', { maxReplicas: 3 }));
      expect(await t.installed()).to.deep.equal({ maxReplicas: 3, ...filledFrom('images.example.com') });
    });
  });
});
