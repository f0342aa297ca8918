import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH, STRATEGIC_PATCH } from '../../../support/cluster.js';
import { until } from '../../../support/until.js';
import { answer, databases, proxiedServer } from '../../apps/fixture.js';

describe('writes through the store', () => {
  let t, proxy, direct, item, stored;
  beforeEach(async () => {
    t = await databases();
    ({ proxy, direct } = await proxiedServer());
    item = `${t.path}/a`;
    stored = `${t.releases}/postgres-a`;
  });
  afterEach(() => proxy.clear());

  /** The methods of the calls about this namespace's releases that a request causes. */
  async function hostCalls(request) {
    const before = proxy.seen({ path: t.releases }).length;
    const reply = await request();
    return [
      reply.code,
      ...proxy
        .seen({ path: t.releases })
        .slice(before)
        .map(({ method }) => method),
    ];
  }

  it('costs one call to the host, and sends no write that changes nothing', async () => {
    const patch = () => direct.patch(item, { spec: { replicas: 3 } });
    expect(await hostCalls(() => direct.post(t.path, t.object('a')))).to.deep.equal([201, 'POST']);
    expect(await hostCalls(patch)).to.deep.equal([200, 'PUT']);
    expect(await hostCalls(patch)).to.deep.equal([200, 'GET']);
    expect(await hostCalls(() => direct.delete(item))).to.deep.equal([200, 'DELETE']);
  });

  describe('while memory is behind', () => {
    let latest;
    beforeEach(async () => {
      await direct.must('post', t.path, t.object('a', { replicas: 3 }));
      await direct.must('get', t.path);
      proxy.stall({ path: '/helmreleases', watch: true });
      latest = await t.api.must('patch', item, { spec: { replicas: 4, external: true } });
    });

    it('does not take a write for one that changes nothing', async () => {
      answer(await direct.patch(item, { spec: { replicas: 3 } }), 200);
      expect(await t.values('a')).to.deep.equal({ replicas: 3, external: true });
    });

    it('does not refuse on what it remembers', async () => {
      answer(await direct.put(item, { ...latest, spec: { replicas: 5 } }), 200);
    });

    it('does not fail a test operation on what it remembers', async () => {
      answer(await direct.patch(item, [{ op: 'test', path: '/spec/replicas', value: 4 }], JSON_PATCH), 200);
    });

    it('finds an object that it has not heard of, by patch, apply and delete', async () => {
      for (const name of 'bcd') await t.create(name);
      answer(await direct.patch(`${t.path}/b`, { spec: { replicas: 9 } }), 200);
      answer(await direct.patch(`${t.path}/c?fieldManager=x`, t.object('c', { note: 1 }), APPLY_PATCH), 200);
      answer(await direct.delete(`${t.path}/d`), 200);
    });

    it('does not delete a release that has stopped being an application', async () => {
      await t.api.must('patch', stored, { metadata: { labels: null } });
      answer(await direct.delete(item), 404);
      expect(await t.releaseCount()).to.equal(1);
    });
  });

  it('lands every one of many patches, across two replicas', async () => {
    await t.create('a', { log: [] });
    const append = (value) =>
      (value % 2 ? direct : t.api).patch(item, [{ op: 'add', path: '/spec/log/-', value }], JSON_PATCH);
    const numbers = Array.from({ length: 30 }, (_, i) => i);
    for (const reply of await Promise.all(numbers.map(append))) answer(reply, 200);
    expect((await t.values('a')).log).to.have.members(numbers);
  });

  it('neither repeats a write whose reply was lost, nor invites the client to', async () => {
    await direct.must('post', t.path, t.object('a', { log: [] }));
    proxy.inject({ method: 'PUT', path: stored }, 'lose-reply', 1);
    const reply = await direct.patch(item, [{ op: 'add', path: '/spec/log/-', value: 1 }], JSON_PATCH);
    expect(answer(reply, 503).message)
      .to.include('may or may not have been stored')
      .and.not.match(/helmrelease/i);
    expect(reply.headers).not.to.have.property('retry-after');
    expect((await t.values('a')).log).to.deep.equal([1]);
  });

  const denial =
    'helmreleases.helm.toolkit.fluxcd.io is forbidden: User "x" cannot get resource "helmreleases" in API group "g"';
  const faults = {
    'denies our account': [{ code: 403, message: denial }, 'own service account'],
    'has no such type': [{ code: 404, body: '404 page not found' }, 'not installed'],
    'is overloaded': [{ code: 429 }, '429'],
  };
  for (const [title, [fault, why]] of Object.entries(faults)) {
    it(`answers 503 to every verb when the host ${title}`, async () => {
      await t.create('a');
      proxy.inject({ path: t.releases, watch: false }, fault);
      const requests = [
        direct.get(item),
        direct.post(t.path, t.object('b')),
        direct.patch(item, { spec: { replicas: 9 } }),
        direct.delete(item),
        direct.delete(t.path),
      ];
      for (const reply of await Promise.all(requests)) {
        expect(answer(reply, 503).message)
          .to.include(why)
          .and.not.match(/helmrelease|postgres-a/i);
        expect(reply.headers['retry-after']).to.equal('1');
      }
      const { server } = await proxiedServer();
      const isOurs = (line) =>
        line.includes(`"namespace":"${t.namespace}"`) && /"cause":"[^\n]*helmreleases/.test(line);
      await until('the failed call in the log', () => server.log().split('\n').some(isOurs));
    });
  }

  it("puts the host's own refusal in the terms of the application", async () => {
    await t.create('a');
    const message = 'helmreleases.helm.toolkit.fluxcd.io "postgres-a" is forbidden: a policy denies spec.values.size';
    proxy.inject({ method: 'DELETE', path: stored }, { code: 422, message });
    const status = answer(await direct.delete(item), 422);
    expect(status.message).to.equal('postgreses.apps.cozystack.io "a" is forbidden: a policy denies spec.size');
    expect(status.details).to.deep.equal({ name: 'a', group: 'apps.cozystack.io', kind: 'postgreses' });
  });

  it('says when a name is taken by an object that is being deleted', async () => {
    await t.create('a', {}, { finalizers: ['a.io/hold'] });
    await t.api.must('delete', item);
    expect(answer(await t.post('a'), 409)).to.include({
      reason: 'AlreadyExists',
      message: 'object is being deleted: postgreses.apps.cozystack.io "a" already exists',
    });
  });

  it('cuts a long generateName to fit, keeps it, and tries another name after a clash', async () => {
    const generateName = `${'x'.repeat(60)}-`;
    proxy.inject({ method: 'POST', path: t.releases }, { code: 409, reason: 'AlreadyExists' }, 2);
    const { metadata } = answer(await direct.post(t.path, { metadata: { generateName } }), 201);
    expect(metadata.name).to.match(/^x{39}[a-z0-9]{5}$/);
    expect(metadata.generateName).to.equal(generateName);
  });

  it('keeps what a PUT without a version leaves out, and removes what it empties', async () => {
    await t.create('a', {}, { labels: { a: 'b' }, annotations: { c: 'd' } });
    const { metadata } = answer(await t.api.put(item, t.object('a', {}, { annotations: {} })), 200);
    expect([metadata.labels, metadata.annotations]).to.deep.equal([{ a: 'b' }, undefined]);
    const { resourceVersion } = metadata;
    expect(answer(await t.api.put(item, t.object('a', {}, { resourceVersion })), 200).metadata).not.to.have.property(
      'labels',
    );
  });

  it('merges finalizers in a strategic patch', async () => {
    await t.create('a', {}, { finalizers: ['a.io/one'] });
    const { metadata } = answer(
      await t.api.patch(item, { metadata: { finalizers: ['a.io/two'] } }, STRATEGIC_PATCH),
      200,
    );
    expect(metadata.finalizers).to.have.members(['a.io/one', 'a.io/two']);
  });

  it("answers a delete with the object while Flux's hidden finalizer holds it, and warns of a suspended release", async () => {
    await t.create('a');
    await t.api.must('patch', stored, { metadata: { finalizers: ['finalizers.fluxcd.io'] }, spec: { suspend: true } });
    const reply = await t.api.delete(item);
    expect(answer(reply, 200).metadata).to.have.property('deletionTimestamp');
    expect(reply.body.metadata).not.to.have.property('finalizers');
    expect(reply.warnings.join()).to.include('suspended');
  });

  describe('owners', () => {
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'u1' };
    const own = (...ownerReferences) => ({ metadata: { ownerReferences } });

    it('drops a new or redirected one with a Warning, unless the flag allows it, and lets one be removed', async () => {
      await t.create('a', {}, { ownerReferences: [owner] });
      const reply = await direct.patch(item, own({ ...owner, name: 'gone' }, { ...owner, uid: 'u2' }));
      expect(answer(reply, 200).metadata.ownerReferences).to.deep.equal([owner]);
      expect(reply.warnings.join()).to.include('--allow-owner-references');
      answer(await direct.patch(item, own()), 200);
      expect((await t.release('a')).metadata).not.to.have.property('ownerReferences');
    });

    it('needs the delete verb to add one', async () => {
      await t.create('a');
      await t.cluster.grant(
        'editor',
        [{ apiGroups: ['apps.cozystack.io'], resources: ['*'], verbs: ['create', 'patch'] }],
        t.namespace,
      );
      const editor = t.cluster.as('editor');
      await until('the grant', async () => (await editor.patch(item, { spec: { replicas: 3 } })).code === 200);
      expect(answer(await editor.patch(item, own(owner)), 403).message).to.include('could be deleted');
      answer(await editor.post(t.path, t.object('b', {}, { ownerReferences: [owner] })), 403);
    });

    it('refuses the release as the owner of its own application', async () => {
      const { uid } = (await t.create('a')).metadata;
      answer(
        await t.api.patch(
          item,
          own({ apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', name: 'postgres-a', uid }),
        ),
        422,
      );
    });
  });
});
