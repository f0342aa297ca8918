import { expect } from 'chai';
import type { Replica } from '../../../controlplane/replica.js';
import { RECORD_FORMAT } from '../../../registry/backing/records.js';
import { readOwners } from '../../../registry/generic/fieldmanager/record.js';
import { APPLY_PATCH, JSON_PATCH, testCluster, type ApiClient, type TestCluster } from '../../support/cluster.js';
import { releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import {
  base64,
  binding,
  bindingsPath,
  CORE,
  corePath,
  eventsOf,
  GROUP_MARKER,
  groupsPath,
  MODULE_MARKER,
  namesOf,
  policiesPath,
  policy,
  release,
  SDN,
  SECRET_MARKER,
  secretsPath,
  TENANT_NAMESPACES,
} from './paths.js';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const READ = ['get', 'list', 'watch'];
const WRITE = [...READ, 'create', 'update', 'patch', 'delete'];

/** What Cozystack's tenant chart grants in a tenant's namespace, to that tenant and to each of its ancestors. */
const ROLES: Record<string, Record<string, string[]>> = {
  view: { options: READ, securitygroups: READ },
  use: { options: READ, securitygroups: READ, tenantmodules: READ, tenantsecrets: READ },
  admin: { options: READ, securitygroups: WRITE, tenantmodules: READ, tenantsecrets: READ },
  'super-admin': { options: READ, securitygroups: WRITE, tenantmodules: READ, tenantsecrets: READ },
  account: { options: READ, securitygroups: WRITE, tenantmodules: READ, tenantsecrets: READ },
};

const [TOP, LEFT, RIGHT] = ['tenant-top', 'tenant-top-left', 'tenant-top-right'];
const LINES = { [TOP]: [TOP], [LEFT]: [TOP, LEFT], [RIGHT]: [TOP, RIGHT] };

const MARKED = {
  tenantsecrets: { marker: SECRET_MARKER, home: secretsPath, object: (metadata: object) => ({ metadata }) },
  tenantmodules: { marker: MODULE_MARKER, home: releasesPath, object: (metadata: object) => release(metadata) },
  securitygroups: { marker: GROUP_MARKER, home: policiesPath, object: (metadata: object) => policy(metadata) },
};

const groupOf = (plural: string) => `${plural === 'securitygroups' ? 'sdn' : 'core'}.cozystack.io`;
const pathOf = (tenant: string, plural: string) =>
  plural === 'securitygroups' ? groupsPath(tenant) : corePath(tenant, plural);

describe('the tenant boundary', () => {
  let cluster: TestCluster;
  let server: Replica;

  const as = (tenant: string, role: string) =>
    role === 'account'
      ? server.as(`system:serviceaccount:${tenant}:${tenant}`, ['tenants'])
      : server.as(`${role}@${tenant}`, ['tenants', `${tenant}-${role}`]);

  /** The code of a watch, and the names of the objects that it starts with. */
  async function watched(api: ApiClient, url: string) {
    const streaming = 'watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true';
    const watch = await openWatch<any>(api, `${url}${url.includes('?') ? '&' : '?'}${streaming}`);
    if (watch.code === 200) await until('the bookmark', () => eventsOf(watch).includes('BOOKMARK'));
    watch.stop();
    return { code: watch.code, names: watch.events.flatMap(({ object }) => object?.metadata?.name ?? []) };
  }

  before(async () => {
    cluster = await testCluster();
    server = await cluster.server();
    const post = (url: string, object: object) => cluster.admin.must('post', url, object);
    const everyone = { tenantnamespaces: READ };
    for (const [role, grants] of Object.entries({ ...ROLES, everyone })) {
      const rules = Object.entries(grants).map(([one, verbs]) => ({
        apiGroups: [groupOf(one)],
        resources: [one],
        verbs,
      }));
      await post(`${RBAC}/clusterroles`, { metadata: { name: `boundary-${role}` }, rules });
    }
    await post(
      `${RBAC}/clusterrolebindings`,
      binding('tenants', [{ kind: 'Group', name: 'tenants' }], 'boundary-everyone'),
    );
    for (const [tenant, line] of Object.entries(LINES)) {
      await post('/api/v1/namespaces', { metadata: { name: tenant } });
      for (const role of Object.keys(ROLES)) {
        const subjects = line.map((name) =>
          role === 'account'
            ? { kind: 'ServiceAccount', name, namespace: name }
            : { kind: 'Group', name: `${name}-${role}` },
        );
        await post(bindingsPath(tenant), binding(role, subjects, `boundary-${role}`));
      }
      for (const { marker, home, object } of Object.values(MARKED)) {
        await post(home(tenant), object({ name: 'unmarked' }));
        await post(home(tenant), object({ name: 'hidden', labels: { [marker]: 'false' } }));
        for (const name of ['other', 'shown']) await post(home(tenant), object({ name, labels: { [marker]: 'true' } }));
      }
    }
    await cluster.grant('last', []);
    for (const plural of Object.keys(MARKED)) {
      await until(plural, async () => namesOf(await server.admin.must('get', pathOf(RIGHT, plural))).length === 2);
    }
  });

  for (const [role, grants] of Object.entries(ROLES)) {
    it(`gives ${role} its verbs in its own tenant and below, and nothing above or beside`, async () => {
      const CASES: [string, string, boolean][] = [
        [LEFT, LEFT, true],
        [TOP, LEFT, true],
        [LEFT, TOP, false],
        [LEFT, RIGHT, false],
      ];
      for (const [home, target, within] of CASES) {
        const api = as(home, role);
        const check = async (plural: string) => {
          const path = pathOf(target, plural);
          const name = plural === 'options' ? 'image' : 'shown';
          const [url, selected] = [`${path}/${name}?dryRun=All`, `${path}?fieldSelector=metadata.name=${name}`];
          const replies = {
            get: await api.get(`${path}/${name}`),
            list: await api.get(selected),
            watch: await watched(api, selected),
            create: await api.post(`${path}?dryRun=All`, { metadata: { name: 'new' } }),
            update: await api.put(url, { metadata: { name } }),
            patch: await api.patch(url, {}),
            delete: await api.delete(url),
          };
          const allowed = (within && grants[plural]) || [];
          for (const [verb, { code }] of Object.entries(replies)) {
            const expected = allowed.includes(verb) ? (verb === 'create' ? 201 : 200) : 403;
            expect(code, `${home} ${verb} ${plural} in ${target}`).to.equal(expected);
          }
        };
        await Promise.all(['options', ...Object.keys(MARKED)].map(check));
      }
    });

    it(`shows ${role} its own namespace and those below`, async () => {
      for (const [home, names] of Object.entries({ [TOP]: [TOP, LEFT, RIGHT], [LEFT]: [LEFT] })) {
        const api = as(home, role);
        expect(namesOf(await api.must('get', TENANT_NAMESPACES))).to.eql(names);
        expect((await watched(api, TENANT_NAMESPACES)).names).to.eql(names);
        for (const name of Object.keys(LINES)) {
          expect((await api.get(`${TENANT_NAMESPACES}/${name}`)).code).to.equal(names.includes(name) ? 200 : 403);
        }
        for (const url of [
          `${CORE}/tenantsecrets`,
          `${CORE}/tenantmodules`,
          `${CORE}/options`,
          `${SDN}/securitygroups`,
        ]) {
          expect((await api.get(url)).code).to.equal(403);
        }
      }
    });
  }

  for (const [plural, { marker, home }] of Object.entries(MARKED)) {
    const path = pathOf(LEFT, plural);

    it(`hides unmarked ${plural} as if they were missing`, async () => {
      const api = server.admin;
      expect(namesOf(await api.must('get', path))).to.eql(['other', 'shown']);
      expect((await watched(api, path)).names).to.eql(['other', 'shown']);
      expect(namesOf(await api.must('get', `${path}?labelSelector=${marker}=false`))).to.eql([]);
      const answers = async (name: string) => {
        const url = `${path}/${name}`;
        const replies = [await api.get(url), await api.get(`${url}?resourceVersion=0`)];
        if (plural !== 'tenantmodules') {
          replies.push(await api.put(url, { metadata: { name } }), await api.patch(url, {}), await api.delete(url));
        }
        return replies.map(({ code, text }) => [code, text.replaceAll(name, 'NAME')]);
      };
      const missing = await answers('absent');
      for (const [code] of missing) expect(code).to.equal(404);
      expect([await answers('unmarked'), await answers('hidden')]).to.eql([missing, missing]);
    });

    if (plural !== 'tenantmodules') {
      it(`never writes over unmarked ${plural}`, async () => {
        const [before, body] = [await cluster.admin.get(`${home(LEFT)}/hidden`), { metadata: { name: 'hidden' } }];
        expect((await server.admin.post(path, body)).body).to.include({ code: 409, reason: 'AlreadyExists' });
        expect((await server.admin.patch(`${path}/hidden?fieldManager=a`, body, APPLY_PATCH)).code).to.equal(404);
        expect((await cluster.admin.get(`${home(LEFT)}/hidden`)).text).to.equal(before.text);
      });
    }

    it(`yields one of the ${plural} alone where RBAC allows one by name, until it loses its marker`, async () => {
      const rule = { apiGroups: [groupOf(plural)], resources: [plural], resourceNames: ['shown'], verbs: READ };
      await cluster.grant(`one-of-${plural}`, [rule], RIGHT);
      const [api, all] = [cluster.as(`one-of-${plural}`), pathOf(RIGHT, plural)];
      const selected = `${all}?fieldSelector=metadata.name=shown`;
      expect((await api.get(all)).code).to.equal(403);
      expect(namesOf(await api.must('get', selected))).to.eql(['shown']);
      const watch = await openWatch(api, `${selected}&watch=1`);
      await until('the first event', () => watch.events.length);
      for (const name of ['other', 'shown']) {
        await cluster.admin.must('patch', `${home(RIGHT)}/${name}`, {
          metadata: { labels: { [marker]: 'false', late: 'x' } },
        });
      }
      await until('the removal', () => watch.events.length > 1);
      watch.stop();
      expect(eventsOf(watch)).to.eql(['ADDED shown', 'DELETED shown']);
      expect(JSON.stringify(watch.events)).not.to.include('"late"');
    });
  }

  it("keeps a Secret's content out of errors, logs, Events and the record of owners", async () => {
    const [api, path, content] = [server.admin, corePath(TOP, 'tenantsecrets'), 'correct-horse'];
    const [metadata, data, url] = [{ name: 'guarded' }, { key: base64(content) }, `${path}/guarded`];
    await api.must('patch', `${url}?fieldManager=one`, { metadata, stringData: { key: content } }, APPLY_PATCH);
    const docker = { type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': content } };
    const failures = [
      await api.post(path, { metadata, data }),
      await api.post(path, { metadata: { name: 'docker' }, ...docker }),
      await api.put(url, { metadata, data: { key: content } }),
      await api.put(url, { metadata, data: { 'bad key': data.key } }),
      await api.put(url, { metadata, data, type: 'other' }),
      await api.put(url, `{"stringData": {"key": "${content}" oops`),
      await api.patch(url, { data: content }),
      await api.patch(`${url}?fieldValidation=Strict`, { surplus: content }),
      await api.patch(url, [{ op: 'test', path: '/data/key', value: 'guess' }], JSON_PATCH),
      await api.patch(`${url}?fieldManager=two`, { metadata, stringData: { key: `${content}2` } }, APPLY_PATCH),
    ];
    for (const { code } of failures) expect(code).to.be.within(400, 499);
    const secret = await cluster.admin.must<any>('get', `${secretsPath(TOP)}/guarded`);
    const owners = JSON.stringify(readOwners(RECORD_FORMAT, secret.metadata.annotations));
    expect(owners).to.include('f:key');
    const events = await cluster.admin.get('/api/v1/events');
    const all = [...failures.map(({ text }) => text), owners, events.text, server.log()].join();
    expect([all.includes(content), all.includes(data.key)]).to.eql([false, false]);
  });
});
