import { expect } from 'chai';
import fc from 'fast-check';
import { HostUnreachable } from '../../../../client/errors.js';
import { PlatformValues } from '../../../../registry/apps/platform-defaults/values.js';
import { SEEDED } from '../../../openapi/generators.js';
import { definition, ownDefinition } from '../../../support/objects.js';
import { platformValues } from '../../../support/platform-values.js';
import { failureOf, offlineKind } from '../offline-kind.js';

const offering = (postgreses) => platformValues({}, { postgreses });
const lastApplied = (spec) => ({
  metadata: {
    name: 'a',
    annotations: {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({
        apiVersion: 'apps.cozystack.io/v1alpha1',
        spec,
      }),
    },
  },
});

describe('the defaults subresource, with no cluster', () => {
  let db;
  beforeEach(() => {
    db = offlineKind(ownDefinition('postgres'));
    db.values = offering({ size: '1Gi', replicas: 3 });
  });

  it('shows each state, takes the changed fields, and any other that is named', async () => {
    await db.create({ version: 'v16', external: false, storageClass: '' });
    db.values = offering({
      size: '2Gi',
      replicas: 3,
      version: 'v17',
      external: true,
      storageClass: 'x',
      users: { a: {} },
    });
    expect((await db.defaults()).fields.map(Object.values)).to.eql([
      ['external', 'schema-default', false, true],
      ['replicas', 'current', 3, 3],
      ['size', 'changed', '1Gi', '2Gi'],
      ['storageClass', 'chosen', '', 'x'],
      ['users', 'missing', null, { a: {} }],
      ['version', 'chosen', 'v16', 'v17'],
    ]);
    expect(await db.refresh()).to.eql(await db.defaults());
    expect(await db.stored()).to.eql({ size: '2Gi', replicas: 3, version: 'v16', external: false, storageClass: '' });

    await db.refresh({ paths: ['external', 'users', 'version', 'size'] });
    expect(await db.stored()).to.deep.include({ version: 'v17', external: true, users: { a: { replication: false } } });
    expect(Object.values(await db.states()).filter((state) => state !== 'current')).to.eql(['chosen']);
  });

  it('writes nothing when nothing is to be taken, as with an empty list of paths', async () => {
    const { metadata } = await db.create({});
    expect((await db.refresh()).metadata.resourceVersion).to.equal(metadata.resourceVersion);
    db.values = offering({ size: '2Gi' });
    expect((await db.refresh({ paths: [] })).metadata.resourceVersion).to.equal(metadata.resourceVersion);
  });

  it("gives the owner's value back to the platform without an upgrade, if the two are equal", async () => {
    await db.create({ size: '2Gi' });
    db.values = offering({ size: '2Gi', replicas: 3 });
    expect((await db.refresh({ paths: ['size'] })).metadata.generation).to.equal(1);
    expect(await db.states()).to.eql({ size: 'current', replicas: 'current' });
  });

  it('tells which generation last moved or removed a platform default, but not after a restore', async () => {
    const last = async () => (await db.defaults()).lastRefreshGeneration;
    await db.create({});
    await db.patch({ spec: { replicas: 9 } });
    expect(await last()).to.equal(undefined);
    db.values = offering({ size: '2Gi' });
    await db.refresh();
    await db.patch({ spec: { external: true } });
    expect(await last()).to.equal(3);
    db.values = offering({});
    expect((await db.refresh({ paths: ['size'] })).lastRefreshGeneration).to.equal(5);

    const release = await db.release();
    await db.storage.delete(release, {});
    await db.storage.create({ ...release, metadata: { ...release.metadata, resourceVersion: undefined } }, {});
    expect(await last()).to.equal(undefined);
  });

  it('takes an unrecorded value only when it is named, whatever else is edited first', async () => {
    const pool = offlineKind(ownDefinition('kubernetes-nodes'));
    const own = { osImage: {}, talos: { imageFactoryURL: 'mine', installerRepository: 'mine' } };
    await pool.create(own);
    const release = await pool.release();
    await pool.storage.update({ ...release, metadata: { ...release.metadata, annotations: {} } }, {});
    const offer = (url) =>
      platformValues({ 'worker-image': { catalog: true, 'factory-url': url, 'installer-repository': url } });
    const states = async () => Object.values(await pool.states());
    pool.values = offer('new');
    await pool.refresh();
    await pool.put({ maxReplicas: 4 });
    await pool.refresh();
    expect([await pool.stored(), await states()]).to.eql([
      { ...own, maxReplicas: 4 },
      ['chosen', 'unrecorded', 'unrecorded'],
    ]);

    await pool.refresh({ paths: ['talos.imageFactoryURL'] });
    pool.values = offer('newer');
    expect(await states()).to.eql(['chosen', 'changed', 'unrecorded']);
  });

  it('takes no value for a guess that a refresh has named', async () => {
    await db.create({});
    const release = await db.release();
    await db.storage.update({ ...release, metadata: { ...release.metadata, annotations: {} } }, {});
    await db.refresh({ paths: ['size'] });
    db.values = offering({ size: '2Gi', replicas: 4 });
    expect(await db.states()).to.eql({ size: 'changed', replicas: 'chosen' });
  });

  const WITHDRAWN = { entry: offering({ sise: '1Gi' }), key: platformValues({}), Secret: new PlatformValues() };
  for (const [source, values] of Object.entries(WITHDRAWN)) {
    it(`removes a default that is gone with its ${source} only when it is named`, async () => {
      await db.create({ replicas: 9 });
      db.values = values;
      expect((await db.refresh()).fields).to.deep.include({
        path: 'size',
        state: 'changed',
        stored: '1Gi',
        current: null,
      });
      expect(db.warnings).to.have.length(1);
      expect(db.warnings[0]).to.include('spec.size stays');
      await db.refresh({ paths: ['size'] });
      expect(await db.stored()).to.eql({ replicas: 9 });
    });
  }

  describe('a value that a manifest names', () => {
    const expectLeftAlone = async () => {
      db.values = offering({ size: '2Gi', replicas: 4 });
      expect(await db.states()).to.eql({ size: 'chosen', replicas: 'changed' });
      await db.refresh({ paths: ['size', 'replicas'] });
      expect(db.warnings.join()).to.include('spec.size stays, since a manifest names it');
      expect(await db.stored()).to.include({ size: '1Gi', replicas: 4 });
    };

    it('is left alone after an apply, through the writes of others, until the manifest drops it', async () => {
      await db.apply({ size: '1Gi' });
      await db.put({});
      await db.apply({ external: true }, { manager: 'other' });
      await expectLeftAlone();
      await db.apply({});
      await db.refresh();
      expect(await db.stored()).to.include({ size: '2Gi' });
    });

    it('is left alone if it is in the last-applied copy', async () => {
      await db.create({ size: '1Gi' }, lastApplied({ size: '1Gi', replicas: null }));
      await expectLeftAlone();
    });

    it("conflicts with another manager's apply, while one that nobody names does not", async () => {
      await db.apply({ size: '1Gi' });
      await db.apply({ replicas: 9 }, { manager: 'other' });
      expect(await failureOf(db.apply({ size: '9Gi' }, { manager: 'other' }))).to.include({ code: 409 });
    });

    it('makes the dry run differ when it comes into the manifest or leaves it, and only then', async () => {
      const differs = async (spec) => Boolean((await db.apply(spec, { dryRun: true })).metadata.annotations);
      await db.apply({});
      expect([await differs({}), await differs({ size: null }), await differs({ size: '1Gi' })]).to.eql([
        false,
        false,
        true,
      ]);
      await db.apply({ size: '1Gi' });
      expect([await differs({}), await differs({ size: '1Gi' })]).to.eql([true, false]);
    });

    it('is not a schema default that the rule overrides', async () => {
      const rules = JSON.stringify([{ path: 'image', from: '_cluster.image', overSchemaDefault: true }]);
      const schema = { type: 'object', properties: { image: { type: 'string', default: 'stock' } } };
      const kind = offlineKind(definition('Box', schema, { 'apps.cozystack.io/create-defaults': rules }));
      const apply = () => kind.apply({ image: 'stock' }, lastApplied({ image: 'stock' }));
      for (const image of ['first', 'second', 'third']) {
        kind.values = platformValues({ image });
        await apply();
        await kind.refresh();
        expect((await apply()).spec).to.eql({ image });
      }
    });
  });

  describe('a refusal', () => {
    const CASES = [
      [
        'an unreadable Secret',
        new HostUnreachable('GET', 'reset', false),
        {},
        503,
        'cannot read the platform defaults',
      ],
      ['an unparsable key', platformValues({}, '{'), {}, 500, 'application-defaults.yaml'],
      ['a value that the schema refuses', offering({ size: 's3cr3t' }), {}, 500, 'size does not fit'],
      ['an immutable field', offering({ storageClass: 'b' }), { paths: ['storageClass'] }, 422, 'immutable'],
      ['a path without a default', offering({}), { paths: ['size', 'spec.size'] }, 422, 'paths[1]'],
      ['paths that are no list', offering({}), { paths: 'size' }, 400, 'paths must be of type array'],
      ['a misspelt key', offering({ size: '2Gi' }), { path: ['replicas'] }, 400, 'unknown field "path"'],
      ['a stale version', offering({}), { metadata: { resourceVersion: '999' } }, 409, 'has been modified'],
      [
        'a value that was not shown',
        offering({ size: '3Gi', replicas: 3 }),
        { fields: [{ path: 'size', current: '2Gi' }] },
        409,
        'for size',
      ],
      [
        'a removal that was not shown',
        offering({ size: '1Gi' }),
        { paths: ['replicas'], fields: [{ path: 'replicas', current: 3 }] },
        409,
        'for replicas',
      ],
      ['another UID', offering({}), { metadata: { uid: 'other' } }, 409, 'Precondition failed'],
      ['another name', offering({}), { metadata: { name: 'b' } }, 400, 'does not match the name'],
      ['another kind', offering({}), { kind: 'Postgres' }, 422, 'must be ApplicationDefaults'],
    ];
    for (const [title, values, body, code, why] of CASES) {
      it(`of ${title} is a ${code}, and changes nothing`, async () => {
        await db.create({});
        const before = await db.release();
        db.values = values;
        const failure = await failureOf(db.refresh(body));
        expect([failure.code, await db.release()]).to.eql([code, before]);
        expect(failure.message).to.include(why).and.not.include('s3cr3t');
        if (code >= 500) expect(await failureOf(db.defaults())).to.include({ code });
      });
    }

    it('of a missing application is a 404, whatever the Secret holds', async () => {
      db.values = platformValues({}, '{');
      for (const call of [db.defaults, db.refresh]) expect(await failureOf(call())).to.include({ code: 404 });
    });

    it('of a broken definition is a 503, since its rules are not known', async () => {
      const broken = offlineKind(definition('Postgres', '', { 'apps.cozystack.io/create-defaults': '{' }));
      await db.create({});
      const { metadata, ...release } = await db.release();
      await broken.storage.create({ ...release, metadata: { ...metadata, resourceVersion: undefined } }, {});
      expect(await failureOf(broken.defaults())).to.include({ code: 503 });
    });
  });

  it('leaves an application as a create would store it today, for the fields that it had', async () => {
    const some = (members) => fc.record(members, { requiredKeys: [] });
    const specWith = (sizes, names) =>
      some({
        size: fc.constantFrom(...sizes),
        resources: some({ cpu: fc.constantFrom(...sizes), memory: fc.constantFrom(...sizes) }),
        users: fc.dictionary(fc.constantFrom(...names), some({ password: fc.constant('p') }), { minKeys: 1 }),
        databases: fc
          .uniqueArray(fc.constantFrom(...names), { minLength: 1 })
          .map((all) => all.map((name) => ({ name }))),
      });
    const [platform, own] = [specWith(['1', '2'], ['a', 'b']), specWith(['8', '9'], ['y', 'z'])];
    const [moved, fresh] = [db, offlineKind(ownDefinition('postgres'))];
    const property = fc.asyncProperty(own, platform, platform, async (spec, before, after) => {
      moved.values = offering(before);
      await moved.create(spec);
      moved.values = fresh.values = offering(after);
      const { fields } = await moved.refresh();
      await moved.refresh({
        paths: fields.filter(({ state, current }) => state === 'missing' || current === null).map(({ path }) => path),
      });
      const [got, wanted] = [await moved.patch({}), await fresh.create(spec, {}, true)];
      await moved.storage.delete(await moved.release(), {});
      expect([got.spec, got.status.platformDefaults]).to.eql([wanted.spec, wanted.status.platformDefaults]);
    });
    await fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns / 4 });
  });
});
