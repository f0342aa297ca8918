import { expect } from 'chai';
import {
  APPLY_PATCH,
  JSON_PATCH,
  MERGE_PATCH,
  STRATEGIC_PATCH,
  testCluster,
  type ApiClient,
  type TestCluster,
} from '../support/cluster.js';
import { definition, releasesPath } from '../support/objects.js';
import { until } from '../support/until.js';
import { openWatch } from '../support/watch.js';
import { base64, eventsOf, MODULE_MARKER, namesOf, PACKAGE_SOURCES, packageSource, release } from './core/paths.js';

interface Subject {
  group: string;
  kind: string;
  verbs: string[];
  columns: string[];
  clusterScoped?: boolean;
  /** A writable resource's content: one field, and two values that it may have. */
  content?: { field: string; values: [object, object] };
  /** For a resource with a create and no update: the spec from which the server derives this name. */
  specFor?(name: string): object;
  /** How every name starts, if not with `tenant`. */
  prefix?: string;
  /** Its objects show no labels. */
  unlabelled?: boolean;
  /** Where the objects come from, if the resource has no `content`. */
  backing?: { path(namespace: string): string; object(metadata: any): object };
}

const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];
const TABLE = { accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' };
const METADATA_ONLY = { accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' };
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
const POLICY_BINDINGS = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings';

const SPECIMEN = definition('Specimen', { type: 'object', properties: { size: { type: 'integer' } } });

const SUBJECTS: Subject[] = [
  {
    group: 'apps',
    kind: 'Specimen',
    verbs: [...WRITE, 'deletecollection'],
    columns: ['NAME', 'READY', 'WORKLOADS', 'AGE', 'VERSION', 'STATUS'],
    content: { field: 'spec', values: [{ size: 1 }, { size: 2 }] },
  },
  {
    group: 'core',
    kind: 'TenantSecret',
    verbs: WRITE,
    columns: ['NAME', 'TYPE', 'AGE'],
    content: { field: 'data', values: [{ key: base64('one') }, { key: base64('two') }] },
  },
  {
    group: 'sdn',
    kind: 'SecurityGroup',
    verbs: WRITE,
    columns: ['NAME', 'AGE'],
    content: { field: 'spec', values: [{ ingress: [{ fromSG: ['one'] }] }, { ingress: [{ fromSG: ['two'] }] }] },
  },
  {
    group: 'core',
    kind: 'TenantModule',
    verbs: READ,
    columns: ['NAME', 'READY', 'AGE', 'VERSION'],
    backing: {
      path: releasesPath,
      object: (metadata) => release({ ...metadata, labels: { ...metadata.labels, [MODULE_MARKER]: 'true' } }),
    },
  },
  {
    group: 'core',
    kind: 'TenantNamespace',
    verbs: READ,
    columns: ['NAME', 'AGE'],
    clusterScoped: true,
    backing: { path: () => '/api/v1/namespaces', object: (metadata) => ({ metadata }) },
  },
  {
    group: 'core',
    kind: 'Tap',
    verbs: [...READ, 'create', 'delete'],
    columns: ['NAME', 'SOURCE', 'READY', 'PACKAGES'],
    clusterScoped: true,
    specFor: (name) => ({ url: `oci://registry.example.com/${name.replace('tap-', '')}` }),
    prefix: 'tap',
    unlabelled: true,
    backing: { path: () => PACKAGE_SOURCES, object: packageSource },
  },
  { group: 'core', kind: 'Option', verbs: READ, columns: ['NAME', 'ITEMS'] },
];

describe('the contract of every resource', () => {
  let cluster: TestCluster;
  let api: ApiClient;

  before(async () => {
    cluster = await testCluster();
    api = cluster.admin;
    await cluster.server();
    await cluster.define(SPECIMEN);
    const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }];
    await api.must('post', POLICIES, {
      metadata: { name: 'contract' },
      spec: {
        matchConstraints: {
          resourceRules: resourceRules.map((rule) => ({
            ...rule,
            apiGroups: ['apps', 'core', 'sdn'].map((group) => `${group}.cozystack.io`),
          })),
        },
        validations: [
          "(object == null ? oldObject : object).metadata.?labels[?'contract-refuses'].orValue('') != request.operation",
          "request.operation != 'DELETE' || !oldObject.metadata.name.endsWith('-undeletable')",
        ].map((expression) => ({ expression, message: 'refused by the contract' })),
      },
    });
    const spec = { policyName: 'contract', validationActions: ['Deny'] };
    await api.must('post', POLICY_BINDINGS, { metadata: { name: 'contract' }, spec });
  });

  after(async () => {
    await api.delete(`${POLICY_BINDINGS}/contract`);
    await api.delete(`${POLICIES}/contract`);
    await cluster.undefine(SPECIMEN);
  });

  for (const { kind, verbs, columns, clusterScoped, content, specFor, unlabelled, backing, ...subject } of SUBJECTS) {
    const [group, plural] = [`${subject.group}.cozystack.io`, `${kind.toLowerCase()}s`];
    const apiVersion = `${group}/v1alpha1`;

    describe(plural, () => {
      let namespace: string;
      let path: string;
      let serial = 0;
      /** Two objects that exist, in order. Only the first has the label `first`. */
      let names = ['appkind', 'storageclass'];

      const fresh = () => `${subject.prefix ?? 'tenant'}-${namespace}-${++serial}`;
      const body = (name: string, which = 0, metadata: object = {}) => ({
        apiVersion,
        kind,
        metadata: { name, ...metadata },
        ...(content ? { [content.field]: content.values[which] } : { spec: specFor!(name) }),
      });
      const home = () => backing?.path(namespace) ?? path;
      const add = async (labels: object = {}, name = fresh()) => {
        const metadata = { name, labels: { ...labels, contract: namespace } };
        return api.must<any>('post', home(), backing?.object(metadata) ?? body(metadata.name, 0, metadata));
      };
      const listed = async (query: string) => namesOf(await api.must('get', `${path}?${query}`));

      before(async () => {
        namespace = await cluster.namespace();
        path = `/apis/${apiVersion}/${clusterScoped ? '' : `namespaces/${namespace}/`}${plural}`;
        if (!content && !backing) return;
        names = [(await add({ first: 'yes' })).metadata.name, (await add()).metadata.name];
        await until('both objects', async () => (await listed('')).includes(names[1]));
      });

      it('is in discovery and in both OpenAPI documents', async () => {
        const { resources } = await api.must<any>('get', `/apis/${apiVersion}`);
        const entry = resources.find(({ name }: any) => name === plural);
        expect(entry).to.include({ kind, singularName: kind.toLowerCase(), namespaced: !clusterScoped });
        expect(entry.verbs).to.have.members(verbs);
        const { admin } = await cluster.server();
        const model = `com.github.cozystack.cozystack.pkg.apis.${subject.group}.v1alpha1.${kind}`;
        const v3 = await admin.must<any>('get', `/openapi/v3/apis/${apiVersion}`);
        const v2 = await admin.must<any>('get', '/openapi/v2');
        for (const models of [v3.components.schemas, v2.definitions]) {
          expect(models[model]['x-kubernetes-group-version-kind']).to.eql([{ group, version: 'v1alpha1', kind }]);
          expect(models).to.have.property(`${model}List`);
        }
      });

      it('gives one shape in a get and a list, and a 404 that names it', async () => {
        const list = await api.must<any>('get', path);
        expect(list).to.include({ apiVersion, kind: `${kind}List` });
        expect(namesOf(list)).to.eql(namesOf(list).sort());
        expect(list.items).to.deep.include(await api.must('get', `${path}/${names[0]}`));
        const missing = await api.get(`${path}/tenant-missing`);
        expect(missing.body).to.include({ code: 404, message: `${plural}.${group} "tenant-missing" not found` });
      });

      it('answers as a Table, and as metadata alone', async () => {
        const table = await api.must<any>('get', path, TABLE);
        expect(table.columnDefinitions.map(({ name }: any) => name.toUpperCase())).to.eql(columns);
        expect(table.rows.map(({ cells }: any) => cells[0])).to.include.members(names);
        expect(table.metadata.resourceVersion).to.match(/^\d+$/);
        const { items } = await api.must<any>('get', path, METADATA_ONLY);
        expect(items[0]).to.have.all.keys('apiVersion', 'kind', 'metadata');
      });

      it('applies selectors to lists and watches', async () => {
        expect(await listed(`fieldSelector=metadata.name=${names[1]}`)).to.eql([names[1]]);
        expect(await listed(`fieldSelector=metadata.name!=${names[1]}`))
          .to.include(names[0])
          .but.not.include(names[1]);
        expect(await listed('fieldSelector=metadata.namespace=elsewhere')).to.eql([]);
        const labelled = (content || backing) && !unlabelled ? [names[0]] : [];
        expect(await listed(`labelSelector=first=yes,contract=${namespace}`)).to.eql(labelled);
        expect((await api.get(`${path}?fieldSelector=spec.size=1`)).code).to.equal(400);

        const streaming = 'watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true';
        const watch = await openWatch<any>(api, `${path}?${streaming}&fieldSelector=metadata.name=${names[1]}`);
        await until('the bookmark', () => watch.events.length >= 2);
        watch.stop();
        expect(eventsOf(watch).slice(0, 2)).to.eql([`ADDED ${names[1]}`, 'BOOKMARK']);
        expect(watch.events[1].object.metadata.annotations).to.eql({ 'k8s.io/initial-events-end': 'true' });
      });

      if (content || backing) {
        it('resumes a watch from a list, and from each of its events, with nothing lost or repeated', async () => {
          const name = fresh();
          const selector = unlabelled ? `fieldSelector=metadata.name=${name}` : `labelSelector=watched=${namespace}`;
          const selected = `${path}?${selector}`;
          const { metadata } = await api.must<any>('get', selected);
          await add({ watched: namespace }, name);
          await api.must('patch', `${home()}/${name}`, { metadata: { annotations: { step: '2' } } });
          if (unlabelled) await api.must('delete', `${home()}/${name}`);
          else await api.must('patch', `${home()}/${name}`, { metadata: { labels: { watched: null } } });
          let [version, expected] = [metadata.resourceVersion, ['ADDED', 'MODIFIED', 'DELETED']];
          for (; expected.length; expected = expected.slice(1)) {
            const watch = await openWatch<any>(api, `${selected}&watch=1&resourceVersion=${version}`);
            await until('the events', () => watch.events.length >= expected.length);
            watch.stop();
            expect(eventsOf(watch)).to.eql(expected.map((type) => `${type} ${name}`));
            version = watch.events[0].object.metadata.resourceVersion;
          }
        });
      }

      it('refuses the verbs that it does not serve', async () => {
        const replies = verbs.includes('deletecollection') ? [] : [await api.delete(path)];
        const url = `${path}/${names[0]}`;
        if (!verbs.includes('create')) replies.push(await api.post(path, {}), await api.delete(url));
        if (!verbs.includes('update')) replies.push(await api.put(url, {}), await api.patch(url, {}));
        for (const { code } of replies) expect(code).to.equal(405);
        expect((await api.get(`${path}/${names[0]}/scale`)).code).to.equal(404);
      });

      if (!verbs.includes('create')) return;
      const refusing = (operation: string) => ({ labels: { 'contract-refuses': operation } });
      const policyInForce = () =>
        until('the policy', async () => {
          const { text } = await api.post(`${path}?dryRun=All`, body(fresh(), 0, refusing('CREATE')));
          return text.includes('refused by the contract');
        });

      it('creates and deletes, with dry runs and preconditions', async () => {
        const name = fresh();
        const url = `${path}/${name}`;
        expect((await api.post(`${path}?dryRun=All`, body(name))).code).to.equal(201);
        expect((await api.delete(url)).code).to.equal(404);
        const created = await api.post<any>(path, body(name));
        expect(created.code).to.equal(201);
        await api.must('delete', `${url}?dryRun=All`);
        for (const preconditions of [{ uid: 'another' }, { resourceVersion: '1' }]) {
          expect((await api.delete(url, { preconditions })).body).to.include({ code: 409, reason: 'Conflict' });
        }
        expect(await api.must('get', url)).to.eql(created.body);
        await api.must('delete', url, { preconditions: { resourceVersion: created.body.metadata.resourceVersion } });
        expect(await listed('')).not.to.include(name);
      });

      it('warns of an unknown field, or refuses it', async () => {
        const odd = { ...body(fresh()), surplus: 1 };
        expect((await api.post(`${path}?fieldValidation=Strict`, odd)).code).to.equal(400);
        const { body: created, warnings } = await api.post(path, odd);
        expect(created).not.to.have.property('surplus');
        expect(warnings.join()).to.include('surplus');
      });

      it('runs admission on create and delete', async () => {
        await policyInForce();
        const name = `${fresh()}-undeletable`;
        await api.must('post', path, body(name));
        expect((await api.delete(`${path}/${name}`)).text).to.include('refused by the contract');
      });

      if (!content) return;
      const { field, values } = content;

      it('creates, replaces and deletes, and honours versions', async () => {
        const name = fresh();
        const url = `${path}/${name}`;
        expect((await api.put(url, body(name))).code).to.equal(404);
        const created = await api.post<any>(path, body(name));
        expect(created.code).to.equal(201);
        expect((await api.post(path, body(name))).body).to.include({ code: 409, reason: 'AlreadyExists' });
        expect(await api.must('put', url, created.body)).to.eql(created.body);
        expect((await api.must<any>('put', url, body(name, 1)))[field]).to.eql(values[1]);
        expect((await api.put(url, created.body)).body).to.include({ code: 409, reason: 'Conflict' });
        const { resourceVersion } = created.body.metadata;
        expect((await api.delete(url, { preconditions: { resourceVersion } })).code).to.equal(409);
        expect((await api.delete(url)).code).to.equal(200);
        expect(await listed('')).not.to.include(name);
      });

      it('stores nothing in a dry run', async () => {
        const [before, name] = [await add(), fresh()];
        const url = `${path}/${before.metadata.name}`;
        expect((await api.post(`${path}?dryRun=All`, body(name))).code).to.equal(201);
        const replaced = await api.must<any>('put', `${url}?dryRun=All`, body(before.metadata.name, 1));
        const patched = await api.must<any>('patch', `${url}?dryRun=All`, { [field]: values[1] });
        expect([replaced[field], patched[field]]).to.eql([values[1], values[1]]);
        await api.must('delete', `${url}?dryRun=All`);
        expect(await api.must('get', url)).to.eql(before);
        expect((await api.get(`${path}/${name}`)).code).to.equal(404);
      });

      it('takes each type of patch', async () => {
        const url = `${path}/${(await add()).metadata.name}`;
        const patched = async (patch: object, type: string) => (await api.must<any>('patch', url, patch, type))[field];
        expect(await patched({ [field]: values[1] }, MERGE_PATCH)).to.eql(values[1]);
        expect(await patched({ [field]: values[0] }, STRATEGIC_PATCH)).to.eql(values[0]);
        expect(await patched([{ op: 'replace', path: `/${field}`, value: values[1] }], JSON_PATCH)).to.eql(values[1]);
      });

      it('applies on the server: creates, conflicts, forces and prunes', async () => {
        const name = fresh();
        const apply = (query: string, object: object) =>
          api.patch<any>(`${path}/${name}?fieldManager=${query}`, object, APPLY_PATCH);
        const first = await apply('one', body(name, 0, { labels: { dropped: 'soon' } }));
        expect(first.code).to.equal(201);
        expect((await apply('one', body(name, 0, { labels: { dropped: 'soon' } }))).body).to.eql(first.body);
        expect((await apply('one', body(name))).body.metadata).not.to.have.property('labels');
        expect((await apply('two', body(name, 1))).code).to.equal(409);
        const { body: forced } = await apply('two&force=true', body(name, 1));
        expect(forced[field]).to.eql(values[1]);
        expect(forced.metadata.managedFields.map(({ manager }: any) => manager)).to.eql(['two']);
      });

      it('lets an apply create only for a caller who may create', async () => {
        const [user, name] = [`patcher-${namespace}`, fresh()];
        await cluster.grant(user, [{ apiGroups: [group], resources: [plural], verbs: ['patch'] }], namespace);
        const reply = await cluster.as(user).patch(`${path}/${name}?fieldManager=one`, body(name), APPLY_PATCH);
        expect(reply.body).to.include({ code: 403 });
        expect(reply.body.message).to.match(/create/);
      });

      it("runs admission on an update, and shows it a deleted object's labels", async () => {
        await policyInForce();
        const url = `${path}/${(await add(refusing('DELETE').labels)).metadata.name}`;
        expect((await api.patch(url, { metadata: refusing('UPDATE') })).text).to.include('refused by the contract');
        expect((await api.delete(url)).text).to.include('refused by the contract');
      });
    });
  }

  it('serves only the groups that --groups names, and caches nothing for the others', async () => {
    const via = await cluster.faultProxy();
    const replica = await cluster.startServer({ via, args: ['--groups=apps.cozystack.io'] });
    const { groups } = await replica.admin.must<any>('get', '/apis');
    await replica.stop();
    expect(groups.map(({ name }: any) => name)).to.eql(['apps.cozystack.io']);
    expect(via.seen(/\/(secrets|rolebindings|ciliumnetworkpolicies)\?/)).to.eql([]);
  });
});
