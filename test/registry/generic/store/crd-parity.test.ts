import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH } from '../../../support/cluster.js';
import { databases } from '../../apps/fixture.js';

const TIME = '2020-01-01T00:00:00Z';
const withMeta = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

/** Each starts from an object "a" that was just created. */
const CASES = {
  'a create with fields that only the server sets': ({ api, path, fresh }) =>
    api.post(path, {
      ...withMeta(fresh, { uid: 'x', generation: 9, creationTimestamp: TIME, deletionTimestamp: TIME }),
      status: { version: 'x' },
    }),
  'a create without a name': ({ api, path, fresh }) => api.post(path, { ...fresh, metadata: {} }),
  'a create of another kind': ({ api, path, fresh }) => api.post(path, { ...fresh, kind: 'Other' }),
  'a create with a label that is no string': ({ api, path, fresh }) =>
    api.post(path, withMeta(fresh, { labels: { a: 1 } })),
  'a create with unknown metadata': ({ api, path, fresh }) => api.post(path, withMeta(fresh, { lables: {} })),
  'a create with a null spec': ({ api, path, fresh }) => api.post(path, { ...fresh, spec: null }),
  'a PUT with another UID': ({ api, item, made }) => api.put(item, withMeta(made, { uid: 'x' })),
  'a PUT of the status alone': ({ api, item, made }) => api.put(item, { ...made, status: { version: 'x' } }),
  'a PUT of the generation and the creation time': ({ api, item, made }) =>
    api.put(item, withMeta(made, { generation: 7, creationTimestamp: TIME })),
  'a PUT that sets a deletion time': ({ api, item, made }) =>
    api.put(item, withMeta(made, { deletionTimestamp: TIME })),
  'a patch of the UID': ({ api, item }) => api.patch(item, { metadata: { uid: 'x' } }),
  'a patch of the name': ({ api, item }) => api.patch(item, { metadata: { name: 'b' } }),
  'a patch of the namespace': ({ api, item }) => api.patch(item, { metadata: { namespace: 'default' } }),
  'a patch to a label that is no string': ({ api, item }) => api.patch(item, { metadata: { labels: { a: 1 } } }),
  'a strict patch with an unknown field': ({ api, item }) => api.patch(`${item}?fieldValidation=Strict`, { sepc: 1 }),
  'a JSON patch of a field that was defaulted': ({ api, item }) =>
    api.patch(item, [{ op: 'copy', from: '/spec/replicas', path: '/spec/resources/cpu' }], JSON_PATCH),
  'an apply with a stale version': ({ api, item, made, fresh }) =>
    api.patch(
      `${item}?fieldManager=x`,
      withMeta(fresh, { name: made.metadata.name, resourceVersion: '1' }),
      APPLY_PATCH,
    ),
  'an apply that creates with a UID': ({ api, path, fresh }) =>
    api.patch(`${path}/b?fieldManager=x`, withMeta(fresh, { uid: 'x' }), APPLY_PATCH),
  'a foreground delete': ({ api, item }) => api.delete(`${item}?dryRun=All&propagationPolicy=Foreground`),
  'a new finalizer while deleting': async ({ api, item }) => {
    await api.must('patch', item, { metadata: { finalizers: ['a.io/one'] } });
    await api.must('delete', item);
    return api.patch(item, { metadata: { finalizers: ['a.io/one', 'a.io/two'] } });
  },
};

describe('the store beside a real CRD', () => {
  for (const [title, request] of Object.entries(CASES)) {
    it(`answers ${title} alike`, async () => {
      const t = await databases();
      const twin = await t.cluster.twin('postgres');
      const outcome = async (apiVersion, path) => {
        const object = (name) => ({ apiVersion, kind: 'Postgres', metadata: { name }, spec: { replicas: 3 } });
        const made = await t.api.must('post', path, object('a'));
        const { code, body, warnings } = await request({
          api: t.api,
          path,
          item: `${path}/a`,
          made,
          fresh: object('b'),
        });
        const { generation, finalizers, deletionTimestamp, creationTimestamp, resourceVersion } = body.metadata;
        const flags = [
          Boolean(deletionTimestamp),
          creationTimestamp === TIME,
          resourceVersion === made.metadata.resourceVersion,
        ];
        return {
          code,
          reason: body.reason,
          spec: body.spec,
          version: body.status?.version,
          generation,
          finalizers,
          flags,
          warnings,
        };
      };
      expect(await outcome('apps.cozystack.io/v1alpha1', t.path)).to.deep.equal(
        await outcome(twin.apiVersion, twin.path(t.namespace)),
      );
    });
  }
});
