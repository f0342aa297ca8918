import { expect } from 'chai';
import { APPLY_PATCH, testCluster, type TestCluster } from '../../../support/cluster.js';
import { application, appsPath, definition } from '../../../support/objects.js';
import { SPEC_SCHEMA } from './sequences.js';

const KIND = 'Quirk';
const pairs = {
  type: 'array',
  'x-kubernetes-list-type': 'set',
  items: { type: 'array', items: { type: 'integer' } },
};
const SCHEMA = { ...SPEC_SCHEMA, properties: { ...SPEC_SCHEMA.properties, pairs } };

describe('where server-side apply differs from a CRD on purpose', () => {
  let cluster: TestCluster;
  let twin: Awaited<ReturnType<TestCluster['twin']>>;

  before(async function () {
    this.timeout(120_000);
    cluster = await testCluster();
    await cluster.server();
    await cluster.define(definition(KIND, SCHEMA));
    twin = await cluster.twin(definition(KIND, SCHEMA));
  });

  /** The answer to the last of these manifests. */
  async function applyAll(collection: string, specs: readonly object[]) {
    const apiVersion = collection.split('/').slice(2, 4).join('/');
    const replies = [];
    for (const spec of specs) {
      const manifest = { ...application(KIND, 'a', spec), apiVersion };
      replies.push(await cluster.admin.patch<any>(`${collection}/a?fieldManager=one`, manifest, APPLY_PATCH));
    }
    return replies.at(-1)!;
  }

  for (const [what, specs, theirCode, ourCode] of [
    ['a map that loses its last member', [{ env: { x: 'a' } }, { env: {} }], 422, 200],
    ['a value of the wrong type', [{ env: ['a'] }], 500, 422],
    ['two items with one key', [{ disks: [{ name: 'x' }, { name: 'x' }] }], 500, 400],
    ['an item with no key', [{ disks: [{ size: 'a' }] }], 500, 400],
    ['a set of lists', [{ pairs: [[1, 2]] }], 500, 201],
    ['a null where the schema allows none', [{ size: null }], 422, 201],
  ] as const) {
    it(`answers ${ourCode}, not ${theirCode}, to ${what}`, async () => {
      const namespace = await cluster.namespace();
      const theirs = await applyAll(twin.path(namespace), specs);
      const ours = await applyAll(appsPath(namespace, 'quirks'), specs);
      expect([theirs.code, ours.code], theirs.text + ours.text).to.deep.equal([theirCode, ourCode]);
      if (ourCode < 300) expect(ours.body.spec).to.deep.include(specs.at(-1));
    });
  }
});
