import { expect } from 'chai';
import fc from 'fast-check';
import { installObjects } from '../../../controlplane/manifests.js';
import { APPLY_PATCH, SERVER_USER, startCluster, type TestCluster } from '../../support/cluster.js';
import { application, appsPath, definition, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { list, policy, workspace } from './workspace.js';

const SEED = Number(process.env.PROPERTY_SEED ?? 20_261_231);
const CASES = Number(process.env.PROPERTY_RUNS ?? 150);
const STRICT = 'fieldValidation=Strict&fieldManager=kubectl';
const VALUES =
  '_cluster:\n  image: golden\n  worker-image: {catalog: "true", factory-url: "https://factory.example.com"}\n';

const CRATE = definition(
  'Crate',
  {
    type: 'object',
    'x-kubernetes-validations': [{ rule: 'self.min <= self.max', message: 'min is above max', fieldPath: '.min' }],
    properties: {
      min: { type: 'integer', default: 1, minimum: 0 },
      max: { type: 'integer', default: 3 },
      image: { type: 'string' },
      zone: { type: 'string', default: 'a', 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
    },
  },
  { 'apps.cozystack.io/create-defaults': JSON.stringify([{ path: 'image', from: '_cluster.image' }]) },
);

const withSpec = (expression: string) => [{ name: 'applies', expression }];
const POLICIES = [
  ...policy(
    'limit',
    {
      paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
      matchConditions: withSpec('has(object.spec.replicas)'),
      validations: [{ expression: 'object.spec.replicas <= int(params.data.most)', reason: 'Forbidden' }],
    },
    {
      paramRef: { name: 'limits', parameterNotFoundAction: 'Allow' },
      matchResources: { namespaceSelector: { matchLabels: { tier: 'small' } } },
    },
  ),
  ...policy(
    'raise',
    {
      reinvocationPolicy: 'Never',
      matchConditions: withSpec('object.kind == "Crate" && object.spec.min == 2'),
      mutations: [
        { patchType: 'JSONPatch', jsonPatch: { expression: '[JSONPatch{op: "add", path: "/spec/max", value: 7}]' } },
      ],
    },
    {},
    'MutatingAdmissionPolicy',
  ),
  ...policy('shrink', {
    validations: [{ expression: 'oldObject == null || oldObject.spec.?max.orValue(0) <= object.spec.?max.orValue(0)' }],
  }),
  ...policy(
    'unlabelled',
    { validations: [{ expression: 'has(object.metadata.labels)' }] },
    { validationActions: ['Warn'] },
  ),
];

/** Mostly one of the good values, and otherwise a bad one. */
const mostly = (good: unknown[], bad: unknown[]) =>
  fc.oneof({ weight: 15, arbitrary: fc.constantFrom(...good) }, { weight: 1, arbitrary: fc.constantFrom(...bad) });
const someOf = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const SPECS = {
  Postgres: someOf({
    replicas: mostly([2, 5, 7, null], [0, 'two', 1.5]),
    size: mostly(['1Gi', '10Gi', 5], ['big', true]),
    version: mostly(['v18', 'v16'], ['v1', 17]),
    storageClass: mostly(['', 'fast'], [[]]),
    users: mostly([{}, { 'a.b': {} }, { ann: { password: 'x' } }], [{ ann: { replication: 'yes' } }, []]),
    databases: mostly([[], [{ name: 'a' }]], [[{}], [{ name: 'a' }, { name: 'a' }]]),
    sise: fc.constant('1Gi'),
  }),
  Crate: someOf({
    min: mostly([0, 1, 2], [9, -1]),
    max: mostly([3, 5, null], ['x', 0]),
    image: mostly(['golden', 'own', '', null], [1]),
    zone: mostly(['a', 'b'], [{}]),
  }),
  KubernetesNodes: fc.record(
    { cluster: mostly(['k'], [1]), minReplicas: mostly([0, 1], [-1, '1']) },
    { noNullPrototype: true },
  ),
};
const PLURALS = { Postgres: 'postgreses', Crate: 'crates', KubernetesNodes: 'kubernetesnodeses' };

const anyCase = fc.constantFrom(...Object.keys(SPECS)).chain((kind) =>
  fc.record({
    kind: fc.constant(kind),
    specs: fc.tuple(SPECS[kind], SPECS[kind]),
    suffix: mostly([''], ['-UPPER', '-'.repeat(60) + 'x']),
    labels: mostly([undefined, { team: 'shop' }], [{ 'bad key': 'x' }, { n: 1 }]),
    extra: mostly([{}, {}, { status: {} }], [{ sepc: {} }, { spec: { _reserved: 1 } }, { spec: [] }]),
    small: fc.boolean(),
  }),
);

describe('validate and render, beside a real server', () => {
  let cluster: TestCluster;
  let namespaces: string[];
  let creates: any[];
  let updates: any[];
  let exported: string;
  const pathOf = ({ kind, metadata }) => appsPath(metadata.namespace, PLURALS[kind]);
  const apply = (object) =>
    cluster.admin.patch<any>(`${pathOf(object)}/${object.metadata.name}?${STRICT}`, object, APPLY_PATCH);
  const filesOf = (folder: string, objects: any[]) =>
    Object.fromEntries(objects.map((one) => [`${folder}/${one.metadata.name}.json`, one]));

  before(async function () {
    this.timeout(120_000);
    const apiserverArgs = [
      '--feature-gates=MutatingAdmissionPolicy=true',
      '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
    ];
    cluster = await startCluster({ apiserverArgs });
    namespaces = [await cluster.namespace('large'), await cluster.namespace('small', { tier: 'small' })];
    const limits = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'limits', namespace: namespaces[1] },
      data: { most: '3' },
    };
    await cluster.grant(SERVER_USER, [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] }]);
    await cluster.setPlatformValues(VALUES);
    await installObjects(cluster.admin, [CRATE, limits, ...POLICIES] as any);
    await cluster.server();
    const probe = application('Crate', 'probe', { min: 2 }, { namespace: namespaces[0] });
    await until(
      'the policies to hold',
      async () => (await cluster.admin.post<any>(`${pathOf(probe)}?dryRun=All`, probe)).body.spec?.max === 7,
    );

    const types = ['applicationdefinitions', 'namespaces', 'configmaps', 'secrets'];
    for (const type of ['validating', 'mutating'])
      types.push(`${type}admissionpolicies`, `${type}admissionpolicybindings`);
    exported = (await cluster.mustKubectl(['get', types.join(), '-A', '-o', 'yaml'])).stdout;

    const cases = fc.sample(anyCase, { seed: SEED, numRuns: CASES, unbiased: true });
    [creates, updates] = [0, 1].map((version) =>
      cases.map(({ kind, specs, suffix, labels, extra, small }: any, i) => ({
        ...application(kind, `k-${i}${suffix}`, specs[version], { namespace: namespaces[Number(small)], labels }),
        ...extra,
      })),
    ) as [any[], any[]];
  });
  after(() => cluster.stop());

  /** The answer in the terms of validate's findings. */
  function verdictOf({ code, body, warnings }) {
    const texts = warnings.map((line: string) => JSON.parse(line.replace('299 - ', '')));
    if (code < 300) return { errors: [], warnings: texts.sort() };
    const unknown = body.message.includes('strict decoding') ? body.message.match(/unknown field "[^"]*"/g) : undefined;
    const causes = body.details?.causes?.map(({ field, message }) => (field ? `${field}: ${message}` : message));
    return {
      errors: (unknown ?? causes ?? [body.message]).map((text) => `${code} ${text}`).sort(),
      warnings: texts.sort(),
    };
  }

  function findingsOn({ metadata }, findings: any[]) {
    const own = findings.filter(({ object }) => object.name === metadata.name);
    const texts = (wanted: string) =>
      own
        .filter(({ severity }) => severity === wanted)
        .map(({ code, message }) => (code ? `${code} ${message}` : message));
    return { errors: texts('error').sort(), warnings: texts('warning').sort() };
  }

  it('agree on the verdict, the causes and the stored release of a create, from files and from the cluster', async () => {
    const { validate, run, write } = workspace({ ...filesOf('apps', creates), 'platform.yaml': exported });
    const fromFiles = await validate('apps', '--platform', 'platform.yaml');
    const fromCluster = await validate('apps', '--kubeconfig', cluster.controlPlane.adminKubeconfig);
    expect(fromCluster.findings).to.deep.equal(fromFiles.findings);
    expect(
      [fromFiles.notJudged, fromCluster.notJudged].flat().filter((text) => !text.startsWith('webhooks')),
    ).to.deep.equal([]);

    const accepted: any[] = [];
    const codes = new Set<number>();
    for (const object of creates) {
      const reply = await cluster.admin.post<any>(`${pathOf(object)}?${STRICT}`, object);
      expect(findingsOn(object, fromFiles.findings), JSON.stringify(object)).to.deep.equal(verdictOf(reply));
      if (reply.code === 201) accepted.push(object);
      codes.add(reply.code);
    }
    expect([...codes]).to.include.members([201, 400, 403, 422]);

    write('accepted.json', list(accepted));
    const { items } = JSON.parse(
      (await run(['render', 'accepted.json', '--platform', 'platform.yaml', '-o', 'json'])).stdout,
    );
    expect(items).to.have.length(accepted.length);
    for (const { metadata, spec } of items) {
      const stored = await cluster.admin.must<any>('get', `${releasesPath(metadata.namespace)}/${metadata.name}`);
      expect(spec).to.deep.equal(stored.spec);
      expect(metadata.labels).to.deep.equal(stored.metadata.labels);
      expect(stored.metadata.annotations).to.include(metadata.annotations);
    }
  });

  it('agree on the verdict and the causes of an update', async () => {
    const renamed = (object) => ({ ...object, metadata: { ...object.metadata, name: `${object.metadata.name}-u` } });
    const pairs: any[][] = [];
    for (const [i, object] of creates.entries())
      if ((await apply(renamed(object))).code === 201) pairs.push([renamed(object), renamed(updates[i])]);
    const { validate } = workspace({
      ...filesOf(
        'old',
        pairs.map(([old]) => old),
      ),
      ...filesOf(
        'new',
        pairs.map(([, next]) => next),
      ),
      'platform.yaml': exported,
    });
    const { findings } = await validate('new', '--previous', 'old', '--platform', 'platform.yaml');
    for (const pair of pairs)
      expect(findingsOn(pair[1], findings), JSON.stringify(pair)).to.deep.equal(verdictOf(await apply(pair[1])));
    expect(JSON.stringify(findings)).to.include('immutable').and.include("'shrink'");
  });

  it('reads what a tenant may, and says what that leaves out', async () => {
    await cluster.grant('tenant', [
      { apiGroups: ['cozystack.io'], resources: ['applicationdefinitions'], verbs: ['list'] },
    ]);
    const { validate, run, write } = workspace({ 'app.json': application('Crate', 'a', { min: -1 }) });
    const config = JSON.parse((await cluster.mustKubectl(['config', 'view', '--raw', '-o', 'json'])).stdout);
    for (const user of ['tenant', 'stranger'])
      write(user, { ...config, users: [{ ...config.users[0], user: { token: cluster.controlPlane.token(user) } }] });

    const { status, findings, notJudged } = await validate('app.json', '--kubeconfig', 'tenant');
    expect([status, findings[0].field]).to.deep.equal([1, 'spec.min']);
    expect(notJudged.join())
      .to.include('you may not list validatingadmissionpolic')
      .and.include('you may not get the Secret');
    const refused = await run(['validate', 'app.json', '--kubeconfig', 'stranger']);
    expect(refused.status).to.equal(2);
    expect(refused.stderr).to.include('cannot list the ApplicationDefinitions');
  });
});
