import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { APPLY_PATCH, testCluster, type ApiClient, type TestCluster } from '../../support/cluster.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { corePath, eventsOf, GROUP_MARKER, groupsPath, namesOf, policiesPath, policy, SDN } from '../core/paths.js';

const ATTACHMENTS = 'sdn.cozystack.io/attachments';
const MEMBERSHIP = 'sdn.cozystack.io/securitygroup-membership';
const DB = { apiGroup: 'apps.cozystack.io', kind: 'Postgres', name: 'db' };
const DB_PODS = {
  matchLabels: {
    'apps.cozystack.io/application.group': DB.apiGroup,
    'apps.cozystack.io/application.kind': DB.kind,
    'apps.cozystack.io/application.name': DB.name,
  },
};
const members = (name: string) => ({ matchLabels: { [`securitygroup.sdn.cozystack.io/${name}`]: '' } });
const NO_RULES = { ingress: [{}], enableDefaultDeny: { ingress: false, egress: false } };
const ports = (...list: object[]) => [{ ports: list }];

describe('securitygroups', () => {
  let cluster: TestCluster;
  let api: ApiClient;
  let namespace: string;
  let path: string;

  before(async () => {
    cluster = await testCluster();
    api = (await cluster.server()).admin;
    namespace = await cluster.namespace();
    path = groupsPath(namespace);
  });

  const stored = (name: string) => cluster.admin.must<any>('get', `${policiesPath(namespace)}/${name}`);
  const given = (metadata: object, spec?: object) =>
    cluster.admin.must(
      'post',
      policiesPath(namespace),
      policy({ ...metadata, labels: { [GROUP_MARKER]: 'true' } }, spec),
    );

  it("writes the policy that Cozystack's controller expects, and reads it back", async () => {
    const short = { kind: DB.kind, name: DB.name };
    const egress = [{ toCIDR: ['192.0.2.7', '2001:db8::1/32'] }, { toFQDNs: [{ matchPattern: '*.example.com' }] }];
    const ingress = [{ fromSG: ['peers'], fromApp: [short], toPorts: ports({ port: 'sql', protocol: 'tcp' }) }];
    const metadata = { name: 'web', labels: { [GROUP_MARKER]: 'no' }, annotations: { [ATTACHMENTS]: 'forged' } };
    const { body, warnings } = await api.post<any>(path, { metadata, spec: { attachments: [short], ingress, egress } });
    const toPorts = ports({ port: 'sql', protocol: 'TCP' });
    expect(warnings).to.eql([]);
    expect(body.spec).to.eql({ attachments: [DB], ingress: [{ fromApp: [DB], fromSG: ['peers'], toPorts }], egress });
    expect(body.metadata).not.to.have.any.keys('labels', 'annotations');
    const written = await stored('web');
    expect(written.spec).to.eql({
      endpointSelector: members('web'),
      ingress: [{ fromEndpoints: [DB_PODS, members('peers')], toPorts }],
      egress,
    });
    expect(written.metadata.labels).to.eql({ [GROUP_MARKER]: 'true' });
    expect(written.metadata.annotations[ATTACHMENTS]).to.equal(JSON.stringify([DB]));

    expect((await api.must<any>('put', `${path}/web`, { metadata: { name: 'web' } })).spec).to.eql({});
    const emptied = await stored('web');
    expect(emptied.spec).to.eql({ endpointSelector: members('web'), ...NO_RULES });
    expect(emptied.metadata.annotations ?? {}).not.to.have.property(ATTACHMENTS);
    expect((await api.delete(`${path}/web`)).body).to.include({ kind: 'SecurityGroup' });
  });

  describe('without rules', () => {
    const egress = [{ toCIDR: ['192.0.2.0/24'] }];
    const ingress = [{ fromCIDR: ['192.0.2.0/24'] }];
    /** A group's spec, and the rules of its policy. */
    const FORMS = {
      none: [{}, NO_RULES],
      older: [{}, { ingress: [] }],
      empty: [{ ingress: [{}] }, { ingress: [{}] }],
      ingress: [{ ingress }, { ingress }],
      egress: [{ egress }, { ingress: [], egress }],
    };
    const writtenFor = (form: string) => FORMS[form === 'older' ? 'none' : form][1];
    const givenForm = (name: string, form: string) =>
      given({ name }, { endpointSelector: members(name), ...FORMS[form][1] });
    const rulesOf = async (name: string) => {
      const { endpointSelector, ...rules } = (await stored(name)).spec;
      expect(endpointSelector).to.eql(members(name));
      return rules;
    };
    const apply = (name: string, spec: object) =>
      api.must('patch', `${path}/${name}?fieldManager=ci&force=true`, { metadata: { name }, spec }, APPLY_PATCH);
    const WRITES = {
      put: (name: string, spec: object) => api.must('put', `${path}/${name}`, { metadata: { name }, spec }),
      patch: (name: string, spec: object) =>
        api.must('patch', `${path}/${name}`, { spec: { ingress: null, egress: null, ...spec } }),
      apply: (name: string, spec: object) => apply(name, { ingress: [], egress: [], ...spec }),
    };

    for (const [form, [spec]] of Object.entries(FORMS)) {
      it(`reads the form "${form}", and keeps its meaning through edits that leave the rules alone`, async () => {
        const [name, url] = [`kept-${form}`, `${path}/kept-${form}`];
        await givenForm(name, form);
        const read = await api.must<any>('get', url);
        expect(read.spec).to.eql(spec);
        expect(await api.must('put', url, read)).to.eql(read);
        for (const patch of [{ metadata: { labels: { a: 'b' } } }, { spec: { attachments: [DB] } }]) {
          await api.must('patch', url, patch);
          expect(await rulesOf(name)).to.eql(writtenFor(form));
        }
      });

      it(`goes from the form "${form}" to every other, by each verb`, async () => {
        for (const [verb, write] of Object.entries(WRITES)) {
          for (const [target, [wanted]] of Object.entries(FORMS).filter(
            ([, [other]]) => !isDeepStrictEqual(other, spec),
          )) {
            const name = `${form}-${verb}-${target}`;
            await givenForm(name, form);
            expect(((await write(name, wanted)) as any).spec, name).to.eql(wanted);
            expect(await rulesOf(name), name).to.eql(writtenFor(target));
          }
        }
      });
    }

    it('follows a manifest that drops its last rule, and changes nothing when that is repeated', async () => {
      await apply('dropped', { ingress });
      const first = await apply('dropped', {});
      expect(await rulesOf('dropped')).to.eql(NO_RULES);
      expect(await apply('dropped', {})).to.eql(first);
    });
  });

  it('says that port ranges are not supported', async () => {
    const toPorts = ports({ port: '8000-8080' }, { port: '80:90' }, { port: 'h2-80' });
    const { body } = await api.post<any>(path, { metadata: { name: 'range' }, spec: { ingress: [{ toPorts }] } });
    expect(body.details.causes).to.have.length(2);
    for (const { message } of body.details.causes) expect(message).to.include('port ranges are not supported');
  });

  it('judges only the peers and ports that a write brings', async () => {
    const old = { toFQDNs: [{ matchName: 'a..b' }], toPorts: ports({ port: '1-2' }) };
    await given({ name: 'old' }, { endpointSelector: members('old'), egress: [old] });
    const set = (...toFQDNs: object[]) =>
      api.patch<any>(`${path}/old`, { spec: { egress: [{ toCIDR: ['192.0.2.1'] }, { ...old, toFQDNs }] } });
    const toFQDNs = [{ matchName: 'example.com' }, ...old.toFQDNs];
    expect((await set(...toFQDNs)).code).to.equal(200);
    expect((await stored('old')).spec.egress).to.eql([{ toCIDR: ['192.0.2.1'] }, { ...old, toFQDNs }]);
    const { body } = await set(...toFQDNs, { matchName: '*.example.com' });
    expect(body.details.causes.map(({ field }: any) => field)).to.eql(['spec.egress[1].toFQDNs[2].matchName']);
    expect(body.message).to.include('use matchPattern');
  });

  it('names every problem in one 422', async () => {
    const bad = [{ port: '0' }, { port: '65536' }, { port: 'a--b' }, { port: '80', protocol: 'ICMP' }];
    const spec = {
      attachments: [{ name: 'World' }, { apiGroup: 'a/b', kind: 'K', name: 'n' }],
      ingress: [{ fromSG: ['', 'HOST', 'a/b'], fromCIDR: ['10.0.0.0/33', 'fe80::1%eth0'], toPorts: ports(...bad) }],
      egress: [{ toFQDNs: [{}] }, { toPorts: ports({ port: '80' }) }, {}],
    };
    const { body } = await api.post<any>(path, { metadata: { generateName: 'g-' }, spec });
    expect(body.details).to.include({ kind: 'SecurityGroup', group: 'sdn.cozystack.io' });
    expect(body.details.causes.map(({ field, reason }: any) => `${field} ${reason.slice(10)}`)).to.eql([
      'metadata.name Invalid',
      'spec.attachments[0].kind Required',
      'spec.attachments[0].name Invalid',
      'spec.attachments[1].apiGroup Invalid',
      'spec.ingress[0].fromSG[0] Required',
      ...[1, 2].map((i) => `spec.ingress[0].fromSG[${i}] Invalid`),
      ...[0, 1].map((i) => `spec.ingress[0].fromCIDR[${i}] Invalid`),
      ...[0, 1, 2].map((i) => `spec.ingress[0].toPorts[0].ports[${i}].port Invalid`),
      'spec.ingress[0].toPorts[0].ports[3].protocol NotSupported',
      'spec.egress[0].toFQDNs[0] Required',
      'spec.egress[1] Required',
    ]);
    const numeric = { metadata: { name: 'n' }, spec: { ingress: [{ toPorts: ports({ port: 80 }) }] } };
    expect((await api.post(path, numeric)).code).to.equal(400);
  });

  it('keeps that 422 short, however many problems there are', async () => {
    const spec = { ingress: Array(50).fill({ fromSG: Array(200).fill('') }) };
    const { body } = await api.post<any>(path, { metadata: { name: 'many' }, spec });
    expect(body.details.causes).to.have.length(100);
  });

  it('refuses a spec with more than 50,000 items', async () => {
    const spec = { ingress: [{ toPorts: Array(50_000).fill({}) }] };
    const { body } = await api.post<any>(path, { metadata: { name: 'huge' }, spec });
    expect(body.message).to.include('spec: Too many: 50001: must have at most 50000 items');
  });

  it('warns of a rule that mixes sorts of peer', async () => {
    const spec = { egress: [{ toSG: ['a'], toCIDR: ['192.0.2.0/24'] }] };
    const { code, warnings } = await api.post(path, { metadata: { name: 'all' }, spec });
    expect([code, warnings.length]).to.eql([201, 1]);
    expect(warnings[0]).to.include('spec.egress[0]');
  });

  it('lets two managers apply one rule in two spellings', async () => {
    for (const [manager, protocol] of Object.entries({ one: 'UDP', two: 'udp' })) {
      const group = { metadata: { name: 'shared' }, spec: { ingress: [{ toPorts: ports({ port: '53', protocol }) }] } };
      await api.must('patch', `${path}/shared?fieldManager=${manager}`, group, APPLY_PATCH);
    }
    expect((await api.must<any>('get', `${path}/shared`)).metadata.managedFields).to.have.length(2);
  });

  it("prefixes a caller's finalizers, shows the Go server's, and leaves the controller its own", async () => {
    const url = `${path}/held`;
    await given({ name: 'held', finalizers: ['example.com/old', MEMBERSHIP] });
    const finalizers = ['example.com/old', 'example.com/new'];
    const patched = await api.must<any>('patch', url, { metadata: { finalizers } });
    expect(patched.metadata.finalizers).to.have.members([...finalizers, MEMBERSHIP]);
    await api.must('put', url, { metadata: { name: 'held' } });
    const all = ['example.com/old', MEMBERSHIP, 'apps.cozystack.io-example.com/new'];
    expect((await stored('held')).metadata.finalizers).to.eql(all);
    expect((await api.must<any>('delete', url)).metadata).to.have.property('deletionTimestamp');
    await api.must('patch', url, { metadata: { finalizers: null } });
    expect((await stored('held')).metadata.finalizers).to.eql([MEMBERSHIP]);

    await api.must('post', path, { metadata: { name: 'free', finalizers: [MEMBERSHIP] } });
    expect((await stored('free')).metadata).not.to.have.property('finalizers');
  });

  it('skips peers that it cannot show, and never widens their rule', async () => {
    const toPorts = ports({ port: '80' });
    const spec = {
      endpointSelector: members('odd'),
      egress: [{ toEndpoints: [{ matchLabels: { a: 'b' } }], toPorts }],
    };
    await given({ name: 'odd', annotations: { [ATTACHMENTS]: '[{' } }, spec);
    const patched = await api.must<any>('patch', `${path}/odd`, { metadata: { labels: { a: 'b' } } });
    expect(patched.spec).to.eql({ egress: [{ toPorts }] });
    expect((await stored('odd')).spec).to.eql(spec);
    expect((await api.patch(`${path}/odd`, { spec: { attachments: [DB] } })).code).to.equal(422);
  });

  it('is empty and quiet without Cilium, and harms nothing else', async () => {
    const via = await cluster.faultProxy();
    via.inject('/apis/cilium.io/', { code: 404, body: '404 page not found' });
    const replica = await cluster.startServer({ via });
    const asMetadata = { accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' };
    expect(namesOf(await replica.admin.must('get', `${SDN}/securitygroups`, asMetadata))).to.eql([]);
    expect((await replica.admin.get(`${path}/none`)).code).to.equal(404);
    expect((await replica.admin.post(path, { metadata: { name: 'none' } })).body.message).to.include('not installed');
    await replica.admin.must('get', corePath(namespace, 'tenantsecrets'));
    for (const { query } of via.seen({ path: '/api/v1/secrets', watch: true })) {
      expect(query.get('labelSelector')).to.equal('internal.cozystack.io/tenantresource=true');
    }

    const watch = await openWatch(replica.admin, `${path}?watch=1&fieldSelector=metadata.name=late`);
    await given({ name: 'late' });
    via.clear();
    await until('the end', () => watch.ended);
    expect(eventsOf(watch)).to.eql(['ERROR 410']);
    expect(namesOf(await replica.admin.must('get', path))).to.include('late');
    await replica.stop();
  });
});
