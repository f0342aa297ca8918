import { expect } from 'chai';
import { twinCrd } from '../../../hack/bench/twin-crd.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';
import { definition, DEFINITIONS, TWIN_GROUP } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { answer, databases, kindIn } from './fixture.js';

const TABLE = { accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' };
const COLUMNS_KEY = 'apps.cozystack.io/printer-columns';
const FIELDS_KEY = 'apps.cozystack.io/selectable-fields';

const SCHEMA = {
  type: 'object',
  properties: {
    color: { type: 'string', default: 'red' },
    count: { type: 'integer' },
    shiny: { type: 'boolean' },
  },
};
const PATHS = [
  '.spec.color',
  ".spec['color']",
  '.spec.ports',
  ...['0', '-1', '3', '-4', '*', '1:', '-2:', ':1', '1:9', '1::2', '2,0'].map((index) => `.spec.ports[${index}].name`),
  ...[
    '@.name=="b)"',
    "@.name == 'c'",
    '@.name!="a"',
    '@.port>80',
    '@.port<=80',
    '@.port=="80"',
    '@.tls',
    '@.tls==false',
  ].map((filter) => `.spec.ports[?(${filter})].name`),
  '.spec.ports[*].tls',
  '.spec.color[0]',
  '.spec.one.*',
  '.spec.one.a\\.b/c',
  '.spec..port',
  '.spec.constructor',
  '.metadata.name',
];
const COLUMNS = [
  ...['string', 'integer', 'number', 'boolean', 'date'].map((type) => ({ type, jsonPath: '.spec.any' })),
  { type: 'integer', jsonPath: '.spec.count', format: 'int64', priority: 1 },
  ...PATHS.map((jsonPath) => ({ type: 'string', jsonPath })),
].map((column) => ({ name: `${column.type} ${column.jsonPath}`, description: 'A column.', ...column }));
const FIELDS = ['color', 'count', 'shiny'].map((key) => ({ jsonPath: `.spec.${key}` }));
const ANNOTATIONS = { [COLUMNS_KEY]: JSON.stringify(COLUMNS), [FIELDS_KEY]: JSON.stringify(FIELDS) };
const MARBLE = definition('Marble', SCHEMA, ANNOTATIONS);

describe('printer columns and selectable fields', () => {
  let cluster: TestCluster;
  let t: Awaited<ReturnType<typeof kindIn>>;
  let twinPath: string;

  const namesOf = ({ items }: any) => items.map(({ metadata }: any) => metadata.name);
  const selected = (path: string, selector: string) => `${path}?fieldSelector=${encodeURIComponent(selector)}`;
  const createBoth = async (name: string, spec: string | object) => {
    const text = typeof spec === 'string' ? spec : JSON.stringify(spec);
    for (const path of [t.path, twinPath]) {
      const apiVersion = path.split('/').slice(2, 4).join('/');
      const body = `{"apiVersion":"${apiVersion}","kind":"Marble","metadata":{"name":"${name}"},"spec":${text}}`;
      await t.api.must('post', path, body);
    }
  };
  const annotate = (annotations: object) => t.api.must('patch', `${DEFINITIONS}/marble`, { metadata: { annotations } });

  before(async () => {
    cluster = await testCluster();
    await cluster.server();
    const crd: any = twinCrd(MARBLE.spec.application, SCHEMA, COLUMNS);
    crd.spec.versions[0].selectableFields = FIELDS;
    await Promise.all([cluster.define(MARBLE), cluster.installCrd(crd)]);
  });
  after(() => cluster.undefine(MARBLE));
  beforeEach(async () => {
    t = await kindIn('Marble', 'marbles', 'marble-');
    twinPath = `/apis/${TWIN_GROUP}/v1alpha1/namespaces/${t.namespace}/marbles`;
  });

  it('give the cells that a CRD gives, between the built-in columns and STATUS', async () => {
    const values = [
      'text',
      '',
      7,
      -2.5,
      true,
      [1, 'a'],
      { b: 1, a: null },
      '2001-02-03T04:05:06+01:00',
      '2001-02-03',
      '2999-01-01T00:00:00Z',
    ];
    await Promise.all(values.map((any, index) => createBoth(`any${index}`, { any })));
    const ports = [
      { name: 'a', port: 80 },
      { name: 'b)', port: 443, tls: true },
      { name: 'c', port: 8080, tls: false },
    ];
    await createBoth('paths', { color: 'blue', ports, one: { 'a.b/c': 'dotted' } });
    await createBoth('wide', '{"count":9007199254740993,"ports":[]}');

    const [ours, theirs] = await Promise.all([t.path, twinPath].map((path) => t.api.get(path, TABLE)));
    expect(ours.body.columnDefinitions.slice(5, -1)).to.eql(theirs.body.columnDefinitions.slice(1));
    const byColumn = ({ body }: any, first: number) =>
      body.rows.map(({ cells }: any) => Object.fromEntries(COLUMNS.map(({ name }, i) => [name, cells[first + i]])));
    expect(byColumn(ours, 5)).to.eql(byColumn(theirs, 1));
    for (const { text } of [ours, theirs]) expect(text).to.include(',9007199254740993,');
  });

  it('select what a CRD selects, from memory and from the host', async () => {
    const long = 'x'.repeat(100);
    await createBoth('a', {});
    await createBoth('b', { color: 'blue', count: 2, shiny: true });
    await createBoth('c', { color: long, count: 0, shiny: false });
    // A worker thread converts this one.
    await createBoth('d', { count: 2, many: Array.from({ length: 5000 }, (_, index) => index) });
    const selectors = [
      'spec.color=red',
      'spec.color!=red',
      'spec.count=2,spec.color==red',
      'spec.count=',
      'spec.count=0',
    ];
    selectors.push(
      'spec.shiny=false',
      'spec.shiny!=true,metadata.name!=a',
      `spec.color=${long}`,
      `spec.color=${long}x`,
    );
    for (const selector of selectors) {
      const theirs = await t.api.must('get', selected(twinPath, selector));
      // No application has the CRD's version, so only the host can answer for it.
      for (const query of ['', `&resourceVersionMatch=Exact&resourceVersion=${theirs.metadata.resourceVersion}`]) {
        expect(namesOf(await t.api.must('get', selected(t.path, selector) + query)), selector).to.eql(namesOf(theirs));
      }
    }
    const refusals = await Promise.all([t.path, twinPath].map((path) => t.api.get(selected(path, 'spec.any=1'))));
    expect(answer(refusals[0], 400)).to.eql(refusals[1].body);

    const red = `${selected(t.path, 'spec.color=red')}&limit=1`;
    const first = await t.api.must('get', red);
    const second = await t.api.must('get', `${red}&continue=${encodeURIComponent(first.metadata.continue)}`);
    expect([first, second].map(namesOf)).to.eql([['a'], ['d']]);
    await t.api.must('delete', selected(t.path, 'spec.count=2'));
    expect(namesOf(await t.api.must('get', t.path))).to.eql(['a', 'c']);
  });

  it('add an object to a watch when it enters the selector, and delete it when it leaves', async () => {
    await createBoth('a', {});
    const streams = [];
    for (const path of [t.path, twinPath]) {
      const { resourceVersion } = (await t.api.must('get', `${path}/a`)).metadata;
      const watch = await openWatch<any>(
        t.api,
        `${selected(path, 'spec.color=blue')}&watch=true&resourceVersion=${resourceVersion}`,
      );
      for (const spec of [{ count: 1 }, { color: 'blue' }, { count: 2 }, { color: 'green' }]) {
        await t.api.must('patch', `${path}/a`, { spec });
      }
      await until('the last event', () => watch.events.at(-1)?.type === 'DELETED');
      watch.stop();
      streams.push(watch.events.map(({ type, object }) => [type, object.spec]));
    }
    expect(streams[0]).to.eql(streams[1]).and.have.length(3);
  });

  it('keep a huge value to one short line', async () => {
    await t.create('a', { any: `one\r\n\u001b[2Jtwo${'x'.repeat(400_000)}` });
    const { rows } = await t.api.must('get', t.path, TABLE);
    expect(rows[0].cells[5]).to.match(/^one \[2Jtwox{400,512}\.\.\.$/);
  });

  it('are published as a CRD publishes them', async () => {
    const extensionsOf = async (client: any, group: string) => {
      const { body } = await client.get(`/openapi/v3/apis/${group}/v1alpha1`);
      const models = Object.entries<any>(body?.components?.schemas ?? {}).filter(([name]) =>
        /\.Marble(List)?$/.test(name),
      );
      return models.length > 0 && models.map(([, model]) => model['x-kubernetes-selectable-fields']);
    };
    const theirs = await until("the CRD's OpenAPI", () => extensionsOf(t.api, TWIN_GROUP));
    expect(await extensionsOf((await cluster.server()).admin, 'apps.cozystack.io')).to.eql(theirs);
  });

  for (const [key, isInForce] of [
    [COLUMNS_KEY, async () => (await t.api.must('get', t.path, TABLE)).columnDefinitions.length > 6],
    [FIELDS_KEY, async () => (await t.api.get(selected(t.path, 'spec.color=red'))).code === 200],
  ] as const) {
    it(`end the watches when ${key} changes, and ignore one with a mistake`, async () => {
      await t.create('a');
      const watch = await openWatch<any>(t.api, `${t.path}?watch=true`);
      await annotate({ [key]: '[{"jsonPath": "spec"}]' });
      await until('the end', () => watch.ended);
      expect(watch.events.at(-1)?.object.code).to.equal(410);
      expect(await isInForce()).to.equal(false);
      await t.create('b');
      await annotate(ANNOTATIONS);
      await until('the annotation to be in force', isInForce);
    });
  }
});

describe('the STATUS column', () => {
  it("shows Flux's message on one line, and only with -o wide", async () => {
    const t = await databases();
    const get = async (...args: string[]) =>
      (await t.cluster.mustKubectl(['get', 'postgres', '-n', t.namespace, ...args])).stdout.replace(/ +/g, ' ');
    await t.create('a');
    const ready = {
      type: 'Ready',
      status: 'False',
      reason: 'InstallFailed',
      message: 'no room:\n\t- for the volume\n',
    };
    const conditions = [{ ...ready, lastTransitionTime: '2001-01-01T00:00:00Z' }];
    await t.api.must('patch', `${t.releases}/postgres-a/status`, { status: { conditions } });
    expect(await get('a', '-o', 'wide')).to.match(/ STATUS\na False .* no room: - for the volume\n$/);
    expect(await get()).to.match(/^NAME READY WORKLOADS AGE VERSION ENGINE REPLICAS SIZE\na .* v18 2 10Gi\n$/);
  });
});
