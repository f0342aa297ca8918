import { expect } from 'chai';
import { rules, testStage } from '../../apiserver/admission/stage.js';
import { APPLY_PATCH, JSON_PATCH } from '../../support/cluster.js';
import { definition } from '../../support/objects.js';
import { answer, databases, filledFrom, foreignRelease, identity, kindIn, pools, workerImage } from './fixture.js';

describe('nulls in a spec', () => {
  let t, item;
  beforeEach(async () => {
    t = await databases();
    item = `${t.path}/a`;
  });

  const apply = (spec) => t.api.patch(`${item}?fieldManager=ci&force=true`, t.object('a', spec), APPLY_PATCH);
  const blank = { replicas: null, users: { ann: { replication: null } }, databases: [{ name: 'x', encoding: null }] };
  const updates = {
    'a PUT': (spec) => t.api.put(item, t.object('a', spec)),
    'a JSON patch': (spec) => t.api.patch(item, [{ op: 'replace', path: '/spec', value: spec }], JSON_PATCH),
    'an apply': apply,
  };
  const writes = { 'a POST': (spec) => t.post('a', spec), 'an apply that creates': apply, ...updates };

  for (const [verb, write] of Object.entries(writes)) {
    it(`are dropped with a Warning where they would hide a default, in ${verb}`, async () => {
      if (verb in updates) await t.create('a', { replicas: 5 });
      const { body, warnings } = await write({ ...blank, extra: null });
      expect(body.spec).to.include({ replicas: 2, extra: null });
      expect(warnings.join()).to.include('spec: databases[0].encoding, replicas, users.ann.replication left empty');
      expect(await t.values('a')).to.deep.equal({
        users: { ann: { replication: false } },
        databases: [{ name: 'x' }],
        extra: null,
      });
    });
  }

  it('do not get round an immutable field', async () => {
    await t.create('a', { storageClass: 'fast' });
    for (const write of Object.values(updates)) answer(await write({ storageClass: null }), 422);
  });

  it('do not get round a policy that ignores failures, or trip one that does not', async () => {
    const stage = await testStage();
    const matchConstraints = { resourceRules: rules(['CREATE'], { resources: ['postgreses'] }) };
    const expression = 'object.spec.databases.map(d, d.?extensions.orValue([]).size()).sum() <= 1';
    for (const failurePolicy of ['Ignore', 'Fail']) {
      const { namespace, post } = await databases();
      await stage.policy(namespace, { matchConstraints, failurePolicy, validations: [{ expression }] });
      await stage.settle();
      const withNulls = (extensions) => ({
        databases: [
          { name: 'a', extensions },
          { name: 'b', extensions: null },
        ],
      });
      answer(await post('a', withNulls(['x', 'y'])), 422);
      expect(answer(await post('a', withNulls(['x'])), 201).spec.databases[1].extensions).to.equal(null);
    }
    await stage.clear();
  });

  it('do not hide a map entry from a policy', async () => {
    const stage = await testStage();
    const matchConstraints = { resourceRules: rules(['CREATE'], { resources: ['postgreses'] }) };
    const validations = [{ expression: "!('admin' in object.spec.users)" }];
    await stage.policy(t.namespace, { matchConstraints, validations });
    await stage.settle();
    answer(await t.post('a', { users: { admin: null } }), 422);
    answer(await t.post('a', { users: { ann: null } }), 201);
    await stage.clear();
  });

  it("do not delete a key of an object's default, by any verb", async () => {
    const parameters = { type: 'object', additionalProperties: { type: 'string' }, default: { limit: '100' } };
    const tuned = definition('Tuned', { type: 'object', properties: { parameters } });
    await t.cluster.define(tuned);
    t = await kindIn('Tuned', 'tuneds', 'tuned-');
    item = `${t.path}/a`;
    for (const [verb, write] of Object.entries(writes)) {
      if (verb in updates) await t.create('a', { parameters: { limit: '5' } });
      const { body, warnings } = await write({ parameters: { limit: null, memory: '8MB' } });
      const spec = { parameters: { limit: '100', memory: '8MB' } };
      expect(warnings.join(), verb).to.include('spec: parameters.limit left empty');
      expect([body.spec, await t.values('a')], verb).to.eql([spec, spec]);
      await t.api.must('delete', item);
    }
    await t.cluster.undefine(tuned);
  });

  it('get their Warning in an apply that leaves the object as it is', async () => {
    await t.create('a', { users: { ann: {} } });
    expect((await apply({ users: null })).warnings.join()).to.include('users left empty');
    expect(await t.values('a')).to.have.nested.property('users.ann');
  });

  it('get no Warning where the platform fills the field, unless they take a value of the caller away', async () => {
    const pool = await pools();
    await pool.cluster.setPlatformValues(workerImage('a.example'));
    const reply = await pool.post('a', { maxReplicas: null, talos: { imageFactoryURL: null } });
    await pool.cluster.setPlatformValues(undefined);
    expect(reply.warnings.join()).to.include('spec: maxReplicas left empty');
    expect(await pool.values('a')).to.deep.equal(filledFrom('a.example'));
    const blankParent = async () => (await pool.api.put(`${pool.path}/a`, pool.object('a', { talos: null }))).warnings;
    expect(await blankParent()).to.be.empty;
    await pool.api.must('patch', `${pool.path}/a`, { spec: { talos: { version: 'v1.12.0' } } });
    expect((await blankParent()).join()).to.include('spec: talos left empty');
  });

  describe('that are stored already', () => {
    const stored = { ...blank, resources: null };
    beforeEach(() =>
      t.api.must('post', t.releases, foreignRelease('postgres-a', stored, { labels: identity('Postgres', 'a') })),
    );

    it('read as null, and outlast the writes that do not change them', async () => {
      const read = await t.api.must('get', item);
      expect(read.spec).to.deep.include(stored);
      const replies = [
        await t.api.put(item, read),
        await t.api.patch(item, { metadata: { labels: { a: 'b' } } }),
        await apply(stored),
      ];
      for (const reply of replies) expect([answer(reply, 200).metadata.generation, reply.warnings]).to.eql([1, []]);
      answer(await t.api.patch(item, { spec: { external: true } }), 200);
      expect(await t.values('a')).to.deep.equal({ ...stored, external: true });
    });

    it('give way to the default when it is applied, or when the field is removed', async () => {
      await t.cluster.mustKubectl(['apply', '-n', t.namespace, '-f', '-'], t.object('a', { replicas: 2 }));
      expect(answer(await t.api.patch(item, { spec: { resources: null } }), 200).spec.resources).to.deep.equal({});
      expect(await t.values('a')).to.deep.equal({ ...blank, replicas: 2 });
    });
  });
});
