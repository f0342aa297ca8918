import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH, testCluster, type ApiClient, type TestCluster } from '../../support/cluster.js';
import { until } from '../../support/until.js';
import { base64, corePath, LAST_APPLIED, namesOf, SECRET_MARKER, secretsPath } from './paths.js';

describe('tenantsecrets', () => {
  let cluster: TestCluster;
  let api: ApiClient;
  let namespace: string;
  let path: string;
  let serial = 0;

  before(async () => {
    cluster = await testCluster();
    api = (await cluster.server()).admin;
    namespace = await cluster.namespace();
    path = corePath(namespace, 'tenantsecrets');
  });

  /** A marked Secret with the values a=1 and b=2. */
  async function given(metadata: any = {}, rest: object = {}) {
    const name = `secret-${++serial}`;
    const labels = { ...metadata.labels, [SECRET_MARKER]: 'true' };
    const secret = { metadata: { ...metadata, name, labels }, stringData: { a: '1', b: '2' }, ...rest };
    await cluster.admin.must('post', secretsPath(namespace), secret);
    const url = `${path}/${name}`;
    return { name, url, read: await api.must<any>('get', url) };
  }

  const stored = (name: string) => cluster.admin.must<any>('get', `${secretsPath(namespace)}/${name}`);
  const valuesOf = async (name: string) =>
    Object.fromEntries(Object.entries<string>((await stored(name)).data ?? {}).map(([key, text]) => [key, atob(text)]));

  it('shows base metadata, and mirrors data in stringData', async () => {
    const { read } = await given({ finalizers: ['example.com/hold'], annotations: { 'apps.cozystack.io/x': '1' } });
    expect(read.metadata).to.have.all.keys('name', 'namespace', 'uid', 'resourceVersion', 'creationTimestamp');
    const data = { a: base64('1'), b: base64('2') };
    expect(read).to.deep.include({ type: 'Opaque', data, stringData: data });
  });

  it('creates from stringData, lets data win with a warning, and sets the marker last', async () => {
    const metadata = {
      name: 'plain',
      labels: { [SECRET_MARKER]: 'false' },
      annotations: { 'apps.cozystack.io/last-applied': 'forged' },
      finalizers: ['example.com/hold'],
    };
    await api.must('post', path, { metadata, stringData: { key: 'é' } });
    const secret = await stored('plain');
    expect(secret.data).to.eql({ key: base64('é') });
    expect(secret.metadata).to.deep.include({ labels: { [SECRET_MARKER]: 'true' } });
    expect(secret.metadata).not.to.have.property('finalizers');
    expect(secret.metadata.annotations).to.have.all.keys('apps.cozystack.io/managed-fields');

    const both = await api.post(path, { metadata: { name: 'both' }, data: { a: base64('1') }, stringData: { b: '2' } });
    expect(both.warnings.join()).to.include('stringData is ignored');
    expect(await valuesOf('both')).to.eql({ a: '1' });
    expect((await api.post(path, { metadata: { generateName: 'x-' } })).code).to.equal(422);
  });

  const PUTS: [string, (read: any) => object, object][] = [
    ['removes a key from data', ({ data }) => ({ data: { a: data.a } }), { a: '1' }],
    ['empties data and leaves the mirror', () => ({ data: {} }), {}],
    ['sends neither field', () => ({ data: undefined, stringData: undefined }), {}],
    [
      'edits stringData alone',
      (read) => ({ data: {}, stringData: { ...read.stringData, a: '9' } }),
      { a: '9', b: '2' },
    ],
  ];
  for (const [title, edit, expected] of PUTS) {
    it(`follows a PUT that ${title}`, async () => {
      const { name, url, read } = await given();
      await api.must('put', url, { ...read, ...edit(read) });
      expect(await valuesOf(name)).to.eql(expected);
    });
  }

  const PATCHES: [object, object][] = [
    [{ stringData: { a: '9', c: '3' } }, { a: '9', b: '2', c: '3' }],
    [{ stringData: { a: null } }, { b: '2' }],
    [{ stringData: null }, { a: '1', b: '2' }],
    [{ data: { a: null } }, { b: '2' }],
    [{ data: null }, {}],
    [{ data: null, stringData: { c: '3' } }, { c: '3' }],
    [
      { data: { a: base64('8') }, stringData: { a: '9', b: '7' } },
      { a: '8', b: '7' },
    ],
    [[{ op: 'remove', path: '/data/b' }], { a: '1' }],
    [[{ op: 'add', path: '/stringData/__proto__', value: '3' }], JSON.parse('{"a":"1","b":"2","__proto__":"3"}')],
  ];
  for (const [patch, expected] of PATCHES) {
    it(`follows the patch ${JSON.stringify(patch)}`, async () => {
      const { name, url } = await given();
      await api.must('patch', url, patch, Array.isArray(patch) ? JSON_PATCH : undefined);
      expect(await valuesOf(name)).to.eql(expected);
    });
  }

  it('gives a value one owner, whichever field it was applied in', async () => {
    const apply = (manager: string, content: object) =>
      api.patch<any>(`${path}/owned?fieldManager=${manager}`, { metadata: { name: 'owned' }, ...content }, APPLY_PATCH);
    await apply('one', { stringData: { a: '1', b: '2' } });
    expect((await apply('two', { data: { a: base64('9') } })).code).to.equal(409);
    await apply('two', { stringData: { c: '3' } });
    const { body } = await apply('one', { stringData: { a: '1' } });
    expect(await valuesOf('owned')).to.eql({ a: '1', c: '3' });
    expect(JSON.stringify(body.metadata.managedFields)).not.to.include('stringData');
  });

  it('follows kubectl apply from stringData to an edited export, however often it is repeated', async () => {
    const head = {
      apiVersion: 'core.cozystack.io/v1alpha1',
      kind: 'TenantSecret',
      metadata: { name: 'kept', namespace },
    };
    const apply = async (content: object) => {
      await cluster.kubectl(['apply', '--validate=false', '--openapi-patch=false', '-f', '-'], { ...head, ...content });
      return valuesOf('kept');
    };
    await apply({ stringData: { a: '1', b: '2', c: '3' } });
    expect(await apply({ stringData: { a: '1', b: '4' } })).to.eql({ a: '1', b: '4' });
    const edited = { data: { a: base64('9'), b: base64('4') }, stringData: { a: base64('1') } };
    expect(await apply(edited)).to.eql({ a: '9', b: '4' });
    expect(await apply(edited)).to.eql({ a: '9', b: '4' });
  });

  it('replaces labels and annotations, and keeps the rest of the Secret', async () => {
    const lineage = { 'apps.cozystack.io/application.kind': 'Postgres', 'internal.cozystack.io/managed': 'true' };
    const copy = JSON.stringify({ apiVersion: 'v1', kind: 'Secret', stringData: { removed: 'long ago' } });
    const { name, url, read } = await given(
      { labels: { ...lineage, own: '1' }, annotations: { own: '1', [LAST_APPLIED]: copy }, finalizers: ['a.b/c'] },
      { immutable: true },
    );
    expect(read.metadata.annotations).to.eql({ own: '1' });
    await api.must('put', url, { metadata: { name }, data: read.data });
    const { metadata, immutable } = await stored(name);
    expect({ ...metadata, immutable }).to.deep.include({
      labels: { ...lineage, [SECRET_MARKER]: 'true' },
      annotations: { [LAST_APPLIED]: copy },
      finalizers: ['a.b/c'],
      immutable: true,
    });
    const refused = await api.put(url, { metadata: { name }, type: 'other', data: read.data });
    expect(refused.body.message).to.match(/^TenantSecret.core.cozystack.io ".*" is invalid: type/);
  });

  describe("the platform's own labels and annotations", () => {
    const PLATFORMS = { 'internal.cozystack.io/tenant-ca': 'true' };
    const FORGED = { 'internal.cozystack.io/tenant-ca': 'false', 'internal.cozystack.io/new': 'true' };
    const both = (keys: object | null) => ({ labels: keys, annotations: keys });
    const apply = (name: string, metadata: object) => {
      const manifest = { metadata: { name, ...metadata }, stringData: { a: '1' } };
      return api.must<any>('patch', `${path}/${name}?fieldManager=ci`, manifest, APPLY_PATCH);
    };

    it('are dropped from a create, by POST or by apply', async () => {
      const metadata = both({ ...FORGED, own: '1' });
      await api.must('post', path, { metadata: { name: 'posted', ...metadata } });
      await apply('applied', metadata);
      for (const name of ['posted', 'applied']) {
        expect((await api.must<any>('get', `${path}/${name}`)).metadata).to.deep.include(both({ own: '1' }));
        expect((await stored(name)).metadata.labels).to.eql({ own: '1', [SECRET_MARKER]: 'true' });
      }
    });

    it('are shown, and no PUT or patch adds, changes or removes one', async () => {
      const { url, read } = await given(both(PLATFORMS));
      expect(read.metadata).to.deep.include(both(PLATFORMS));
      const removal = ['labels', 'annotations'].map((key) => ({ op: 'remove', path: `/metadata/${key}` }));
      for (const keys of [PLATFORMS, FORGED, null]) {
        const metadata = both(keys);
        expect(await api.must('put', url, { ...read, metadata: { ...read.metadata, ...metadata } })).to.eql(read);
        expect(await api.must('patch', url, { metadata })).to.eql(read);
      }
      expect(await api.must('patch', url, removal, JSON_PATCH)).to.eql(read);
    });

    it('are neither owned nor pruned by an apply, which can be repeated', async () => {
      const { name } = await given(both(PLATFORMS));
      for (const [sent, own] of [[FORGED], [{ ...FORGED, own: '1' }, { own: '1' }], [PLATFORMS], [undefined]]) {
        const first = await apply(name, both(sent));
        expect(first.metadata).to.deep.include(both({ ...PLATFORMS, ...own }));
        const applier = first.metadata.managedFields.find(({ manager }: any) => manager === 'ci');
        expect(JSON.stringify(applier)).not.to.include('internal.cozystack.io');
        expect(await apply(name, both(sent))).to.eql(first);
      }
    });
  });

  it("never asks for a service account's token", async () => {
    const type = 'kubernetes.io/service-account-token';
    const naming = (account: string) => ({ annotations: { 'kubernetes.io/service-account.name': account } });
    expect((await api.post(path, { metadata: { name: 'token', ...naming('default') }, type })).code).to.equal(422);
    const { url } = await given(naming('own'), { type });
    expect((await api.patch(url, { metadata: naming('other') })).code).to.equal(422);
  });

  it('selects by the marker that it hides, on one page', async () => {
    await Promise.all([given(), given()]);
    const listed = async (query: string) => namesOf(await api.must('get', `${path}?${query}`));
    await until('the last Secret', async () => (await listed('')).includes(`secret-${serial}`));
    expect(await listed(`limit=1&labelSelector=${SECRET_MARKER}=true`)).to.include.members(await listed(''));
    expect(await listed(`labelSelector=!${SECRET_MARKER}`)).to.eql([]);
  });
});
