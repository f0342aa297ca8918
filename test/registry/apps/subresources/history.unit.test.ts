import { randomBytes } from 'node:crypto';
import { expect } from 'chai';
import fc from 'fast-check';
import { ExactNumber, stringify } from '../../../../apis/meta/json.js';
import { decodeHistory } from '../../../../registry/apps/history/record.js';
import { definition, ownDefinition } from '../../../support/objects.js';
import { platformValues } from '../../../support/platform-values.js';
import { failureOf, offlineKind } from '../offline-kind.js';

const RECORD = 'apps.cozystack.io/history';
const FREE = definition('Free', { type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
const noise = (bytes) => randomBytes(bytes / 2).toString('hex');
const withValues = (values) => (release) => ({ ...release, spec: { ...release.spec, values } });
const withMetadata = (metadata) => (release) => ({ ...release, metadata: { ...release.metadata, ...metadata } });

describe('the history of a spec, with no cluster', () => {
  let app;
  beforeEach(() => void (app = offlineKind(FREE)));
  const record = async () => (await app.release()).metadata.annotations[RECORD];
  const shown = async (...keys) => (await app.history()).map((revision) => keys.map((key) => revision[key]));

  it('says who changed which paths, and gains nothing from an edit of metadata or a dry run', async () => {
    await app.create({ a: 1, b: { c: 1 } });
    await app.apply({ b: { d: [1] } });
    const before = await record();
    await app.patch({ metadata: { labels: { a: 'b' } } });
    await app.apply({ e: 1 }, { dryRun: true });
    expect(await record()).to.equal(before);
    expect(await shown('revision', 'user', 'manager', 'paths', 'spec')).to.eql([
      [1, 'ann', 'test', ['a', 'b'], { a: 1, b: { c: 1 } }],
      [2, 'ann', 'gitops', ['b.d'], { a: 1, b: { c: 1, d: [1] } }],
    ]);
  });

  it('keeps the last ten, and names them when another is asked for', async () => {
    await app.create({ n: 1 });
    for (let n = 2; n <= 12; n++) await app.patch({ spec: { n } });
    expect((await shown('revision')).flat()).to.eql([3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    for (const revision of [2, 13, undefined]) {
      expect(await failureOf(app.restore(revision)))
        .to.include({ code: 422 })
        .and.to.have.property('message')
        .that.includes('are 3, 4,');
    }
  });

  it('restores exactly what was stored, as a new revision, and changes nothing for the present one', async () => {
    const db = offlineKind(ownDefinition('postgres'));
    await db.create({ replicas: 2, users: {} });
    await db.editRelease(withValues({ replicas: 2, users: {}, big: new ExactNumber('9007199254740993'), _cluster: 1 }));
    await db.put({ size: '3Gi' });
    expect((await db.restore(2)).revisions).to.have.length(4);
    expect(stringify(await db.stored())).to.equal('{"big":9007199254740993,"replicas":2,"users":{},"_cluster":1}');
    const before = await db.release();
    await db.restore(4);
    expect(await db.release()).to.eql(before);
  });

  it("undoes a refresh, and brings back which values were the platform's", async () => {
    const db = offlineKind(ownDefinition('postgres'));
    db.values = platformValues({}, { postgreses: { size: '1Gi' } });
    await db.create({});
    db.values = platformValues({}, { postgreses: { size: '2Gi', replicas: 3 } });
    await db.refresh({ paths: ['size', 'replicas'] });
    await db.patch({ spec: { size: '9Gi' } });
    await db.restore(1);
    expect([await db.stored(), await db.states()]).to.eql([{ size: '1Gi' }, { replicas: 'missing', size: 'changed' }]);
    await db.restore(3);
    expect(await db.states()).to.eql({ replicas: 'current', size: 'chosen' });
  });

  it('brings back a value that was only guessed to be a platform default as a guess', async () => {
    const rules = JSON.stringify([{ path: 'image', value: 'new' }]);
    const pool = offlineKind(definition('Pool', { type: 'object' }, { 'apps.cozystack.io/create-defaults': rules }));
    await pool.create({ image: 'old' });
    await pool.editRelease(withMetadata({ annotations: {} }));
    await pool.refresh({ paths: ['image'] });
    await pool.restore(1);
    expect([await pool.stored(), await pool.states()]).to.eql([{ image: 'old' }, { image: 'unrecorded' }]);
  });

  it("shows another writer's spec as a revision without a user, and keeps those before it", async () => {
    await app.create({ a: 1, b: 1 });
    await app.patch({ spec: { a: 2 } });
    await app.editRelease(withValues({ a: 2, b: 2 }));
    await app.restore(1);
    expect(await shown('user', 'paths', 'spec')).to.eql([
      ['ann', ['a', 'b'], { a: 1, b: 1 }],
      ['ann', ['a'], { a: 2, b: 1 }],
      [undefined, ['b'], { a: 2, b: 2 }],
      ['ann', ['a', 'b'], { a: 1, b: 1 }],
    ]);
  });

  it('does not copy a large spec, so another writer ends its history, but not its count', async () => {
    await app.create({ large: noise(100_000), n: 1 });
    for (let n = 2; n <= 10; n++) await app.patch({ spec: { n } });
    expect([(await app.history()).length, (await record()).length < 600]).to.eql([10, true]);
    await app.editRelease(withValues({ n: 0 }));
    expect(await shown('revision', 'spec')).to.eql([[11, { n: 0 }]]);
  });

  it('gives up its oldest revisions to stay within its bytes', async () => {
    await app.create({ key: noise(6000) });
    for (let n = 0; n < 6; n++) await app.patch({ spec: { key: noise(6000) } });
    expect([(await shown('revision')).flat(), (await record()).length <= 16_384]).to.eql([[4, 5, 6, 7], true]);
    await app.patch({ spec: { key: 'a'.repeat(200_000) } });
    await app.patch({ spec: { key: 'b' } });
    expect(await shown('revision', 'user')).to.eql([[9, 'ann']]);
  });

  it("yields to the caller's annotations, and to the record of owners", async () => {
    await app.create({ key: noise(6000) });
    await app.patch({ spec: { key: noise(6000) } });
    const annotate = (bytes) => app.patch({ metadata: { annotations: { a: 'a'.repeat(bytes) } } });
    await annotate(259_000);
    expect(await shown('revision', 'user')).to.eql([[2, 'ann']]);
    const { metadata } = await annotate(261_500);
    expect([await record(), app.warnings, metadata.managedFields.length]).to.eql([undefined, [], 1]);
  });

  it('takes a record that is damaged, in a later format or of another release for a missing one', async () => {
    await app.create({ a: 1 });
    await app.patch({ spec: { a: 2 } });
    const good = await record();
    expect(decodeHistory(good, { release: 'tenant-b/free-a', spec: { a: 2 } }).revisions).to.eql([]);
    for (const text of ['', '1.', '1.AAAA', good.slice(0, -8), good.replace('1.', '2.')]) {
      await app.editRelease(withMetadata({ annotations: { [RECORD]: text } }));
      expect(await shown('revision', 'user', 'spec')).to.eql([[1, undefined, { a: 2 }]]);
    }
  });

  it('opens a record of format 1', () => {
    const present = { release: 'tenant-a/free-a', spec: { a: 2 } };
    expect(
      decodeHistory(
        '1.SKiMy3Viw2Jxon5aUWqqbiKyA9LynaIsvcIi8yyMIl2zfHxdUxx9HP2QnJWoZGVUq4PPdXArQQYnKcUiudfITNfQSNfIMsTQwsrU2MrEHMkDiXl5KH4oATlIBynoEpVidQxjdaKjwYZWKyUrWUUbxtbGxtbqILvAiLouqI2tBQAdQV3J',
        present,
      ).revisions.map(({ user, spec }) => [user, spec]),
    ).to.eql([
      ['ann', { a: 1, b: { c: [1] } }],
      ['ann', { a: 2 }],
    ]);
  });

  it('never shows or restores a spec that was not stored under that number, whoever else writes', async () => {
    const value = fc.constantFrom(1, 2, null, [1], {}, { x: 1 }, { x: { y: 2 } }, 'z'.repeat(3000));
    const spec = fc.dictionary(fc.constantFrom('a', 'b', 'c'), value, { noNullPrototype: true });
    const step = fc.record({ by: fc.constantFrom('put', 'patch', 'direct', 'restore'), spec, back: fc.nat(3) });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 14, size: 'max' }), async (steps) => {
      const one = offlineKind(FREE);
      await one.create({});
      const storedAs = new Map([[1, {}]]);
      for (const { by, spec: sent, back } of steps) {
        const target = (await one.history()).slice(-back - 1)[0];
        if (by === 'restore') await one.restore(target.revision);
        else if (by === 'direct') await one.editRelease(withValues(sent));
        else await (by === 'put' ? one.put(sent) : one.patch({ spec: sent }));
        const [stored, revisions] = [(await one.stored()) ?? {}, await one.history()];
        if (by === 'restore') expect(stored).to.eql(target.spec);
        storedAs.set(revisions.at(-1).revision, stored);
        for (const revision of revisions) expect(revision.spec).to.eql(storedAs.get(revision.revision));
      }
    });
    await fc.assert(property, { seed: 5, numRuns: 60 });
  });
});
