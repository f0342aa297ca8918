import { expect } from 'chai';
import { buildWebhooks } from '../../../controllers/critical-resources/webhooks.js';
import { installManifests, readManifests } from '../../../controlplane/manifests.js';
import type { Replica } from '../../../controlplane/replica.js';
import { packageFile } from '../../../controlplane/system/package-files.js';
import type { ApiClient, TestCluster } from '../../support/cluster.js';
import {
  CONFIGURATION,
  CRDS,
  critical,
  CRITICAL_ARGS,
  criticalCluster,
  CRITICALS,
  simpleCrd,
} from '../../support/critical-resources.js';
import { application, appsPath, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { foreignRelease, identity } from '../apps/fixture.js';

const HOLD = 'example.com/hold';

describe('CriticalResource', function () {
  this.timeout(180_000);
  let cluster: TestCluster;
  let server: Replica;
  let admin: ApiClient;
  let namespace: string;

  const maps = (name = '') => `/api/v1/namespaces/${namespace}/configmaps${name && `/${name}`}`;
  const apps = (name = '') => `${appsPath(namespace, 'postgreses')}${name && `/${name}`}`;
  const map = (name: string) => ({ resource: 'configmaps', namespace, name });
  const app = (name: string) => ({ group: 'apps.cozystack.io', resource: 'postgreses', namespace, name });
  const createMaps = (...names: string[]) =>
    Promise.all(names.map((name) => admin.must('post', maps(), { metadata: { name } })));
  const createApp = (name: string, metadata?: object) =>
    admin.must<any>('post', apps(), application('Postgres', name, {}, metadata));
  const protect = (...args: Parameters<typeof critical>) => admin.must<any>('post', CRITICALS, critical(...args));
  const tryDelete = (path: string) => admin.delete<any>(`${path}?dryRun=All`);
  const configuration = () => admin.must<any>('get', CONFIGURATION);
  const intercepted = async () => (await configuration()).webhooks.flatMap(({ rules }: any) => rules[0].operations);
  const statusOf = (name: string, state: string) =>
    until(`the state ${state}`, async () => {
      const { status } = await admin.must<any>('get', `${CRITICALS}/${name}`);
      return status?.state === state && status;
    });

  /** kube-apiserver takes up a new configuration a moment after it is stored. */
  async function refusal(path: string) {
    const { body } = await until(`${path} to be kept`, async () => {
      const reply = await tryDelete(path);
      return reply.code >= 400 && reply;
    });
    expect(body, body.message).to.include({ code: 403, reason: 'Forbidden' });
    return body.message;
  }

  async function expectDeletable(path: string) {
    const { code, body } = await tryDelete(path);
    expect(code, body.message).to.be.within(200, 202);
  }

  async function expectInvalid(body: object, pattern: RegExp) {
    const reply = await admin.post<any>(CRITICALS, body);
    expect(`${reply.code} ${reply.body.message}`).to.match(/^422 /).and.match(pattern);
  }

  before(async () => {
    ({ cluster, server } = await criticalCluster());
    admin = cluster.admin;
  });
  beforeEach(async () => (namespace = await cluster.namespace()));
  afterEach(async () => {
    for (const { metadata } of (await admin.must<any>('get', CRITICALS)).items) {
      await admin.must('patch', `${CRITICALS}/${metadata.name}`, { spec: { released: true } });
    }
    await admin.must('delete', CRITICALS);
  });

  describe('deletes', () => {
    it('keeps the resource, its namespace, itself and its CRD, each for as long as it must', async () => {
      await createMaps('kept', 'blocker', 'other');
      await protect('one', map('kept'), map('blocker'));
      const [itself, ownNamespace] = [`${CRITICALS}/one`, `/api/v1/namespaces/${namespace}`];
      const crd = `${CRDS}/criticalresources.protection.cozystack.io`;
      for (const path of [maps('kept'), ownNamespace]) {
        expect(await refusal(path)).to.include(`configmaps ${namespace}/blocker`);
      }
      expect((await admin.delete(`${maps()}?fieldSelector=metadata.name=kept`)).code).to.equal(403);
      await expectDeletable(maps('other'));

      await admin.must('delete', maps('blocker'));
      await expectDeletable(ownNamespace);
      for (const path of [itself, crd]) expect(await refusal(path)).to.include('set spec.released to true');
      await admin.must('delete', maps('kept'));
      for (const path of [itself, crd]) await expectDeletable(path);
    });

    it('protects nothing once it is released, and no namespace for a resource that is not there', async () => {
      await createMaps('kept', 'blocker');
      await protect('one', map('kept'), map('blocker'));
      await protect('two', map('missing'), map('blocker'));
      await refusal(maps('kept'));
      await admin.must('patch', `${CRITICALS}/one`, { spec: { released: true } });
      for (const path of [maps('kept'), `${CRITICALS}/one`, `/api/v1/namespaces/${namespace}`])
        await expectDeletable(path);
    });

    it('is blocked by a finalizer on any object but the resource', async () => {
      for (const name of ['kept', 'holder'])
        await admin.must('post', maps(), { metadata: { name, finalizers: [HOLD] } });
      await createMaps('plain');
      await protect('one', map('kept'), { resource: 'configmaps', finalizerName: HOLD }, map('kept'));
      expect(await refusal(maps('kept'))).to.match(/are gone: configmaps \S+\/holder \(finalizer example.com\/hold\)$/);
      await admin.must('patch', maps('holder'), { metadata: { finalizers: null } });
      await expectDeletable(maps('kept'));
    });

    it('takes a type that is not served for gone, and one that cannot be read for a blocker', async () => {
      const vaults = { group: 'hidden.example.com', resource: 'vaults' };
      await createMaps('kept');
      const body = critical(
        'one',
        map('kept'),
        { ...vaults, namespace, name: 'a' },
        { ...vaults, finalizerName: HOLD },
      );
      expect((await admin.post(CRITICALS, body)).warnings.join()).to.include('vaults.hidden.example.com is not served');
      await expectDeletable(maps('kept'));
      await cluster.installCrd(simpleCrd(vaults.group, 'Vault'));
      expect(await refusal(maps('kept'))).to.match(/cannot be read.*cannot get.*cannot be read.*cannot list/);
      await admin.must('delete', `${CRDS}/vaults.${vaults.group}`);
      await until('the type to go', async () => (await tryDelete(maps('kept'))).code === 200);
    });

    it('guards an application in process, and its HelmRelease with it', async () => {
      const owner = await createApp('user');
      await Promise.all([createApp('kept'), createApp('other')]);
      await protect('one', app('kept'), app('user'));
      const release = `${releasesPath(namespace)}/postgres-kept`;
      for (const path of [apps('kept'), release]) {
        expect(await refusal(path)).to.include(`postgreses.apps.cozystack.io ${namespace}/user`);
      }
      const ownerReferences = [
        { apiVersion: owner.apiVersion, kind: 'Postgres', name: 'user', uid: owner.metadata.uid },
      ];
      expect((await admin.patch(apps('kept'), { metadata: { ownerReferences } })).code).to.equal(403);

      const { body, warnings } = await admin.delete<any>(`${apps()}?fieldSelector=metadata.name!=user`);
      expect(body.items.map(({ metadata }: any) => metadata.name)).to.eql(['other']);
      expect(warnings.join()).to.match(/not deleted.*kept/);
      await admin.must('delete', apps('user'));
      await admin.must('delete', apps('kept'));
    });

    it('guards a TenantSecret and a SecurityGroup, and the objects that store them', async () => {
      const at = (root: string, plural: string) => `${root}/namespaces/${namespace}/${plural}`;
      const [tenantSecrets, secrets] = [
        at('/apis/core.cozystack.io/v1alpha1', 'tenantsecrets'),
        at('/api/v1', 'secrets'),
      ];
      const groups = at('/apis/sdn.cozystack.io/v1alpha1', 'securitygroups');
      const policies = at('/apis/cilium.io/v2', 'ciliumnetworkpolicies');
      const tenantSecret = (name: string) => ({
        group: 'core.cozystack.io',
        resource: 'tenantsecrets',
        namespace,
        name,
      });
      const secret = (name: string) => ({ resource: 'secrets', namespace, name });
      await createMaps('blocker');
      await admin.must('post', tenantSecrets, { metadata: { name: 'kept' } });
      await admin.must('post', secrets, { metadata: { name: 'unmarked' } });
      await admin.must('post', groups, { metadata: { name: 'kept' }, spec: {} });
      await protect('one', tenantSecret('unmarked'), map('blocker'));
      await protect('two', tenantSecret('kept'), map('blocker'));
      await protect(
        'three',
        { group: 'sdn.cozystack.io', resource: 'securitygroups', namespace, name: 'kept' },
        map('blocker'),
      );
      const kept = [tenantSecrets, secrets, groups, policies].map((path) => `${path}/kept`);
      for (const path of kept) expect(await refusal(path)).to.include(`configmaps ${namespace}/blocker`);
      await expectDeletable(`${secrets}/unmarked`);
      await expectInvalid(critical('bad', map('blocker'), secret('kept')), /deadlock/);

      await admin.must('delete', maps('blocker'));
      for (const path of kept) await expectDeletable(path);
      expect(await refusal(`${CRITICALS}/two`)).to.include('still exists');
      await admin.must('delete', `${tenantSecrets}/kept`);
      await expectDeletable(`${CRITICALS}/two`);
    });

    it('does not let an application be blocked by its own HelmRelease', async () => {
      const finalizerName = 'example.com/on-release';
      await Promise.all([createApp('kept'), createApp('user', { finalizers: [finalizerName] })]);
      await admin.must('patch', `${releasesPath(namespace)}/postgres-kept`, {
        metadata: { finalizers: [finalizerName] },
      });
      const releases = { group: 'helm.toolkit.fluxcd.io', resource: 'helmreleases', finalizerName };
      await protect('one', app('kept'), releases, {
        group: 'apps.cozystack.io',
        resource: 'postgreses',
        finalizerName,
      });
      expect(await refusal(apps('kept'))).to.match(/are gone: postgreses\S+ \S+\/user \(finalizer \S+\)$/);
      await admin.must('patch', apps('user'), { metadata: { finalizers: [] } });
      await expectDeletable(apps('kept'));
    });

    it('refuses the eviction of a Pod', async () => {
      const pods = `/api/v1/namespaces/${namespace}/pods`;
      await admin.post(`/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: 'default' } });
      await admin.must('post', pods, { metadata: { name: 'kept' }, spec: { containers: [{ name: 'a', image: 'a' }] } });
      await createMaps('blocker');
      await protect('one', { resource: 'pods', namespace, name: 'kept' }, map('blocker'));
      await refusal(`${pods}/kept`);
      const evict = () =>
        admin.post(`${pods}/kept/eviction`, { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'kept' } });
      expect((await evict()).code).to.equal(403);
      await admin.must('delete', maps('blocker'));
      expect((await evict()).code).to.equal(201);
    });

    it('keeps an object whose name has quotes and backslashes', async () => {
      const roles = '/apis/rbac.authorization.k8s.io/v1/clusterroles';
      const name = `it's "odd"] || true \\ é\u{1f600}`;
      await createMaps('blocker');
      await admin.must('post', roles, { metadata: { name } });
      await protect('one', { group: 'rbac.authorization.k8s.io', resource: 'clusterroles', name }, map('blocker'));
      expect(await refusal(`${roles}/${encodeURIComponent(name)}`)).to.include(name);
    });
  });

  it('shows what blocks now, in its status and in columns', async () => {
    await createMaps('kept', 'a', 'b');
    await protect('one', map('kept'), map('a'), map('b'));
    const status = await statusOf('one', 'Blocked');
    expect(status.blockers).to.eql([`configmaps ${namespace}/a`, `configmaps ${namespace}/b`]);
    const table = await admin.must<any>('get', CRITICALS, { accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' });
    const cells = ['one', 'configmaps', namespace, 'kept', 'True', 'Blocked', `configmaps ${namespace}/a and 1 more`];
    expect(table.rows[0].cells.slice(0, -1)).to.eql(cells);
    await Promise.all(['a', 'b'].map((name) => admin.must('delete', maps(name))));
    expect(await statusOf('one', 'Deletable')).not.to.have.any.keys('blockers', 'blockedBy');
  });

  describe('validation', () => {
    it('accepts the examples', async () => {
      for (const file of ['critical-resource', 'critical-resource-application']) {
        await installManifests(admin, readManifests(packageFile(`examples/${file}.yaml`)));
      }
      await statusOf('db-operator', 'Absent');
    });

    it('refuses a deadlock, on a create and on an update', async () => {
      await expectInvalid(critical('bad', map('a'), { resource: 'namespaces', name: namespace }), /own namespace/);
      const itself = { group: 'protection.cozystack.io', resource: 'criticalresources', name: 'bad' };
      await expectInvalid(critical('bad', map('a'), itself), /deadlock/);

      await protect('one', map('a'), map('b'));
      await protect('two', map('b'), app('c'));
      const release = { group: 'helm.toolkit.fluxcd.io', resource: 'helmreleases', namespace, name: 'postgres-c' };
      await expectInvalid(
        critical('bad', release, map('a')),
        /deletionBlockers\[0\].*postgres-c -> \S+ \S+\/a -> \S+ \S+\/b -> /,
      );
      await protect('three', app('c'));
      const { deletionBlockers } = critical('three', app('c'), map('a')).spec;
      expect((await admin.patch(`${CRITICALS}/three`, { spec: { deletionBlockers } })).code).to.equal(422);
      await admin.must('patch', `${CRITICALS}/one`, { spec: { released: true } });
      await admin.must('patch', `${CRITICALS}/three`, { spec: { deletionBlockers } });
      expect((await admin.patch(`${CRITICALS}/one`, { spec: { released: false } })).code).to.equal(422);
    });

    it("refuses a deadlock through a release that lacks its kind's prefix", async () => {
      const release = { group: 'helm.toolkit.fluxcd.io', resource: 'helmreleases', namespace, name: 'plain' };
      const closing = critical('bad', release, map('a'));
      await protect('one', map('a'), app('plain'));
      await admin.must('post', releasesPath(namespace), foreignRelease('plain', {}));
      await admin.must('post', `${CRITICALS}?dryRun=All`, closing);
      const metadata = { labels: identity('Postgres', 'plain') };
      await admin.must('patch', `${releasesPath(namespace)}/plain`, { metadata });
      await expectInvalid(closing, /deadlock/);
    });

    it("refuses two resources that wait for each other's namespace", async () => {
      await protect('one', { ...map('a'), namespace: 'east' }, { resource: 'namespaces', name: 'west' });
      await expectInvalid(
        critical('bad', { ...map('a'), namespace: 'west' }, { resource: 'namespaces', name: 'east' }),
        /deadlock/,
      );
    });

    it('refuses a resource that no webhook sees', async () => {
      const policy = { group: 'admissionregistration.k8s.io', resource: 'validatingadmissionpolicies', name: 'a' };
      await expectInvalid(critical('bad', policy), /admission configuration/);
      const [services, group] = ['/apis/apiregistration.k8s.io/v1/apiservices', 'foreign.example.com'];
      const service = { namespace, name: 'missing' };
      const spec = {
        group,
        version: 'v1',
        service,
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 1,
        versionPriority: 1,
      };
      await admin.must('post', services, { metadata: { name: `v1.${group}` }, spec });
      try {
        await expectInvalid(critical('bad', { group, resource: 'things', name: 'a' }), /another aggregated server/);
        await createMaps('kept');
        await protect('one', map('kept'), { group, resource: 'things', name: 'a' });
        expect(await refusal(maps('kept'))).to.include('things.foreign.example.com a (cannot be read');
      } finally {
        await admin.must('delete', `${services}/v1.${group}`);
      }
    });

    it('refuses a reference that can name no object', async () => {
      await expectInvalid(critical('bad', { resource: 'configmaps', name: 'a' }), /resource.namespace.*is namespaced/);
      await expectInvalid(critical('bad', map('a'), { resource: 'nodes', namespace, name: 'a' }), /cluster-scoped/);
      await expectInvalid(critical('bad', { resource: 'componentstatuses', name: 'a' }), /no verb delete/);
      await expectInvalid(critical('bad', { ...map('a'), resource: '*' }), /spec.resource.resource/);
      for (const name of ['', '..', 'a/b']) await expectInvalid(critical('bad', map(name)), /spec.resource.name/);
    });
  });

  describe('the webhook configuration', () => {
    it('intercepts no delete while there is no CriticalResource, and covers one before it is stored', async () => {
      await until('no deletes', async () => !(await intercepted()).includes('DELETE'));
      await admin.must('post', `${CRITICALS}?dryRun=All`, critical('one', map('kept')));
      expect(await intercepted()).to.eql(['CREATE', 'UPDATE']);

      const { metadata } = await configuration();
      const selection = `fieldSelector=metadata.name=${metadata.name}&resourceVersion=${metadata.resourceVersion}`;
      const changes = await openWatch<any>(
        admin,
        `${CONFIGURATION.replace(`/${metadata.name}`, '')}?watch=true&${selection}`,
      );
      const created = await protect('one', map('kept'));
      const { object } = await until('a change', () => changes.events[0]);
      changes.stop();
      expect(JSON.stringify(object.webhooks)).to.include(`${namespace}/kept`);
      expect(Number(object.metadata.resourceVersion)).to.be.below(Number(created.metadata.resourceVersion));
    });

    it('is valid for a thousand long names', async () => {
      const resources = Array.from({ length: 1000 }, (_, index) => map(`${index}`.padEnd(253, '"')));
      const { clientConfig } = (await configuration()).webhooks[0];
      const webhooks = buildWebhooks({ resources, ownGroups: [], definitionOf: () => undefined }, clientConfig);
      const path = CONFIGURATION.replace(/\/[^/]+$/, '?dryRun=All');
      expect((await admin.must<any>('post', path, { metadata: { name: 'large' }, webhooks })).webhooks).to.eql(
        JSON.parse(JSON.stringify(webhooks)),
      );
    });

    it('is left alone by a second replica, which answers at the same secret path and no other', async () => {
      await protect('one', app('kept'));
      await statusOf('one', 'Absent');
      const before = await until('it to settle', async () => {
        const stored = await configuration();
        return !stored.metadata.annotations && stored;
      });
      const proxy = await cluster.faultProxy();
      const second = await cluster.startServer({ args: CRITICAL_ARGS, via: proxy });
      try {
        const { path } = before.webhooks[0].clientConfig.service;
        const request = {
          uid: 'a',
          operation: 'DELETE',
          resource: { resource: 'configmaps' },
          oldObject: { metadata: { name: 'a' } },
        };
        const review = await until('its answer', () => second.anonymous.must<any>('post', path, { request }));
        expect(review.response).to.include({ uid: 'a', allowed: true });
        expect((await second.anonymous.post(path, {})).code).to.equal(400);
        expect((await second.anonymous.post(`${path.slice(0, -1)}x`, { request })).code).to.be.oneOf([401, 403]);
        await until('two passes over the status', () => proxy.seen({ path: /postgres-kept$/ }).length >= 2);
        expect(proxy.seen({ method: 'PUT' })).to.eql([]);
        expect(second.log()).not.to.include(path.slice(-64, -1));

        await createApp('kept');
        proxy.inject({ path: CRITICALS, watch: false }, { code: 500 });
        expect((await second.admin.delete(apps('kept'))).code).to.equal(503);
      } finally {
        await second.kill();
      }
    });

    it('comes back with a new path when it is deleted', async () => {
      await createMaps('kept', 'blocker');
      await protect('one', map('kept'), map('blocker'));
      const pathOf = async () => (await configuration()).webhooks[0].clientConfig.service.path;
      const before = await pathOf();
      await admin.must('delete', CONFIGURATION);
      expect(await until('it to return', pathOf)).not.to.equal(before);
      await until('it to work', async () => (await tryDelete(maps('kept'))).code === 403);
    });

    it('blocks only the named objects while the server is down, and lets them be released', async () => {
      await createMaps('kept', 'blocker');
      await createApp('other');
      await protect('one', map('kept'), map('blocker'));
      await protect('two', app('kept'), map('blocker'));
      await refusal(maps('kept'));
      await server.kill();
      try {
        expect((await tryDelete(maps('kept'))).code).to.equal(500);
        const unrelated = [
          maps('blocker'),
          `${releasesPath(namespace)}/postgres-other`,
          `/api/v1/namespaces/${await cluster.namespace()}`,
        ];
        for (const path of unrelated) await expectDeletable(path);
        await admin.must('patch', `${CRITICALS}/one`, { spec: { released: true } });
        await admin.must('delete', `${CRITICALS}/one`);
      } finally {
        server = await cluster.startServer({ args: CRITICAL_ARGS, port: server.port });
        await server.register();
      }
      await until('the resource to be free', async () => (await tryDelete(maps('kept'))).code === 200);
    });
  });
});
