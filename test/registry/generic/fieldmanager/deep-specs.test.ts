import { expect } from 'chai';
import { MAX_DEPTH } from '../../../../apis/codec/json-codec.js';
import { APPLY_PATCH, inFreshNamespace, type TestCluster } from '../../../support/cluster.js';
import { application, appsPath } from '../../../support/objects.js';

/** The spec of an object that is `depth` levels deep. */
const specOf = (depth: number, leaf: unknown) => Array.from({ length: depth - 1 }).reduce((x) => ({ x }), leaf);
const postgres = (leaf: unknown, depth = MAX_DEPTH) => application('Postgres', 'db', specOf(depth, leaf));

describe('an object that is as deep as can be created', () => {
  let cluster: TestCluster;
  let namespace: string;
  inFreshNamespace((...given) => ([cluster, namespace] = given));

  const collection = () => appsPath(namespace, 'postgreses');
  const path = () => `${collection()}/db`;
  const read = () => cluster.admin.must<any>('get', path());

  it('can be edited by every verb', async () => {
    const { admin } = cluster;
    await admin.must('post', collection(), postgres('created'));
    const edited = async (leaf: string) => ({ ...(await read()), spec: specOf(MAX_DEPTH, leaf) });
    const edits: Record<string, (leaf: string) => Promise<{ code: number; text: string }>> = {
      merge: (leaf) => admin.patch(path(), postgres(leaf), 'application/merge-patch+json'),
      strategic: (leaf) => admin.patch(path(), postgres(leaf), 'application/strategic-merge-patch+json'),
      json: async (leaf) =>
        admin.patch(path(), [{ op: 'replace', path: '', value: await edited(leaf) }], 'application/json-patch+json'),
      apply: (leaf) => admin.patch(`${path()}?fieldManager=one&force=true`, postgres(leaf), APPLY_PATCH),
      put: async (leaf) => admin.put(path(), await edited(leaf)),
      async yaml(leaf) {
        const { text } = await admin.get(path(), { Accept: 'application/yaml' });
        expect(text).to.include('fieldsV1:');
        return admin.put(path(), text.replace('x: put', `x: ${leaf}`), { 'Content-Type': 'application/yaml' });
      },
    };
    for (const [verb, edit] of Object.entries(edits)) {
      const { code, text } = await edit(verb);
      expect(code, `${verb}: ${text.slice(0, 300)}`).to.equal(200);
      expect((await read()).spec.x).to.deep.equal(specOf(MAX_DEPTH - 1, verb));
    }
  });

  it('cannot be made deeper by any verb', async () => {
    const { admin } = cluster;
    const deeper = postgres(1, MAX_DEPTH + 1);
    const replies = [await admin.post(collection(), deeper)];
    await admin.must('post', collection(), postgres(1));
    replies.push(
      await admin.put(path(), deeper),
      await admin.patch(path(), deeper, 'application/merge-patch+json'),
      await admin.patch(`${path()}?fieldManager=one&force=true`, deeper, APPLY_PATCH),
      await admin.patch(path(), [{ op: 'copy', from: '/spec/x', path: '/spec/x/y' }], 'application/json-patch+json'),
      await admin.put(
        path(),
        application('Postgres', 'db', {}, { managedFields: [{ fieldsV1: specOf(MAX_DEPTH + 3, 1) }] }),
      ),
    );
    for (const { code, text } of replies)
      expect([code, text.includes('maximum depth of 200')], text.slice(0, 300)).to.deep.equal([400, true]);
  });
});
