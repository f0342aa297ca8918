import { expect } from 'chai';
import { parseJson } from '../../../../apis/codec/json-codec.js';
import { stringify } from '../../../../apis/meta/json.js';
import { StorageError, type Storage } from '../../../../registry/generic/storage/storage.js';

const { signal } = new AbortController();
const REAL = { signal, dryRun: false };
const DRY = { signal, dryRun: true };
const HOLD = { finalizers: ['example.com/hold'] };

async function reasonOf(call: Promise<unknown>) {
  const error = await call.then(
    () => expect.fail('the call succeeded'),
    (thrown) => thrown,
  );
  expect(error).to.be.instanceOf(StorageError);
  return error.reason;
}

/** What the store counts on, of every storage. `setUp` gives a storage of HelmReleases and an empty namespace. */
export function storageContract(setUp: () => Promise<{ storage: Storage<any>; namespace: string }>) {
  let storage: Storage<any>;
  let namespace: string;
  beforeEach(async () => void ({ storage, namespace } = await setUp()));

  const release = (metadata = {}, values: unknown = { replicas: 1 }) => ({
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
    kind: 'HelmRelease',
    metadata: { namespace, name: 'one', ...metadata },
    spec: { interval: '1m0s', chartRef: { kind: 'ExternalArtifact', name: 'chart' }, values },
  });
  const get = () => storage.get(namespace, 'one', signal);
  const scaled = (object, replicas) => ({ ...object, spec: { ...object.spec, values: { replicas } } });
  const remove = (object, dryRun = false) => storage.delete(object, { dryRun }, { signal });

  it('gives a new object its identity, and reads it back', async () => {
    expect(await get()).to.equal(undefined);
    const created = await storage.create(release(), REAL);
    expect(created.metadata).to.include.keys('uid', 'resourceVersion', 'creationTimestamp');
    expect(created.metadata.generation).to.equal(1);
    expect(await get()).to.deep.equal(created);
    expect(await storage.get('default', 'one', signal)).to.equal(undefined);
  });

  it('keeps 64-bit integers exactly', async () => {
    await storage.create(release({}, parseJson('{"big":9007199254740993}')), REAL);
    expect(stringify((await get()).spec.values)).to.equal('{"big":9007199254740993}');
  });

  it('is not changed through an object that it took or gave', async () => {
    const sent = release();
    const created = await storage.create(sent, REAL);
    for (const object of [sent, created, await get()]) object.spec.values.replicas = 9;
    expect((await get()).spec.values).to.deep.equal({ replicas: 1 });
  });

  it('refuses a name that is taken', async () => {
    await storage.create(release(), REAL);
    expect(await reasonOf(storage.create(release(), REAL))).to.equal('AlreadyExists');
    expect(await reasonOf(storage.create(release(), DRY))).to.equal('AlreadyExists');
  });

  it('moves the version on every change, and the generation only with the spec', async () => {
    const created = await storage.create(release(), REAL);
    const labelled = await storage.update({ ...created, metadata: { ...created.metadata, labels: { a: 'b' } } }, REAL);
    const updated = await storage.update(scaled(labelled, 2), REAL);
    const all = [created, labelled, updated].map(({ metadata }) => metadata);
    expect(all.map(({ generation }) => generation)).to.deep.equal([1, 1, 2]);
    expect(Number(all[1].resourceVersion)).to.be.within(+all[0].resourceVersion + 1, +all[2].resourceVersion - 1);
    expect(updated.metadata.uid).to.equal(created.metadata.uid);
    expect((await storage.update(updated, REAL)).metadata.resourceVersion).to.equal(all[2].resourceVersion);
  });

  it('refuses to update or delete from an old version', async () => {
    const old = await storage.create(release(), REAL);
    const current = await storage.update(scaled(old, 2), REAL);
    expect(await reasonOf(storage.update(scaled(old, 3), REAL))).to.equal('Conflict');
    expect(await reasonOf(remove(old))).to.equal('Conflict');
    expect(await get()).to.deep.equal(current);
  });

  it('does not take a new object for the deleted one of the same name', async () => {
    const first = await storage.create(release(), REAL);
    expect(await remove(first)).to.equal(undefined);
    expect(await get()).to.equal(undefined);
    expect(await reasonOf(remove(first))).to.equal('NotFound');
    expect(await reasonOf(storage.update(first, REAL))).to.be.oneOf(['NotFound', 'Conflict']);
    const second = await storage.create(release(), REAL);
    expect(await reasonOf(remove(first))).to.equal('Conflict');
    expect(await get()).to.deep.equal(second);
  });

  it('holds a deleted object until its last finalizer goes', async () => {
    const held = await remove(await storage.create(release(HOLD), REAL));
    expect(held.metadata.deletionTimestamp).to.be.a('string');
    expect(await get()).to.deep.equal(held);
    expect(await remove(held)).to.deep.equal(held);
    await storage.update({ ...held, metadata: { ...held.metadata, finalizers: [] } }, REAL);
    expect(await get()).to.equal(undefined);
  });

  it('answers a dry run, and stores nothing', async () => {
    expect((await storage.create(release(), DRY)).metadata.generation).to.equal(1);
    expect(await get()).to.equal(undefined);
    const created = await storage.create(release(HOLD), REAL);
    const updated = await storage.update(scaled(created, 2), DRY);
    expect(updated.spec.values).to.deep.equal({ replicas: 2 });
    expect(updated.metadata).to.include({ generation: 2, resourceVersion: created.metadata.resourceVersion });
    expect((await remove(created, true)).metadata.deletionTimestamp).to.be.a('string');
    expect(await get()).to.deep.equal(created);
  });

  it('lets a peek see its own writes at once', async () => {
    const peek = () => storage.peek(namespace, 'one');
    expect(peek()).to.deep.equal({ object: undefined });
    const updated = await storage.update(scaled(await storage.create(release(), REAL), 2), REAL);
    expect(peek()?.object.metadata.resourceVersion).to.equal(updated.metadata.resourceVersion);
    await remove(updated);
    expect(peek()).to.deep.equal({ object: undefined });
  });
}
