import { expect } from 'chai';
import { parseDefinition } from '../../../../registry/apps/definitions/definition.js';
import { standaloneStore } from '../../../../registry/apps/standalone.js';
import { MemoryStorage } from '../../../../registry/generic/storage/memory.js';
import { StorageError } from '../../../../registry/generic/storage/storage.js';
import { definition } from '../../../support/objects.js';
import { platformValues } from '../../../support/platform-values.js';
import { failureOf } from '../../apps/offline-kind.js';
import { RELEASE_FLAGS } from '../../apps/release-flags.js';

const SCHEMA = {
  type: 'object',
  properties: { replicas: { type: 'integer', default: 2, minimum: 1 }, size: { type: 'string' } },
};
const RULES = JSON.stringify([{ path: 'size', from: '_cluster.size' }]);
const OPTIONS = { dryRun: false, fieldManager: 'test', fieldValidation: 'Warn', stated: {} } as const;

function widgets() {
  const source = definition('Widget', SCHEMA, { 'apps.cozystack.io/create-defaults': RULES });
  const storage = new MemoryStorage<any>();
  const store = standaloneStore(parseDefinition(source, RELEASE_FLAGS), {
    storage,
    readValues: async () => platformValues({ size: '10Gi' }),
    policy: { specValidation: 'enforce', specValidationExemptGroups: [] },
  });
  const warnings: string[] = [];
  const context = {
    user: { username: 'ann', groups: [] },
    namespace: 'tenant-a',
    signal: new AbortController().signal,
    warn: (text) => void warnings.push(text),
    annotate() {},
    async authorize() {},
  };
  const body = (value) => ({ value, duplicates: [] });
  return {
    storage,
    warnings,
    release: () => storage.get('tenant-a', 'widget-a'),
    create: async (spec): Promise<any> =>
      (await store.create(context, body({ metadata: { name: 'a' }, spec }), OPTIONS)).object(),
    put: (object) => store.update(context, 'a', body(object), OPTIONS),
    patch: (type, value, fieldManager = 'test') =>
      store.patch(context, 'a', { type, ...body(value) }, { ...OPTIONS, fieldManager }),
    remove: () => store.delete(context, 'a', { dryRun: false }),
  };
}

describe('the store, with no cluster', () => {
  it('serves schema defaults, and stores platform defaults alone', async () => {
    const t = widgets();
    const created = await t.create({});
    expect(created.spec).to.deep.equal({ replicas: 2, size: '10Gi' });
    expect(created.status.platformDefaults).to.deep.equal(['size']);
    expect((await t.release()).spec.values).to.deep.equal({ size: '10Gi' });
  });

  it('writes nothing for an object that was read and sent back', async () => {
    const t = widgets();
    const created = await t.create({});
    await t.put(JSON.parse(JSON.stringify(created)));
    expect((await t.release()).metadata.resourceVersion).to.equal(created.metadata.resourceVersion);
  });

  it('refuses an invalid spec, and warns of an unknown key', async () => {
    const t = widgets();
    const error = await failureOf(t.create({ replicas: 0, sise: '1Gi' }));
    expect(error.code).to.equal(422);
    expect(error.details.causes.map(({ field }) => field)).to.deep.equal(['spec.replicas']);
    expect(t.warnings.join()).to.include('sise');
    expect(await t.release()).to.equal(undefined);
  });

  it('keeps the owners of fields', async () => {
    const t = widgets();
    const manifest = (replicas) => ({ metadata: { name: 'a' }, spec: { replicas } });
    expect((await t.patch('apply', manifest(3), 'one')).created).to.equal(true);
    expect((await failureOf(t.patch('apply', manifest(4), 'two'))).message).to.include('conflict with "one"');
  });

  it('loses none of many patches that race', async () => {
    const t = widgets();
    await t.create({});
    const keys = Array.from({ length: 20 }, (_, index) => `key${index}`);
    await Promise.all(keys.map((key) => t.patch('merge', { metadata: { labels: { [key]: 'set' } } })));
    expect((await t.release()).metadata.labels).to.include.keys(keys.map((key) => `apps.cozystack.io-${key}`));
  });

  it('believes no refusal that comes from an out-of-date cache', async () => {
    const t = widgets();
    await t.create({});
    const peek = t.storage.peek;
    t.storage.peek = () => ((t.storage.peek = peek), { object: undefined });
    expect((await t.remove()).gone).to.equal(true);
    expect(await t.release()).to.equal(undefined);
  });

  for (const [reason, retryAfterSeconds] of [
    ['Unavailable', 1],
    ['Uncertain', undefined],
  ] as const) {
    it(`answers 503 when the storage is ${reason}, with Retry-After only if nothing was stored`, async () => {
      const t = widgets();
      t.storage.create = () => Promise.reject(new StorageError(reason, 'no answer'));
      const error = await failureOf(t.create({}));
      expect([error.code, error.details?.retryAfterSeconds]).to.deep.equal([503, retryAfterSeconds]);
      expect(error.message).to.include('widgets.apps.cozystack.io "a"').and.not.include('widget-a');
    });
  }
});
