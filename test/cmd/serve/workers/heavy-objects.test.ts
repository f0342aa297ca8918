import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { WebSocket } from 'ws';
import { APPLY_PATCH } from '../../../../controlplane/api-client.js';
import { until } from '../../../../controlplane/system/until.js';
import { GROUP, patching, side, testStage } from '../../../apiserver/admission/stage.js';
import {
  answer,
  causeFields,
  databases,
  filledFrom,
  foreignRelease,
  identity,
  pools,
  workerImage,
} from '../../../registry/apps/fixture.js';
import { JSON_PATCH } from '../../../support/cluster.js';
import { application, appsPath, definition } from '../../../support/objects.js';
import { openWatch } from '../../../support/watch.js';

/** More values than the main thread takes. */
const users = (count = 3000, password = 'é\u2028') =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`user${i}`, { password, replication: false }]));
const accept = (kind: string) => ({ accept: `application/json;as=${kind};g=meta.k8s.io;v=v1` });

describe('heavy objects, which worker threads handle', () => {
  let t: Awaited<ReturnType<typeof databases>>;
  beforeEach(async () => (t = await databases()));

  it('take every verb, and each write shows in the next list', async () => {
    const listed = async () => (await t.api.must('get', t.path)).items;
    const created = answer(await t.post('a', { users: users() }), 201);
    expect(created.spec).to.deep.include({ replicas: 2, users: users() });
    expect(await listed()).to.eql([created]);
    expect(await t.values('a')).to.eql({ users: users() });

    const url = `${t.path}/a`;
    const patched = await t.api.must('patch', url, { spec: { replicas: 3 } });
    expect([patched.spec.replicas, await t.api.must('get', url), ...(await listed())]).to.eql([3, patched, patched]);
    expect(await t.api.must('put', url, patched)).to.eql(patched);
    answer(await t.api.put(url, created), 409);
    const conflict = answer(
      await t.api.patch(`${url}?fieldManager=m`, t.object('a', { replicas: 4 }), APPLY_PATCH),
      409,
    );
    expect(causeFields(conflict)).to.eql(['.spec.replicas']);
    expect(causeFields(answer(await t.api.patch(url, { spec: { replicas: 0 } }), 422))).to.eql(['spec.replicas']);
    expect((await t.api.patch(url, { spec: { replica: 1 } })).warnings.join()).to.include('replicas');

    answer(await t.api.delete(`${url}?dryRun=All`), 200);
    expect(await listed()).to.have.length(1);
    expect(answer(await t.api.delete(url), 200).details.uid).to.equal(created.metadata.uid);
    expect(await listed()).to.eql([]);
  });

  it('can grow out of a light one, shrink again, and be deleted with light ones', async () => {
    for (const name of 'abc') await t.create(name);
    for (const name of 'ab') await t.api.must('patch', `${t.path}/${name}`, { spec: { users: users() } });
    await t.api.must('patch', `${t.path}/a`, [{ op: 'remove', path: '/spec/users' }], JSON_PATCH);
    const { items } = await t.api.must('delete', t.path);
    expect(items.map(({ spec }) => Object.keys(spec.users).length)).to.eql([0, 3000, 0]);
    expect(await t.releaseCount()).to.equal(0);
  });

  it('are served in every form', async () => {
    await t.create('a');
    const created = await t.create('b', { users: users(20_000) });
    const list = await t.api.must('get', t.path);
    expect(list.items[1]).to.eql(created);

    const yaml = { accept: 'application/yaml' };
    expect(load((await t.api.get(t.path, yaml)).text)).to.eql(list);
    expect(load((await t.api.get(`${t.path}/b`, yaml)).text)).to.eql(created);
    expect(await t.api.must('get', `${t.path}?pretty=true`)).to.eql(list);
    for (const round of ['compressed', 'cached']) {
      const response = await t.api.open('GET', t.path, undefined, { 'accept-encoding': 'gzip' });
      expect(JSON.parse(String(gunzipSync(await buffer(response)))), round).to.eql(list);
    }
    const { metadata } = created;
    expect((await t.api.must('get', `${t.path}/b`, accept('PartialObjectMetadata'))).metadata).to.eql(metadata);
    const table = await t.api.must('get', `${t.path}/b`, accept('Table'));
    expect([table.metadata.resourceVersion, table.rows[0].cells[0]]).to.eql([metadata.resourceVersion, 'b']);
  });

  it('reach watchers whole and in order with light ones, over HTTP and WebSocket', async () => {
    const url = `${t.path}?watch=1&labelSelector=color`;
    const socket = new WebSocket(`wss://127.0.0.1:${t.api.port}${url}`, { ...t.api.tls, headers: t.api.headers });
    const messages: any[] = [];
    socket.on('message', (data) => messages.push(JSON.parse(String(data))));
    const [watch] = await Promise.all([openWatch<any>(t.api, url), once(socket, 'open')]);

    const labels = { color: 'red' };
    // From Node 24 on, the readline behind `openWatch` would end a line at the U+2028 of the usual password.
    const heavy = await t.create('heavy', { users: users(3000, 'é') }, { labels });
    const light = await t.create('light', {}, { labels });
    const { resourceVersion } = (await t.api.must('patch', `${t.path}/heavy`, { metadata: { labels: null } })).metadata;
    await until('the events', () => watch.events.length === 3 && messages.length === 3);
    watch.stop();
    socket.close();
    expect(watch.events)
      .to.eql(messages)
      .and.eql([
        { type: 'ADDED', object: heavy },
        { type: 'ADDED', object: light },
        { type: 'DELETED', object: { ...heavy, metadata: { ...heavy.metadata, resourceVersion } } },
      ]);
  });

  it('pass the same policies and webhooks as a CRD, which count in the metrics', async () => {
    const stage = await testStage();
    const { namespace } = t;
    const trail = patching({ op: 'add', path: '/spec/trail', value: 'seen' });
    const { name } = await stage.webhook(namespace, 'mutating', () => ({ ...trail, warnings: ['noted'] }));
    await stage.policy(namespace, { validations: [{ expression: 'object.spec.replicas < 5' }] });
    await stage.settle();
    const metadata = { labels: Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`k${i}`, 'v'])) };
    try {
      for (const [replicas, code] of [
        [7, 422],
        [3, 201],
      ]) {
        const reply = await stage.compare(namespace, ({ path, object }) =>
          t.api.post(path, object('a', { replicas }, metadata)),
        );
        expect(reply.code).to.equal(code);
      }
      expect(await stage.metrics()).to.match(new RegExp(`webhook_request_total\\{.*name="${name}".*\\} 2`));
    } finally {
      await stage.clear();
    }
  });

  it('include a light one on which an expression takes long, and the policy still decides', async () => {
    const stage = await testStage();
    const { path, object } = side(GROUP, t.namespace);
    const expression = 'object.spec.list.all(a, object.spec.list.all(b, a + b >= 0)) && object.spec.replicas < 5';
    await stage.policy(t.namespace, { failurePolicy: 'Ignore', validations: [{ expression }] });
    await stage.settle();
    const list = Array.from({ length: 400 }, (_, index) => index);
    try {
      answer(await t.api.post(path, object('a', { list, replicas: 7 })), 422);
      answer(await t.api.post(path, object('a', { list, replicas: 3 })), 201);
    } finally {
      await stage.clear();
    }
  });

  it('need the same rights, and are kept by the same guards', async () => {
    const rule = { apiGroups: ['apps.cozystack.io'], resources: ['postgreses'], verbs: ['patch'] };
    await t.cluster.grant(`patcher-${t.namespace}`, [rule], t.namespace);
    const manifest = t.object(
      'a',
      { users: users() },
      { annotations: { 'apps.cozystack.io/externally-managed': 'ci' } },
    );
    const apply = (api) => api.patch(`${t.path}/a?fieldManager=m`, manifest, APPLY_PATCH);
    expect(answer(await apply(t.cluster.as(`patcher-${t.namespace}`)), 403).message).to.include('cannot create');

    answer(await apply(t.api), 201);
    expect(answer(await t.api.delete(`${t.path}/a`), 403).message).to.include('managed by "ci"');
    expect((await t.api.delete(t.path)).warnings.join()).to.include('not deleted');
    expect(await t.releaseCount()).to.equal(1);
  });

  it('get their platform defaults, or are not stored', async () => {
    const pool = await pools();
    try {
      await t.cluster.setPlatformValues('_cluster: [');
      answer(await pool.post('a', { extra: users() }), 500);
      expect(await pool.releaseCount()).to.equal(0);
      await t.cluster.setPlatformValues(workerImage('factory.example.com'));
      await pool.create('a', { extra: users() });
      expect(await pool.values('a')).to.deep.include(filledFrom('factory.example.com'));
    } finally {
      await t.cluster.setPlatformValues(undefined);
    }
  });

  it('may be TenantSecrets and TenantModules', async () => {
    const core = `/apis/core.cozystack.io/v1alpha1/namespaces/${t.namespace}`;
    const data = { key: 'QUJD'.repeat(100_000) };
    const created = await t.api.must('post', `${core}/tenantsecrets`, { metadata: { name: 'a' }, data });
    expect([created.data, await t.api.must('get', `${core}/tenantsecrets/a`)]).to.eql([data, created]);

    const labels = { 'internal.cozystack.io/tenantmodule': 'true' };
    await t.api.must('post', t.releases, foreignRelease('module', users(), { labels }));
    expect((await t.api.must('get', `${core}/tenantmodules/module`)).kind).to.equal('TenantModule');
  });

  it('explain a clash of names, as light ones do', async () => {
    await t.api.must('post', t.releases, foreignRelease('postgres-a', users()));
    expect(answer(await t.post('a'), 409).message).to.include('belongs to something else');
  });

  it('may have thousands of labels, which selectors see, but gain no more past the limit', async () => {
    const labels = (count: number, prefix = '') =>
      Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}k${i}`, 'v']));
    expect(answer(await t.post('a', {}, { labels: labels(5001) }), 413).message).to.include('5000 labels');
    const stored = { ...labels(6000, 'apps.cozystack.io-'), ...identity('Postgres', 'a') };
    await t.api.must('post', t.releases, foreignRelease('postgres-a', {}, { labels: stored }));
    answer(await t.api.patch(`${t.path}/a`, { metadata: { labels: { k0: 'changed' } } }), 200);
    answer(await t.api.patch(`${t.path}/a`, { metadata: { labels: { more: 'v' } } }), 413);
    const count = async (selector: string) =>
      (await t.api.must('get', `${t.path}?labelSelector=${selector}`)).items.length;
    expect([await count('k0=changed'), await count('k0=v')]).to.eql([1, 0]);
  });

  it('leave a seat to others while the ServiceAccounts of one namespace write', async () => {
    const stage = await testStage();
    const finish: (() => void)[] = [];
    await stage.webhook(t.namespace, 'validating', () => new Promise<void>((done) => finish.push(done)));
    await stage.settle();
    const { path, object } = side(GROUP, t.namespace);
    const account = (name: string) =>
      stage.server.as(`system:serviceaccount:${t.namespace}:${name}`, ['system:masters']);
    try {
      const held = [...'ab'].map((name) => account(name).post(path, object(name, { users: users() })));
      await until('one to wait', async () =>
        (await stage.metrics()).includes('queued_requests{budget="heavy_writes"} 1'),
      );
      answer(await t.post('other', { users: users() }), 201);
      for (let turn = 0; turn < 2; turn++) (await until('the webhook', () => finish.shift()))();
      for (const reply of await Promise.all(held)) answer(reply, 201);
    } finally {
      await stage.clear();
    }
  });

  it('are refused early if their defaults would make them too large', async () => {
    const properties = Object.fromEntries(
      [...'abcdefgh'].map((key) => [key, { type: 'string', default: 'some text' }]),
    );
    const groups = { type: 'object', additionalProperties: { type: 'object', properties } };
    const kind = definition('Swarm', { type: 'object', properties: { groups } });
    await t.cluster.define(kind);
    const spec = { groups: Object.fromEntries(Array.from({ length: 100_000 }, (_, i) => [`g${i}`, {}])) };
    const reply = await t.api.post(appsPath(t.namespace, 'swarms'), application('Swarm', 'a', spec));
    await t.cluster.undefine(kind);
    expect(answer(reply, 413).message).to.include('with its defaults');
  });

  it('harm only themselves if they nest too deep to be read', async () => {
    const watch = await openWatch<any>(t.api, `${t.path}?watch=1`);
    const release = JSON.stringify(foreignRelease('postgres-deep', 'VALUES', { labels: identity('Postgres', 'deep') }));
    const made = await t.api.open(
      'POST',
      t.releases,
      release.replace('"VALUES"', `{"a":${'['.repeat(9900)}${']'.repeat(9900)}}`),
    );
    expect(made.resume().statusCode).to.equal(201);
    await t.create('shallow');
    await until('both events', () => watch.events.length === 2);
    watch.stop();

    const unreadable = ({ metadata }) => metadata.annotations?.['apps.cozystack.io/unreadable'];
    expect((await t.api.must('get', t.path)).items.map(unreadable)).to.eql(['true', undefined]);
    expect(answer(await t.api.get(`${t.path}/deep`), 500).message).to.include('cannot be read');
    expect(answer(await t.api.delete(t.path), 200).items.map(unreadable)).to.eql(['true', undefined]);
    expect(await t.releaseCount()).to.equal(0);
  });
});
