import { expect } from 'chai';
import { APPS, application, appsPath, definition, DEFINITIONS } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { answer, databases, foreignRelease, identity, proxiedServer } from './fixture.js';

describe('applicationsummaries', () => {
  let t: Awaited<ReturnType<typeof databases>>;
  let path: string;
  beforeEach(async () => {
    t = await databases();
    path = appsPath(t.namespace, 'applicationsummaries');
  });

  const namesOf = ({ items }: any) => items.map(({ metadata }: any) => metadata.name);
  const listed = async (query = '') => namesOf(await t.api.must('get', `${path}?${query}`));
  const createPool = (name: string, metadata?: object) =>
    t.api.must(
      'post',
      appsPath(t.namespace, 'kubernetesnodeses'),
      application('KubernetesNodes', name, { cluster: 'c' }, metadata),
    );
  const fluxSays = (status: string, message: string) => {
    const ready = { type: 'Ready', status, reason: 'Why', message, lastTransitionTime: '2001-01-01T00:00:00Z' };
    const body = { status: { observedGeneration: 1, lastAttemptedRevision: '1.0.0+abc', conditions: [ready] } };
    return t.api.must('patch', `${t.releases}/postgres-a/status`, body);
  };

  for (const [weight, count] of [
    ['light', 1],
    ['heavy', 3000],
  ] as const) {
    it(`shows the state and the labels of a ${weight} application, and nothing else of it`, async () => {
      const users = Object.fromEntries(Array.from({ length: count }, (_, i) => [`u${i}`, { password: 'secret' }]));
      const metadata = { labels: { team: 'x' }, annotations: { note: 'secret' }, finalizers: ['example.com/hold'] };
      await t.create('a', { users }, metadata);
      const { uid, resourceVersion, creationTimestamp } = (await fluxSays('False', 'x'.repeat(5000))).metadata;
      const summary = await t.api.must('get', `${path}/postgres-a`);
      expect(summary).to.eql({
        apiVersion: 'apps.cozystack.io/v1alpha1',
        kind: 'ApplicationSummary',
        metadata: {
          name: 'postgres-a',
          namespace: t.namespace,
          uid,
          resourceVersion,
          creationTimestamp,
          labels: { team: 'x' },
          finalizers: ['example.com/hold'],
        },
        application: { kind: 'Postgres', name: 'a' },
        status: { ready: 'False', reason: 'Why', message: `${'x'.repeat(1021)}...`, version: '1.0.0+abc' },
      });
      const query = `fieldSelector=status.ready%3DFalse&resourceVersion=${resourceVersion}`;
      expect((await t.api.must('get', `${path}?${query}`)).items).to.eql([summary]);
    });
  }

  it('lists every kind, with selectors and in pages of one snapshot', async () => {
    await Promise.all([
      t.create('a'),
      t.create('b', {}, { labels: { team: 'x' } }),
      createPool('c-a', { labels: { team: 'x' } }),
    ]);
    await t.api.must('post', t.releases, foreignRelease('other', {}));
    expect(await listed('labelSelector=team%3Dx')).to.eql(['kubernetes-nodes-c-a', 'postgres-b']);
    expect(await listed('fieldSelector=application.kind%3DPostgres')).to.eql(['postgres-a', 'postgres-b']);
    answer(await t.api.get(`${path}?fieldSelector=status.reason%3DWhy`), 400);
    answer(await t.api.get(`${path}/other`), 404);

    const first = await t.api.must('get', `${path}?limit=2`);
    await t.api.must('delete', `${t.path}/b`);
    expect(namesOf(first)).to.eql(['kubernetes-nodes-c-a', 'postgres-a']);
    expect(await listed(`continue=${encodeURIComponent(first.metadata.continue)}`)).to.eql(['postgres-b']);
    expect(await listed()).to.eql(namesOf(first));
  });

  it('sends each change once, under the version of its release', async () => {
    const { metadata } = await t.api.must('get', path);
    const from = `${path}?watch=true&resourceVersion=${metadata.resourceVersion}`;
    const all = await openWatch<any>(t.api, from);
    const failing = await openWatch<any>(t.api, `${from}&fieldSelector=status.ready%3DFalse`);
    const writes = [
      await t.create('a'),
      await createPool('c-a'),
      await fluxSays('False', 'no'),
      await fluxSays('True', 'yes'),
    ];
    writes.push(
      await t.api.must('patch', `${t.releases}/postgres-a`, { metadata: { labels: identity('Tenant', 'a') } }),
    );
    const versions = writes.map((write) => write.metadata.resourceVersion);
    await until('the events', () => all.events.length >= 5 && failing.events.length >= 2);
    for (const watch of [all, failing]) watch.stop();
    const seen = ({ events }: any) => events.map(({ type, object }: any) => [type, object.metadata.resourceVersion]);
    expect(seen(all)).to.eql(versions.map((version, index) => [index < 2 ? 'ADDED' : 'MODIFIED', version]));
    expect(seen(failing)).to.eql([
      ['ADDED', versions[2]],
      ['DELETED', versions[3]],
    ]);
    expect(await listed()).to.eql(['kubernetes-nodes-c-a', 'postgres-a']);
  });

  it('ends its watches when a kind comes or goes, and at no other change of a definition', async () => {
    const lantern = definition('Lantern');
    const release = await t.api.must(
      'post',
      t.releases,
      foreignRelease('lantern-a', {}, { labels: identity('Lantern', 'a') }),
    );
    const endedBy = async (change: () => Promise<unknown>) => {
      const { resourceVersion } = (
        await t.api.must('get', `${path}?resourceVersion=${release.metadata.resourceVersion}`)
      ).metadata;
      const watch = await openWatch<any>(t.api, `${path}?watch=true&resourceVersion=${resourceVersion}`);
      await change();
      await until('the end', () => watch.ended);
      expect(watch.events.at(-1)?.object.code).to.equal(410);
      const list = await t.api.must('get', path);
      expect(Number(list.metadata.resourceVersion)).to.be.above(Number(resourceVersion));
      return namesOf(list);
    };
    answer(await t.api.get(`${path}/lantern-a`), 404);
    expect(await endedBy(() => t.cluster.define(lantern))).to.eql(['lantern-a']);

    const watch = await openWatch<any>(t.api, `${path}?watch=true`);
    const schema = { type: 'object', properties: { lit: { type: 'boolean', default: true } } };
    await t.api.must('patch', `${DEFINITIONS}/lantern`, { spec: definition('Lantern', schema).spec });
    await until(
      'the schema',
      async () => (await t.api.must('get', `${appsPath(t.namespace, 'lanterns')}/a`)).spec?.lit,
    );
    await t.create('a');
    await until('the event', () => watch.events.length === 2);
    expect(watch.events.map(({ type }) => type)).to.eql(['ADDED', 'ADDED']);

    expect(await endedBy(() => t.cluster.undefine(lantern))).to.eql(['postgres-a']);
  });

  it('never says "not found" of a kind that it has yet to hear of', async () => {
    const { proxy, direct } = await proxiedServer();
    const beacon = definition('Beacon');
    for (const kind of ['Beacon', 'Nothing']) {
      await t.api.must(
        'post',
        t.releases,
        foreignRelease(`${kind.toLowerCase()}-a`, {}, { labels: identity(kind, 'a') }),
      );
    }
    const lists = () => proxy.seen({ path: '/applicationdefinitions', watch: false }).length;
    proxy.stall({ path: '/applicationdefinitions', watch: true });
    try {
      await t.cluster.define(beacon);
      answer(await direct.get(`${path}/no-release`), 404);
      const before = lists();
      const early = direct.get(`${path}/beacon-a`);
      await until('the replica to look for definitions', () => lists() > before);
      proxy.resume();
      expect(answer(await early, 200).application).to.eql({ kind: 'Beacon', name: 'a' });
      answer(await direct.get(`${path}/nothing-a`), 404);
    } finally {
      proxy.resume();
      await t.cluster.undefine(beacon);
    }
  });

  it('resumes a watch on a new replica, unless a kind has come since its version', async () => {
    const torch = definition('Torch');
    const before = await t.create('a');
    await t.cluster.define(torch);
    const after = await t.create('b');
    await t.create('c');
    const server = await t.cluster.startServer();
    const firstEvent = async ({ metadata }: any) => {
      const watch = await openWatch<any>(
        server.admin,
        `${path}?watch=true&resourceVersion=${metadata.resourceVersion}`,
      );
      await until('an event', () => watch.events.length > 0);
      watch.stop();
      return watch.events[0].object;
    };
    try {
      expect((await firstEvent(before)).code).to.equal(410);
      expect((await firstEvent(after)).metadata.name).to.equal('postgres-c');
    } finally {
      await server.stop();
      await t.cluster.undefine(torch);
    }
  });

  it('keeps its names from a definition', async () => {
    const rivals = [definition('ApplicationSummary'), definition('Applicationsummarie')];
    for (const rival of rivals) await t.api.must('post', DEFINITIONS, rival);
    try {
      // A kind that is not known makes the server catch up with the definitions.
      answer(await t.api.get(appsPath(t.namespace, 'applicationsummarys')), 404);
      const { resources } = await t.api.must('get', APPS);
      expect(resources.filter(({ name }: any) => name.startsWith('applicationsummar'))).to.eql([
        {
          name: 'applicationsummaries',
          singularName: 'applicationsummary',
          namespaced: true,
          kind: 'ApplicationSummary',
          verbs: ['get', 'list', 'watch'],
        },
      ]);
    } finally {
      for (const { metadata } of rivals) await t.api.delete(`${DEFINITIONS}/${metadata.name}`);
    }
  });

  it('is a table for kubectl, is not among `cozy`, and takes no write', async () => {
    await t.create('a');
    const get = async (...args: string[]) => (await t.cluster.mustKubectl(['get', '-n', t.namespace, ...args])).stdout;
    expect((await get('applicationsummaries', '-o', 'wide')).replace(/ +/g, ' ')).to.match(
      /^NAME KIND APPLICATION READY WORKLOADS AGE VERSION STATUS\npostgres-a Postgres a Unknown <none> \w+ <unknown> Waiting for Flux\n$/,
    );
    expect(await get('cozy', '-o', 'name')).to.equal('postgres.apps.cozystack.io/a\n');
    answer(await t.api.delete(`${path}/postgres-a`), 405);
  });
});
