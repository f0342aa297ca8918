import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect } from 'chai';
import { decodeYaml } from '../../../apis/codec/yaml-codec.js';
import { accepting, twins, type Twins } from './twins.js';

describe('the forms of an answer', () => {
  let t: Twins;
  const get = async (path: string, headers = {}) => t.api.must<any>('get', path, headers);

  before(async () => {
    t = await twins();
    for (const { path, object } of [t.ours, t.crd]) await t.api.must('post', path, object('b'));
  });

  it('gives a Table the shape of a CRD’s, for each includeObject', async () => {
    for (const include of ['', 'Metadata', 'Object', 'None']) {
      const [ours, crd] = await Promise.all(
        [t.ours, t.crd].map(async ({ path }) => {
          const table = await get(`${path}?limit=1&includeObject=${include}`, accepting('Table'));
          const [row] = table.rows;
          const keys = [table, table.metadata, table.columnDefinitions[0], row].map((part) => Object.keys(part).sort());
          return { keys, name: row.cells[0], kind: row.object?.kind, rest: table.metadata.remainingItemCount };
        }),
      );
      expect(ours, include).to.eql(crd);
    }
  });

  it('fills a Table’s cells, and gives it the object’s version', async () => {
    const [object, table] = [await get(`${t.ours.path}/a`), await get(`${t.ours.path}/a`, accepting('Table'))];
    expect(table.columnDefinitions.map(({ name }: any) => name).join()).to.equal(
      'NAME,READY,WORKLOADS,AGE,VERSION,Engine,Replicas,Size,Class,External,STATUS',
    );
    expect(table.rows[0].cells.join()).to.match(/^a,Unknown,<none>,\d+s,<unknown>,v18,2,10Gi,,false,Waiting for Flux$/);
    expect(table.rows[0].object.metadata).to.eql(object.metadata);
    expect(table.metadata).to.eql({ resourceVersion: object.metadata.resourceVersion });
  });

  it('shows nothing but metadata to a metadata client', async () => {
    const { items } = await get(t.ours.path);
    const partial = await get(t.ours.path, accepting('PartialObjectMetadataList'));
    const typeMeta = { kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1' };
    expect(partial.items).to.eql(items.map(({ metadata }: any) => ({ ...typeMeta, metadata })));
  });

  it('gives an empty list an empty array', async () => {
    const none = `${t.ours.path}?labelSelector=none`;
    expect((await get(none)).items).to.eql([]);
    expect((await get(none, accepting('Table'))).rows).to.eql([]);
  });

  it('says the same in YAML', async () => {
    for (const path of [`${t.ours.path}/a`, `${t.ours.path}/none`, t.ours.path]) {
      const [json, yaml] = [await t.api.get(path), await t.api.get(path, { accept: 'application/yaml' })];
      expect({ ...(decodeYaml(yaml.text).value as object), metadata: 0 }).to.eql({ ...json.body, metadata: 0 });
    }
  });

  it('indents for the callers that a CRD indents for', async () => {
    const cases = [
      ['', 'kubectl'],
      ['', 'curl/8'],
      ['?pretty=false', 'Mozilla/5.0'],
      ['?pretty=true', 'x'],
      ['?pretty=no', 'Wget'],
    ];
    for (const [query, agent] of cases) {
      const replies = await Promise.all(
        [t.ours, t.crd].map(({ path }) => t.api.get(path + query, { 'user-agent': agent })),
      );
      const [ours, crd] = replies.map(({ text }) => text.startsWith('{\n  "'));
      expect(ours, `${query} ${agent}`).to.equal(crd);
    }
  });

  it('has no ETag, so a conditional get is answered in full', async () => {
    const reply = await t.server.admin.get(`${t.ours.path}/a`, { 'if-none-match': '*' });
    expect([reply.code, reply.headers.etag]).to.eql([200, undefined]);
  });

  describe('when it is large', () => {
    const note = 'я'.repeat(100_000);
    before(async () => {
      for (const name of 'cde') await t.api.must('post', t.ours.path, t.ours.object(name, { note }));
    });

    async function fetched(api: Twins['api'], path: string, acceptEncoding: string) {
      const response = await api.open('GET', path, undefined, { 'accept-encoding': acceptEncoding });
      const coding = response.headers['content-encoding'];
      const bytes = await buffer(response);
      return { coding, body: JSON.parse((coding ? gunzipSync(bytes) : bytes).toString()) };
    }

    it('is compressed for a caller that accepts gzip', async () => {
      for (const api of [t.api, t.server.admin]) {
        const { coding, body } = await fetched(api, t.ours.path, 'br, gzip');
        expect(coding).to.equal('gzip');
        expect(body.items.map(({ spec }: any) => spec.note === note)).to.eql([false, false, true, true, true]);
      }
    });

    it('is plain for any other, and a small one for all', async () => {
      expect((await fetched(t.api, t.ours.path, 'gzip;q=0, identity')).coding).to.equal(undefined);
      expect((await fetched(t.api, `${t.ours.path}/a`, 'gzip')).coding).to.equal(undefined);
      expect((await get(t.ours.path)).items).to.have.length(5);
    });

    it('is plain when only the aggregator asked for gzip, which it would inflate at once', async () => {
      const inGoOrder = { host: 'localhost', connection: 'close', 'X-Forwarded-For': '::1', 'Accept-Encoding': 'gzip' };
      const { headers, body } = await t.server.admin.get<any>(t.ours.path, inGoOrder);
      expect([headers['content-encoding'], body.items.length]).to.eql([undefined, 5]);
    });

    it('has no body for HEAD', async () => {
      expect(await t.server.admin.send('HEAD', t.ours.path)).to.include({ code: 200, text: '' });
    });
  });
});
