import { expect } from 'chai';
import fc from 'fast-check';
import { decodeBody } from '../../apis/codec/body.js';
import { parseJson } from '../../apis/codec/json-codec.js';
import { encodeYaml } from '../../apis/codec/yaml-codec.js';
import { checkSupportedFields, matchesFields, parseFieldSelector } from '../../apis/meta/field-selector.js';
import { jsonEqual, stringify } from '../../apis/meta/json.js';
import { matchesLabels, parseLabelSelector } from '../../apis/meta/label-selector.js';
import { decodeObjectMeta, validateObjectMeta } from '../../apis/meta/object-meta.js';
import { Quantity } from '../../apis/meta/quantity.js';
import { StatusError } from '../../apis/meta/status.js';
import { applyJsonPatch, parseJsonPatch } from '../../apis/patch/json-patch.js';
import { applyMergePatch } from '../../apis/patch/merge-patch.js';
import { JSON_PATCH, MERGE_PATCH, testCluster, type ApiClient } from '../support/cluster.js';
import { definition, TWIN_GROUP } from '../support/objects.js';
import { jsonObject, outcome, SEED, soup } from './samples.js';

const TYPE = { apiVersion: `${TWIN_GROUP}/v1alpha1`, kind: 'Parity' };
const SPEC = { n: 1, nil: null, list: [1, 2, 3], map: { a: 'b' }, 'a/b~': 1 };
const LABELS = { none: {}, blank: { a: '' }, one: { a: '1', in: 'in' }, two: { a: 'a', b: '2' } };

const words = (text: string) => text.trim().split(/\s+/);
const sample = <T>(inputs: fc.Arbitrary<T>, numRuns: number) => fc.sample(inputs, { seed: SEED, numRuns });

describe('the codecs, beside kube-apiserver', () => {
  let api: ApiClient;
  let namespace: string;
  let path: string;

  before(async () => {
    const cluster = await testCluster();
    api = cluster.admin;
    namespace = await cluster.namespace();
    path = (await cluster.twin(definition(TYPE.kind))).path(namespace);
    for (const [name, labels] of Object.entries(LABELS)) {
      await api.must('post', path, { ...TYPE, metadata: { name, labels }, spec: SPEC });
    }
  });

  /** Each input must give both sides the same value, or the same error code. */
  async function compare<T>(
    inputs: T[],
    ours: (input: T) => unknown,
    send: (input: T) => ReturnType<ApiClient['send']>,
    pick: (body: any) => unknown = (body) => body.spec,
  ) {
    const differences = [];
    for (const input of inputs) {
      const reply = await send(input);
      const expected = reply.code < 300 ? pick(parseJson(reply.text)) : `error ${reply.code}`;
      const result = outcome(() => ours(input));
      const actual = result instanceof StatusError ? `error ${result.code}` : result;
      if (!jsonEqual(actual, expected)) differences.push(stringify({ input, expected, actual }));
    }
    expect(differences).to.deep.equal([]);
  }

  const names = Object.keys(LABELS).sort() as (keyof typeof LABELS)[];
  const listedNames = (list: any) => list.items.map((item: any) => item.metadata.name);
  const list = (parameter: string) => (text: string) => api.get(`${path}?${parameter}=${encodeURIComponent(text)}`);
  const dryRun = (body: unknown, type = 'json') =>
    api.post(`${path}?dryRun=All`, body, { 'content-type': `application/${type}` });
  const patch = (type: string) => (body: unknown) => api.patch(`${path}/none?dryRun=All`, body, type);

  it('select by the same labels', () => {
    const table = ['a in ()', 'a in (,)', 'a in (1,,a)', 'a notin (a,)', 'in in (in)', 'a=,b', '! a', 'a>0', 'a<+2'];
    const random = sample(soup([...'aab1,,=!()<> ', 'a in (', 'a notin (', 'in', 'a=', '!='], 5), 250);
    const ours = (text: string) => {
      const requirements = parseLabelSelector(text);
      return names.filter((name) => matchesLabels(requirements, LABELS[name]));
    };
    return compare([...table, 'a>9223372036854775808', ...random], ours, list('labelSelector'), listedNames);
  });

  it('select by the same fields', () => {
    const random = sample(
      soup([...'\\,,=! ', 'metadata.name=', 'metadata.name!=', 'metadata.namespace', 'one'], 4),
      150,
    );
    const ours = (text: string) => {
      const requirements = parseFieldSelector(text);
      checkSupportedFields(requirements);
      return names.filter((name) => matchesFields(requirements, { name, namespace }));
    };
    return compare(['metadata.name==one', 'metadata.name!=a\\,b', ...random], ours, list('fieldSelector'), listedNames);
  });

  const yamlBody = (spec: string) => `${encodeYaml({ ...TYPE, metadata: { name: 'a' } })}spec:\n${spec}`;
  const compareYaml = (specs: string[]) =>
    compare(
      specs,
      (spec) => (decodeBody(Buffer.from(yamlBody(spec)), 'yaml').value as any).spec,
      (spec) => dryRun(yamlBody(spec), 'yaml'),
    );

  it('read the same YAML scalars, as values and as keys', () => {
    const scalars = words(`
      y Yes yEs OFF n ~ Null nULL 0755 0o17 0O17 089 -0x1F 0X1f 0b101 -0b11 0x 1_000 1__ _1 +1 -0 00 1. .5 -.5 +.5e1
      .5_0 ._5 1e3 1E+3 1e 1.10 1e6 123456.7 1e-5 0.1234567890123 1e39 1e400 1e-400 1:30 2024-01-01 2024-01-01T00:00:00Z
      9007199254740993 -9223372036854775808 -9223372036854775809 18446744073709551616 .inf -.INF .nan = 1.2.3 "<<"`);
    const random = sample(soup([...'0178_.e-+xbo'], 5), 60).map((text) => `0${text}`);
    return compareYaml([...scalars, ...random].flatMap((text) => [` v: ${text}`, ` ${text}: v`]));
  });

  it('read the same YAML structures', () => {
    const tagged = words('str int float bool null binary custom').flatMap((tag) =>
      words('1 "1" 1.5 yes ~ aGk= /w==').map((text) => ` v: !!${tag} ${text}`),
    );
    return compareYaml([
      ...tagged,
      ' v: ! 1',
      ' v: !<tag:yaml.org,2002:int> "1"',
      ' v: !!binary |\n  aGVs\n  bG8=\n',
      ' v: !!set {a, b}',
      ' v: <<',
      ' a: &a {p: 1, q: 1}\n b: {<<: *a, p: 2}\n c: {p: 2, <<: *a}\n d: {<<: [{p: 3}, *a]}',
      ' a: {<<: 1}',
      ' a: {<<: }',
      ' a: &a [*a]',
      ' a: &a [&a 1, *a]\n b: *a',
      ' a: &a k\n *a : 1',
      ' a: *b',
      ' a: 1\n a: 2',
      ' a: {p: 1}\n a: {q: 2}',
      ' ? [a]\n : 1',
      ' __proto__: {constructor: 1}',
      ' a: [\n  1,\n ]\n b: {\n c: 2\n}',
      ' a:\n - - b: "c\nd\n\ne"\n - \'f\ng\'',
      ' a: [1,\n\t2]',
      ' a: [1\n b: 2',
      ' a: "b\n---\nc"',
      ' a: >-\n  b\n  c\n\n  d\n e: |+\n  f\n\n',
      ...words('| |+ |- >').flatMap((header) =>
        ['', '\n ', '\n\n  ', '\n    '].map((end) => ` a: ${header}\n  b${end}`),
      ),
      ' a: |\r\n  b\r\n c: d\r\n',
      ' a: "\\x41\\u00e9\\U0001F600\\N\\0"',
      ' a: {"b":1, c: [d:e, f: g], h}',
      ' a: b #c\n d: e#f',
      ' a:\tb',
      ' a: 1\n\tb: 2',
      ' a: b: c',
      ' a: 1\n---\nspec: 2',
    ]);
  });

  it('write YAML that it reads back', () => {
    const body = (spec: unknown) => encodeYaml({ ...TYPE, metadata: { name: 'a' }, spec });
    return compare(
      sample(jsonObject, 200),
      (spec) => spec,
      (spec) => dryRun(body(spec), 'yaml'),
    );
  });

  it('read the same JSON', () => {
    const body = (text: string) =>
      `${stringify({ ...TYPE, metadata: { name: 'a' } }).slice(0, -1)},"spec":{"v":${text}}}`;
    return compare(
      words(String.raw`1e400 -1e400 1e-400 1.0 01 1. +1 9007199254740993 "\ud800" "\udc00\ud83d\ude00" "\x" [1,] NaN`),
      (text) => (decodeBody(Buffer.from(body(text)), 'json').value as any).spec,
      (text) => dryRun(body(text)),
    );
  });

  it('print the same quantities', () => {
    // A volume's size limit is stored as it is, whereas a quota is rounded to thousandths.
    const pod = (sizeLimit: string) => ({
      metadata: { name: 'a' },
      template: {
        spec: { containers: [{ name: 'a', image: 'a' }], volumes: [{ name: 'a', emptyDir: { sizeLimit } }] },
      },
    });
    const ours = (text: string) => {
      try {
        return String(Quantity.parse(text));
      } catch {
        return 'error 400';
      }
    };
    const amounts = words('0 1 1.5 0.5 .25 1000 1024 0.0001 2048.00 0.0000000001 7.99 9223372036854775808');
    const units = ['', ...words('n m k Ki Gi Ei e3 e-6')];
    const grid = amounts.flatMap((amount) => units.map((unit) => amount + unit));
    return compare(
      // Kubernetes echoes a few spellings that are not canonical, such as 1e+06. None of those is here.
      [...grid, ...words('1K 1ki 1GB 1e 1e1.5 1.2.3 + . Mi e3 1E 1e+04')],
      ours,
      (text) => api.post(`/api/v1/namespaces/${namespace}/podtemplates?dryRun=All`, pod(text)),
      (body) => body.template.spec.volumes[0].emptyDir.sizeLimit,
    );
  });

  it('apply JSON patches alike', () => {
    const places = words(
      'n nil absent absent/a n/a nil/a a~1b~0 map/ list/0 list/3 list/- list/-1 list/-4 list/01 list/a',
    );
    const operations = places.flatMap((place) => {
      const path = `/spec/${place}`;
      return [
        ...['add', 'remove', 'replace', 'test'].map((op) => ({ op, path, value: 1 })),
        { op: 'test', path, value: null },
        ...['move', 'copy'].flatMap((op) => [
          { op, from: path, path: '/spec/list/1' },
          { op, from: '/spec/map', path },
        ]),
      ];
    });
    const doubling = Array(30).fill({ op: 'copy', from: '/spec/list', path: '/spec/list/-' });
    const odd = [{}, { op: 'other', path: '/spec/n' }, { op: 'add', path: '/spec/a' }, { op: 'remove', path: '' }, 1];
    return compare(
      [{}, [], doubling, ...[...operations, ...odd].map((operation) => [operation])],
      (body: any) => (applyJsonPatch({ spec: SPEC }, parseJsonPatch(body)) as any).spec,
      patch(JSON_PATCH),
    );
  });

  it('apply merge patches alike', () => {
    const values = [null, 1, {}, { a: null, b: { c: null } }, [null, 1], [{ a: null }], [[{ a: null }]]];
    return compare(
      words('n nil absent list map').flatMap((key) => values.map((value) => ({ spec: { [key]: value } }))),
      (body: any) => (applyMergePatch({ spec: SPEC }, body) as any).spec,
      patch(MERGE_PATCH),
    );
  });

  it('judge metadata alike', async () => {
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'a', uid: '1' };
    const keys = ['a', 'A.b/c', 'a.b/C', '/a', 'a/b/c', 'a b', 'é', 'a'.repeat(64)];
    const cases: any[] = [
      ...keys.flatMap((key) => [{ labels: { [key]: key } }, { annotations: { [key]: key } }, { finalizers: [key] }]),
      ...[null, 1, true, [], {}].flatMap((value) => [{ labels: { a: value } }, { finalizers: [value] }]),
      ...[262_143, 262_144].map((length) => ({ annotations: { a: 'x'.repeat(length) } })),
      { annotations: { a: 'é'.repeat(131_072) } },
      { finalizers: ['orphan', 'foregroundDeletion'] },
      ...words('apps/v1 apps/ a/b/c /v1').map((apiVersion) => ({ ownerReferences: [{ ...owner, apiVersion }] })),
      ...[{}, null, { ...owner, kind: 'Event' }, { ...owner, controller: 'yes' }].map((one) => ({
        ownerReferences: [one],
      })),
      { ownerReferences: ['1', '2'].map((uid) => ({ ...owner, uid, controller: true })) },
      ...['1', 1.5, 1].map((generation) => ({ generation })),
      ...words('2026-02-28T00:00:00+01:00 2026-02-30T00:00:00Z 2026-01-01').map((time) => ({
        creationTimestamp: time,
      })),
      { labels: [] },
      { uid: 1 },
    ];
    const summary = ({ labels, annotations, finalizers, ownerReferences }: any, causes: any[] = []) =>
      causes.length > 0
        ? [...new Set(causes.map(({ field, reason }) => `${field} ${reason}`))].sort()
        : { labels, annotations, finalizers, ownerReferences };
    const ours = (given: any) => {
      const { metadata } = decodeObjectMeta(given);
      return summary(metadata, validateObjectMeta(metadata));
    };
    const send = async (given: any) => {
      const reply = await dryRun({ ...TYPE, metadata: { name: 'a', ...given } });
      // The causes of a 422 are compared like a value.
      return reply.code === 422 ? { ...reply, code: 200 } : reply;
    };
    await compare(cases, ours, send, (body) => summary(body.metadata, body.details?.causes));
  });
});
