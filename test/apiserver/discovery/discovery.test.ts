import { expect } from 'chai';
import { APPS, definition } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { twins, type Twins } from '../endpoints/twins.js';

const GROUP = 'apps.cozystack.io';
const V3 = `/openapi/v3${APPS}`;
const aggregated = (version: string) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`;

describe('discovery and OpenAPI', () => {
  let t: Twins;
  const direct = (path: string, headers = {}) => t.server.admin.get<any>(path, headers);
  const v3Url = async () => (await direct('/openapi/v3')).body.paths[APPS.slice(1)].serverRelativeURL;

  before(async () => (t = await twins()));

  it('describes a resource as a CRD is described', async () => {
    const [ours, crd] = await Promise.all(
      [t.ours, t.crd].map(async ({ root }) => {
        const { resources } = await t.api.must<any>('get', root);
        const { storageVersionHash, categories, shortNames, verbs, ...rest } = resources.find(
          ({ name }: any) => name === 'postgreses',
        );
        return { ...rest, verbs: verbs.toSorted() };
      }),
    );
    expect(ours).to.eql(crd);
  });

  it('describes its groups as the aggregator does', async () => {
    const { kind, apiVersion, ...group } = await t.api.must<any>('get', `/apis/${GROUP}`);
    expect((await direct(`/apis/${GROUP}/`)).body).to.eql({ kind, apiVersion, ...group });
    expect((await direct('/apis')).body.groups).to.deep.include(group);
  });

  it('never answers legacy discovery with a 304', async () => {
    const { etag } = (await direct('/apis', { accept: aggregated('v2') })).headers;
    for (const path of ['/apis', APPS]) {
      const { code, headers } = await direct(path, { 'if-none-match': etag });
      expect([code, headers.etag]).to.eql([200, undefined]);
    }
  });

  for (const version of ['v2', 'v2beta1']) {
    it(`serves aggregated discovery ${version} under an ETag`, async () => {
      const accept = `${aggregated('v9')},${aggregated(version)},application/json`;
      const { headers, body } = await direct('/apis', { accept });
      expect(headers).to.include({ 'content-type': aggregated(version), vary: 'Accept', 'cache-control': 'public' });
      expect(body.apiVersion).to.equal(`apidiscovery.k8s.io/${version}`);
      expect(await direct('/apis', { accept, 'if-none-match': headers.etag })).to.include({ code: 304, text: '' });
    });
  }

  it('has its aggregated document merged into the cluster’s unchanged', async () => {
    const postgres = async (api: Twins['api']) => {
      const { items } = await api.must<any>('get', '/apis', { accept: aggregated('v2') });
      const [version] = items.find(({ metadata }: any) => metadata.name === GROUP).versions;
      return version.resources.find(({ resource }: any) => resource === 'postgreses');
    };
    expect(await postgres(t.api))
      .to.eql(await postgres(t.server.admin))
      .and.deep.include({ categories: ['cozy'] });
  });

  it('answers what it does not serve with a Status', async () => {
    const paths = [
      '/apis/other.io',
      `/apis/${GROUP}/v9`,
      `/apis/${GROUP}/v9/postgreses`,
      '/openapi/v3/apis/other.io/v1',
    ];
    for (const path of paths) expect((await direct(path)).body, path).to.include({ kind: 'Status', code: 404 });
    expect((await t.server.admin.post(APPS, {})).body).to.include({ code: 405 });
    expect((await direct('/openapi/v2', { accept: 'text/html' })).body).to.include({ code: 406 });
  });

  it('lets OpenAPI be revalidated', async () => {
    for (const path of ['/openapi/v2', '/openapi/v3', V3]) {
      const { etag } = (await direct(path)).headers;
      expect((await direct(path, { 'if-none-match': etag })).code, path).to.equal(304);
    }
  });

  it('lets v3 be cached for good under its current hash, and answers a stale one without a redirect', async () => {
    const stale = await v3Url();
    expect((await direct(stale)).headers).to.include({ 'cache-control': 'public, immutable' });
    const sprocket = definition('Sprocket', '', { 'apps.cozystack.io/short-names': 'spr' });
    await t.cluster.define(sprocket);
    try {
      expect(await v3Url()).not.to.equal(stale);
      const { code, headers, text } = await direct(stale);
      expect([code, text.includes('Sprocket'), headers['cache-control']]).to.eql([200, true, 'no-cache, private']);
      const { resources } = (await direct(APPS)).body;
      expect(resources.find(({ kind }: any) => kind === 'Sprocket').shortNames).to.eql(['spr']);
    } finally {
      await t.cluster.undefine(sprocket);
    }
  });

  it('publishes the same bytes on another replica', async () => {
    const other = await t.cluster.startServer();
    try {
      for (const path of ['/openapi/v2', '/openapi/v3']) {
        expect((await other.admin.get(path)).headers.etag, path).to.equal((await direct(path)).headers.etag);
      }
    } finally {
      await other.stop();
    }
  });

  async function expectExplained(field: string, output: string, expected: RegExp) {
    await until('the explanation', async () => {
      const args = ['explain', field, `--api-version=${t.ours.apiVersion}`, `--output=${output}`];
      const { stdout, stderr } = await t.cluster.kubectl(args);
      return expect(stdout, stderr).to.match(expected);
    });
  }

  it('explains a field to kubectl from v3', () =>
    expectExplained('postgreses.spec.replicas', 'plaintext', /<integer>[^]*How many instances run/));

  it('explains the kind to kubectl from the cluster’s merged v2', () =>
    expectExplained('postgreses', 'plaintext-openapiv2', /metadata\s+<Object>[^]*spec\s+</));
});
