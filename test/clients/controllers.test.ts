import { expect } from 'chai';
import { corePath, SECRET_MARKER, secretsPath } from '../registry/core/paths.js';
import { APPLY_PATCH, testCluster, type TestCluster } from '../support/cluster.js';
import { application, appsPath, releasesPath } from '../support/objects.js';
import { until } from '../support/until.js';

const HOLD = { finalizers: ['example.com/hold'] };

function ownedBy(...owners: any[]) {
  const ownerReferences = owners.map(({ apiVersion, kind, metadata: { name, uid } }) => {
    return { apiVersion, kind, name, uid, blockOwnerDeletion: true };
  });
  return { ownerReferences };
}

describe("the cluster's own controllers", function () {
  this.timeout(180_000);
  let cluster: TestCluster;
  let namespace: string;

  const apps = () => appsPath(namespace, 'postgreses');
  const maps = () => `/api/v1/namespaces/${namespace}/configmaps`;
  const release = (name: string) => `${releasesPath(namespace)}/postgres-${name}`;
  const read = (path: string) => cluster.admin.must<any>('get', path);
  const createApp = (name: string, metadata?: object) =>
    cluster.admin.must<any>('post', apps(), application('Postgres', name, {}, metadata));
  const createMap = (name: string, metadata?: object) =>
    cluster.admin.must<any>('post', maps(), { metadata: { name, ...metadata } });
  const remove = (path: string, propagationPolicy = 'Background') =>
    cluster.admin.must<any>('delete', path, { propagationPolicy });
  const letGo = (path: string) => cluster.admin.must('patch', path, { metadata: { finalizers: null } });
  const gone = (path: string) => until(`${path} to go`, async () => (await cluster.admin.get(path)).code === 404, 90);

  /** The collector handles ConfigMaps in order, so once it has taken a later one it knows all the earlier ones. */
  async function collectorCaughtUp() {
    await createMap(
      'canary',
      ownedBy({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'none', uid: namespace } }),
    );
    await gone(`${maps()}/canary`);
  }

  before(async () => {
    cluster = await testCluster();
    await cluster.server();
    await cluster.controllers();
  });

  beforeEach(async () => {
    namespace = await cluster.namespace();
  });

  describe('the garbage collector', () => {
    it('deletes an application with its owner, and then its dependents', async () => {
      const app = await createApp('db', ownedBy(await createMap('owner')));
      const backing = await read(release('db'));
      expect(backing.metadata.uid).to.equal(app.metadata.uid);
      await createMap('of-app', ownedBy(app));
      await createMap('of-release', ownedBy(backing));
      await remove(`${maps()}/owner`);
      await Promise.all([`${apps()}/db`, release('db'), `${maps()}/of-app`, `${maps()}/of-release`].map(gone));
    });

    it('deletes an application that another one owns', async () => {
      await createApp('child', ownedBy(await createApp('parent')));
      await remove(`${apps()}/parent`);
      await gone(release('child'));
    });

    it('leaves the dependents of a living application alone', async () => {
      await createMap('child', ownedBy(await createApp('db')));
      await cluster.admin.must('patch', `${apps()}/db`, { spec: { replicas: 3 } });
      await collectorCaughtUp();
      expect((await read(`${maps()}/child`)).metadata.deletionTimestamp).to.be.undefined;
    });

    it('takes an application, its release and its summary for one owner', async () => {
      const app = await createApp('db', ownedBy(await createMap('owner')));
      const summary = await read(`${appsPath(namespace, 'applicationsummaries')}/postgres-db`);
      await createMap('of-app', ownedBy(app));
      await createMap('of-summary', ownedBy(summary));
      await collectorCaughtUp();
      for (const name of ['of-app', 'of-summary']) await read(`${maps()}/${name}`);
      await remove(`${maps()}/owner`, 'Foreground');
      await Promise.all(
        [release('db'), ...['owner', 'of-app', 'of-summary'].map((name) => `${maps()}/${name}`)].map(gone),
      );
    });

    it('removes only the reference when one of two owners goes', async () => {
      const [first, second] = [await createMap('first'), await createMap('second')];
      await createApp('db', ownedBy(first, second));
      await remove(`${maps()}/first`);
      await until('one owner', async () => (await read(`${apps()}/db`)).metadata.ownerReferences.length === 1, 90);
      expect((await read(release('db'))).metadata).to.deep.include(ownedBy(second));
    });

    it('finishes a Foreground delete only after the dependents', async () => {
      await createMap('child', { ...ownedBy(await createApp('db')), ...HOLD });
      await collectorCaughtUp();
      expect((await remove(`${apps()}/db`, 'Foreground')).metadata.finalizers).to.deep.equal(['foregroundDeletion']);
      await until(
        'the child to be deleted',
        async () => (await read(`${maps()}/child`)).metadata.deletionTimestamp,
        90,
      );
      expect((await read(`${apps()}/db`)).metadata.deletionTimestamp).to.be.a('string');
      await letGo(`${maps()}/child`);
      await Promise.all([`${apps()}/db`, release('db')].map(gone));
    });

    it('finishes an Orphan delete, and keeps the dependents', async () => {
      await createMap('child', ownedBy(await createApp('db')));
      await collectorCaughtUp();
      await remove(`${apps()}/db`, 'Orphan');
      await Promise.all([`${apps()}/db`, release('db')].map(gone));
      expect((await read(`${maps()}/child`)).metadata.ownerReferences).to.be.undefined;
    });
  });

  describe('the namespace controller', () => {
    it('empties a namespace full of applications, and waits for their finalizers', async () => {
      await Promise.all(Array.from({ length: 30 }, (_, index) => createApp(`db${index}`)));
      await createApp('held', HOLD);
      expect((await read(appsPath(namespace, 'applicationsummaries'))).items).to.have.length(31);
      await remove(`/api/v1/namespaces/${namespace}`);
      await until('all but one to go', async () => (await read(releasesPath(namespace))).items.length === 1, 90);
      expect((await read(`/api/v1/namespaces/${namespace}`)).status.phase).to.equal('Terminating');
      await letGo(`${apps()}/held`);
      await gone(`/api/v1/namespaces/${namespace}`);
    });

    /** The answers to a POST and to an apply, from this server and from a CRD. */
    async function createsIn(target: string) {
      const twin = await cluster.twin('postgres');
      const attempt = async (collection: string, apiVersion: string) => {
        const body = { ...application('Postgres', 'new', {}), apiVersion };
        const replies = [
          await cluster.admin.post<any>(collection, body),
          await cluster.admin.patch<any>(`${collection}/new?fieldManager=test`, body, APPLY_PATCH),
        ];
        return replies.map(({ text }) => JSON.parse(text.replaceAll(apiVersion.split('/')[0]!, 'GROUP')));
      };
      return {
        ours: await attempt(appsPath(target, 'postgreses'), 'apps.cozystack.io/v1alpha1'),
        theirs: await attempt(twin.path(target), twin.apiVersion),
      };
    }

    it('refuses creates in a terminating namespace as Kubernetes does', async () => {
      await createMap('held', HOLD);
      await remove(`/api/v1/namespaces/${namespace}`);
      const probe = () => cluster.admin.post(`${maps()}?dryRun=All`, { metadata: { name: 'probe' } });
      await until('the host to refuse creates', async () => (await probe()).code === 403);
      const { ours, theirs } = await createsIn(namespace);
      expect(ours).to.deep.equal(theirs);
      expect(ours[0].details.causes[0].reason).to.equal('NamespaceTerminating');
    });

    it('refuses creates in a missing namespace as Kubernetes does', async () => {
      const { ours, theirs } = await createsIn('missing');
      expect(ours).to.deep.equal(theirs);
      expect(ours[0].code).to.equal(404);
    });
  });

  it('collect, orphan or delete in the foreground a Secret that is also a TenantSecret', async () => {
    const secrets = corePath(namespace, 'tenantsecrets');
    const createSecret = (name: string, metadata?: object) =>
      cluster.admin.must('post', secretsPath(namespace), {
        metadata: { name, labels: { [SECRET_MARKER]: 'true' }, ...metadata },
      });
    await createSecret('foreground');
    await remove(`${secrets}/foreground`, 'Foreground');
    await gone(`${secrets}/foreground`);

    await createSecret('collected', ownedBy(await createMap('deleted')));
    await createSecret('orphaned', ownedBy(await createMap('orphaning')));
    const shown = await read(`${secrets}/collected`);
    const replaced = await cluster.admin.must<any>('put', `${secrets}/collected`, { ...shown, data: { a: 'Mw==' } });
    for (const { metadata } of [shown, replaced]) expect(metadata).not.to.have.property('ownerReferences');
    await remove(`${maps()}/orphaning`, 'Orphan');
    await remove(`${maps()}/deleted`);
    await Promise.all([gone(`${secrets}/collected`), gone(`${maps()}/orphaning`)]);
    expect((await read(`${secretsPath(namespace)}/orphaned`)).metadata).not.to.have.property('ownerReferences');
  });
});
