import { expect } from 'chai';
import type { Replica } from '../../../../controlplane/replica.js';
import { testCluster, type ApiClient, type TestCluster } from '../../../support/cluster.js';
import type { FaultProxy } from '../../../support/fault-proxy.js';
import { namesOf, PACKAGE_SOURCES, TAP_SOURCES, TAPS } from '../paths.js';
import { addSource, MARKED, materialize, tap } from './fixture.js';

const PACKAGES = '/apis/cozystack.io/v1alpha1/packages';
const KEY = 'apps.cozystack.io/';

describe('writes of taps', () => {
  let cluster: TestCluster;
  let via: FaultProxy;
  let replica: Replica;
  let api: ApiClient;
  let admin: ApiClient;

  const source = (name: string) => admin.must<any>('get', `${TAP_SOURCES}/${name}`);
  const exists = async (url: string) => (await admin.get(url)).code === 200;

  before(async () => {
    cluster = await testCluster();
    via = await cluster.faultProxy();
    replica = await cluster.startServer({ via });
    [api, admin] = [replica.admin, cluster.admin];
  });
  afterEach(() => via.clear());
  after(() => replica.kill());

  it('stores a source and nothing else, and answers with the pending tap', async () => {
    const verify = { issuer: 'https://id.example.com', subject: 'a+b@example.com' };
    const spec = { url: 'oci://ghcr.io/Acme/my.repo:v1', secretRef: 'pull', verify };
    const created = await api.must<any>('post', TAPS, tap(spec, { name: 'Any', namespace: 'x', labels: { a: 'b' } }));
    const name = 'tap-acme-my-repo';
    const stored = await source(name);
    expect(created.metadata).to.eql({ name, resourceVersion: stored.metadata.resourceVersion });
    const message = 'connecting: waiting for the artifact to be pulled';
    expect(created.spec).to.eql({ source: { kind: 'OCIRepository', name }, community: true, message });
    expect(stored.metadata).to.deep.include({ labels: MARKED, annotations: { [`${KEY}tap-name`]: name } });
    expect(stored.metadata.managedFields[0].manager).to.equal('cozystack-api');
    const identity = { issuer: '^https://id\\.example\\.com$', subject: '^a\\+b@example\\.com$' };
    expect(stored.spec).to.eql({
      url: 'oci://ghcr.io/Acme/my.repo',
      interval: '5m0s',
      ref: { tag: 'v1' },
      secretRef: { name: 'pull' },
      verify: { provider: 'cosign', matchOIDCIdentity: [identity] },
    });
    expect((await api.must<any>('delete', `${TAPS}/${name}`)).spec).to.eql({ community: true });
  });

  it('refuses a bad URL with 400, and one that gives no valid name with 422', async () => {
    expect((await api.post(TAPS, tap({}))).code).to.equal(400);
    const { body } = await api.post<any>(TAPS, tap({ url: 'oci://host/repo_' }));
    expect(body.code).to.equal(422);
    expect(body.message).to.include('comes from spec.url');
  });

  it('refuses a URL with a password beside a digest, and one without a host', async () => {
    for (const url of [`oci://u:s3cr3t@host/a@sha256:${'0'.repeat(64)}`, 'oci:///a/b']) {
      const { code, text } = await api.post(TAPS, tap({ url }));
      expect([code, text.includes('s3cr3t')], url).to.eql([400, false]);
    }
  });

  it('deletes a source whose other PackageSources are only held by finalizers', async () => {
    await api.must('post', TAPS, tap({ url: 'oci://host/pair' }));
    for (const name of ['pair.one', 'pair.two']) await materialize(admin, name, 'tap-pair');
    for (const name of ['pair.one', 'pair.two']) {
      await admin.must('patch', `${PACKAGE_SOURCES}/${name}`, { metadata: { finalizers: ['example.com/hold'] } });
      await api.must('delete', `${TAPS}/${name}`);
    }
    expect(await exists(`${TAP_SOURCES}/tap-pair`)).to.equal(false);
    for (const name of ['pair.one', 'pair.two'])
      await admin.must('patch', `${PACKAGE_SOURCES}/${name}`, { metadata: { finalizers: null } });
  });

  it('takes a body that is too heavy for the main thread', async () => {
    const heavy = { ...tap({ url: 'oci://host/heavy' }), surplus: Array(5000).fill(0) };
    expect((await api.must<any>('post', TAPS, heavy)).metadata.name).to.equal('tap-heavy');
    expect((await source('tap-heavy')).spec.url).to.equal('oci://host/heavy');
  });

  it('renews the source on a repeated create, and keeps its credentials and verification', async () => {
    const url = 'oci://host/again';
    await api.must('post', TAPS, tap({ url, secretRef: 'pull', verify: { issuer: 'a', subject: 'b' } }));
    const annotations = { [`${KEY}materialized-revision`]: 'r', [`${KEY}tap-pinned-digest`]: 'd', other: 'kept' };
    const pinned = { metadata: { annotations, finalizers: ['example.com/operator'] }, spec: { ref: { digest: 'd' } } };
    const before = await admin.must<any>('patch', `${TAP_SOURCES}/tap-again`, pinned);
    const rival = () => admin.must('patch', `${TAP_SOURCES}/tap-again`, { metadata: { labels: { rival: 'won' } } });
    via.inject({ method: 'PUT', path: 'tap-again' }, { before: rival }, 1);

    expect((await api.post(TAPS, tap({ url, tag: 'v2' }))).code).to.equal(201);
    const { metadata, spec } = await source('tap-again');
    expect(spec).to.eql({ ...before.spec, ref: { tag: 'v2' } });
    expect(metadata).to.deep.include({
      labels: { ...MARKED, rival: 'won' },
      annotations: { [`${KEY}tap-name`]: 'tap-again', other: 'kept' },
      finalizers: ['example.com/operator'],
    });
  });

  it('lets racing creates of one URL all succeed', async () => {
    const replies = await Promise.all(
      ['a', 'b', 'c'].map((tag) => api.post(TAPS, tap({ url: 'oci://host/race', tag }))),
    );
    expect(replies.map(({ code }) => code)).to.eql([201, 201, 201]);
  });

  it('changes no source that has another URL, has no marker, or is being deleted', async () => {
    await addSource(admin, 'tap-taken');
    await addSource(admin, 'tap-unmarked', {});
    await addSource(admin, 'tap-leaving', { labels: MARKED, finalizers: ['example.com/operator'] });
    await api.must('delete', `${TAPS}/tap-leaving`);
    expect((await api.must<any>('get', `${TAPS}/tap-leaving`)).spec.message).to.match(/^disconnecting:/);
    for (const path of [
      'elsewhere.example.com/taken',
      'registry.example.com/unmarked',
      'registry.example.com/leaving',
    ]) {
      const name = `tap-${path.split('/')[1]}`;
      const before = await source(name);
      const { body, text } = await api.post(TAPS, tap({ url: `oci://${path}` }));
      expect(body).to.include({ code: 409, reason: 'Conflict' });
      expect(text).not.to.include('example.com');
      expect(await source(name)).to.eql(before);
    }
    expect((await api.delete(`${TAPS}/tap-unmarked`)).code).to.equal(404);
  });

  it("keeps the code of the host's refusal, without the URL", async () => {
    via.inject({ method: 'POST', path: 'ocirepositories' }, { code: 422, message: 'denied "oci://host/refused"' });
    const { body } = await api.post(TAPS, tap({ url: 'oci://host/refused' }));
    expect(body).to.include({ code: 422, message: 'denied "<url>"' });
  });

  it('deletes a source with its last PackageSource, and never by its own name before that', async () => {
    await addSource(admin, 'tap-pair');
    for (const name of ['pair.one', 'pair.two']) await materialize(admin, name, 'tap-pair');
    expect((await api.delete(`${TAPS}/tap-pair`)).code).to.equal(404);
    const shown = await api.must('get', `${TAPS}/pair.one`);
    expect(await api.must('delete', `${TAPS}/pair.one`)).to.eql(shown);
    await api.must('delete', `${TAPS}/pair.two?dryRun=All`);
    expect([await exists(`${TAP_SOURCES}/tap-pair`), await exists(`${PACKAGE_SOURCES}/pair.two`)]).to.eql([true, true]);
    await api.must('delete', `${TAPS}/pair.two`);
    expect(namesOf(await api.must('get', TAPS)).join()).not.to.include('pair');
  });

  it("deletes neither the platform's own tap nor a source without the marker", async () => {
    await addSource(admin, 'foreign', {});
    await materialize(admin, 'cozystack.own', 'platform', {});
    await materialize(admin, 'borrower', 'foreign');
    expect((await api.delete(`${TAPS}/cozystack.own`)).body).to.include({ code: 403, reason: 'Forbidden' });
    await api.must('delete', `${TAPS}/borrower`);
    expect([await exists(`${TAP_SOURCES}/foreign`), await exists(`${PACKAGE_SOURCES}/cozystack.own`)]).to.eql([
      true,
      true,
    ]);
  });

  it('deletes only a Package that the operator made for the source', async () => {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1alpha1', served: true, storage: true, schema }];
    const spec = { group: 'cozystack.io', scope: 'Cluster', names: { kind: 'Package', plural: 'packages' }, versions };
    await cluster.installCrd({ metadata: { name: 'packages.cozystack.io' }, spec });
    const own = { labels: MARKED, annotations: { [`${KEY}tap-source`]: 'tap-registered' } };
    for (const [name, metadata, variant] of [
      ['registered', own, undefined],
      ['pinned', own, 'small'],
      ['users', { ...own, labels: {} }, undefined],
      ['others', { ...own, annotations: { [`${KEY}tap-source`]: 'tap-other' } }, undefined],
    ] as const) {
      await materialize(admin, name, 'tap-registered');
      const object = { apiVersion: 'cozystack.io/v1alpha1', kind: 'Package', metadata: { name, ...metadata } };
      await admin.must('post', PACKAGES, { ...object, spec: { variant } });
      await api.must('delete', `${TAPS}/${name}`);
    }
    expect(namesOf(await admin.must('get', PACKAGES))).to.eql(['others', 'pinned', 'users']);
  });

  it('says so when the source outlives a delete, and lets it be deleted then', async () => {
    await addSource(admin, 'tap-stuck');
    await materialize(admin, 'stuck', 'tap-stuck');
    via.inject({ method: 'DELETE', path: 'ocirepositories' }, { code: 500 }, 1);
    const { code, body, headers } = await api.delete<any>(`${TAPS}/stuck`);
    expect([code, headers['retry-after']]).to.eql([503, undefined]);
    expect(body.message).to.include('the pending tap "tap-stuck"');
    await api.must('delete', `${TAPS}/tap-stuck`);
  });
});
