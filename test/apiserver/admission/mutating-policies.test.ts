import { expect } from 'chai';
import { permissionsFor, rbacRules } from '../../../diagnostics/permissions.js';
import { OWN_GROUPS } from '../../../registry/groups.js';
import { cli } from '../../cmd/cli.js';
import { APPLY_PATCH, startCluster } from '../../support/cluster.js';
import { application, appsPath, definition, releasesPath, TWIN_GROUP } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { GROUP, patching, rules, side, Stage } from './stage.js';

const apply = (expression: string) => ({ patchType: 'ApplyConfiguration', applyConfiguration: { expression } });
const jsonPatch = (expression: string) => ({ patchType: 'JSONPatch', jsonPatch: { expression } });
const setting = (fields: string) => apply(`Object{spec: Object.spec{${fields}}}`);
const operation = (fields: string) => jsonPatch(`[JSONPatch{${fields}}]`);
const appending = (text: string) => setting(`trail: object.spec.?trail.orValue("") + ${text}`);
const running = (...mutations: object[]) => ({ mutations });
const conditions = (...all: string[]) => all.map((expression, i) => ({ name: `c${i}`, expression }));
const paramRef = (ref: object, parameterNotFoundAction = 'Deny') => ({ paramRef: { ...ref, parameterNotFoundAction } });

const FIVE = running(setting('replicas: 5'));
const BROKEN = setting('size: object.spec.absent');
const BY_PARAM = { ...running(appending('params.data.mark')), paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } };
const SENT = {
  args: ['a'],
  limits: { cpu: '1' },
  ports: [
    { name: 'a', port: 1 },
    { name: 'b', port: 2 },
  ],
};
const IGNORE = { failurePolicy: 'Ignore' };

/** A part of the spec that a create of `SENT` ends up with, or its code. A quoted code has wording of our own. */
type Outcome = object | number | '403';
const CASES: Record<string, [Outcome, policy: object, binding?: object]> = {
  'an apply configuration': [{ replicas: 5 }, FIVE],
  'a nested object, which is merged': [
    { limits: { cpu: '1', memory: '2' } },
    running(setting('limits: Object.spec.limits{memory: "2"}')),
  ],
  'a map in place of a struct': [{ limits: { cpu: '1', memory: '2' } }, running(setting('limits: {"memory": "2"}'))],
  'a list that is a map': [
    { ports: [{ name: 'a', port: 1 }, { name: 'b', port: 7 }, { name: 'c' }] },
    running(setting('ports: [Object.spec.ports{name: "b", port: 7}, Object.spec.ports{name: "c"}]')),
  ],
  'a free-form object': [
    { free: { a: { b: 1 } } },
    running(setting('free: Object.spec.free{a: Object.spec.free.a{b: 1}}')),
  ],
  labels: [{}, running(apply('Object{metadata: Object.metadata{labels: {"team": request.operation}}}'))],
  'an empty object': [{ replicas: 2 }, running(apply('Object{}'))],
  'optional fields': [{ trail: '1Gi' }, running(setting('?trail: object.spec.?size, ?image: object.spec.?absent'))],
  'the namespace and the authorizer': [
    { trail: 'a true' },
    running(
      appending(
        'namespaceObject.metadata.labels.zone + " " + string(authorizer.requestResource.check("get").allowed())',
      ),
    ),
  ],
  'an atomic list': [403, running(setting('args: ["b"]'))],
  'an atomic map': [403, running(setting('selector: {"a": "b"}'))],
  'an atomic list, under Ignore': [
    { args: ['a'], replicas: 2 },
    { ...running(setting('args: ["b"], replicas: 3')), ...IGNORE },
  ],
  'a value of the wrong type': ['403', running(setting('replicas: "many"'))],
  'a label of the wrong type': ['403', running(apply('Object{metadata: Object.metadata{labels: {"a": 1}}}'))],
  'an undeclared field of metadata': ['403', running(apply('Object{metadata: Object.metadata{label: "a"}}'))],
  'a field beside the spec': ['403', running(apply('Object{replicas: 5}'))],
  'a null': ['403', running(setting('limits: Object.spec.limits{cpu: null}'))],
  'a struct that is named after another path': ['403', running(apply('Object{spec: Object.status{replicas: 5}}'))],
  'two list items with one key': ['403', running(setting('ports: [{"name": "c"}, {"name": "c"}]'))],
  'a value that the schema refuses': [422, running(setting('replicas: 50'))],
  'a JSON patch': [{ args: ['a', 'b'] }, running(operation('op: "add", path: "/spec/args/-", value: "b"'))],
  'a struct as a value': [
    { limits: { memory: '3' } },
    running(operation('op: "replace", path: "/spec/limits", value: Object.spec.limits{memory: "3"}')),
  ],
  'a part of the object as a value': [
    { free: { cpu: '1' } },
    running(operation('op: "add", path: "/spec/free", value: object.spec.limits')),
  ],
  'a move': [
    { trail: '1', limits: {} },
    running(operation('op: "move", from: "/spec/limits/cpu", path: "/spec/trail"')),
  ],
  'an escaped key': [
    {},
    running(operation('op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("a.b/c"), value: "d"')),
  ],
  'a duration and bytes as values': [
    { args: ['90s', 'YQ=='] },
    running(operation('op: "add", path: "/spec/args", value: [dyn(duration("90s")), dyn(b"a")]')),
  ],
  'a test that fails, which undoes the patch': [
    { replicas: 2 },
    running(
      jsonPatch(
        '[JSONPatch{op: "add", path: "/spec/replicas", value: 3}, JSONPatch{op: "test", path: "/spec/size", value: "x"}]',
      ),
    ),
  ],
  'the removal of a field with a default': [{ size: '1Gi' }, running(operation('op: "remove", path: "/spec/size"'))],
  'a path that is missing': ['403', running(operation('op: "add", path: "/spec/a/b", value: 1'))],
  'an unknown operation': ['403', running(operation('op: "swap", path: "/spec"'))],
  'an empty patch': [{ replicas: 2 }, running(jsonPatch('false ? [JSONPatch{}] : []'))],
  'mutations and variables, which see earlier mutations': [
    { trail: '0+1+' },
    {
      ...running(appending('variables.c0'), appending('variables.c0')),
      variables: conditions('string(size(object.spec.?trail.orValue("")) / 2) + "+"'),
    },
  ],
  'an expression that fails': [403, running(BROKEN)],
  'two expressions that fail': [403, running(BROKEN, setting('size: object.spec.other'))],
  'a mutation after one that fails, under Ignore': [
    { replicas: 5 },
    { ...running(BROKEN, ...FIVE.mutations), ...IGNORE },
  ],
  'a false condition': [{ replicas: 2 }, { ...FIVE, matchConditions: conditions('object.x == 1', 'false') }],
  'a condition that fails': [403, { ...FIVE, matchConditions: conditions('object.x == 1') }],
  'a condition that fails, under Ignore': [
    { replicas: 2 },
    { ...FIVE, matchConditions: conditions('object.x == 1'), ...IGNORE },
  ],
  'reinvocation of a policy that is alone': [
    { trail: 'aa' },
    { ...running(appending('"a"')), reinvocationPolicy: 'IfNeeded' },
  ],
  'a rule for another operation': [
    { replicas: 2 },
    { ...FIVE, matchConstraints: { resourceRules: rules(['UPDATE']) } },
  ],
  'a binding for other objects': [
    { replicas: 2 },
    FIVE,
    { matchResources: { objectSelector: { matchLabels: { tier: 'tin' } } } },
  ],
  'a parameter': [{ trail: 'x' }, BY_PARAM, paramRef({ name: 'one' })],
  'every parameter that a selector finds': [{ trail: 'xx' }, BY_PARAM, paramRef({ selector: {} })],
  'a missing parameter': [403, BY_PARAM, paramRef({ name: 'absent' })],
  'a missing parameter, under Allow': [{ replicas: 2 }, BY_PARAM, paramRef({ name: 'absent' }, 'Allow')],
  'a missing parameter, under Ignore': [{ replicas: 2 }, { ...BY_PARAM, ...IGNORE }, paramRef({ name: 'absent' })],
  'a parameter kind that is not served': [
    403,
    { ...FIVE, paramKind: { apiVersion: 'absent.example.com/v1', kind: 'Absent' } },
    paramRef({ name: 'a' }),
  ],
};

describe('MutatingAdmissionPolicy', () => {
  const apiserverArgs: string[] = [];
  let stage: Stage;

  const serving = (version: string) => `--runtime-config=admissionregistration.k8s.io/${version}=true`;
  const dryRun = (namespace: string, group = GROUP, api = stage.admin) => {
    const { path, object } = side(group, namespace);
    return api.post<any>(`${path}?dryRun=All`, object('a', SENT, { labels: { tier: 'gold' } }));
  };
  const compare = (namespace: string, loosely = false) =>
    stage.compare(
      namespace,
      ({ path, object }) => stage.admin.post(`${path}?dryRun=All`, object('a', SENT, { labels: { tier: 'gold' } })),
      loosely,
    );

  /** A watch keeps its order, so one last policy shows that all have arrived. Returns its namespace. */
  async function settle() {
    const namespace = await stage.cluster.namespace('settled');
    await stage.mutatingPolicy(namespace, FIVE);
    for (const group of [GROUP, TWIN_GROUP]) {
      await until(
        `the policies to hold for ${group}`,
        async () => (await dryRun(namespace, group)).body.spec?.replicas === 5,
      );
    }
    return namespace;
  }

  async function restartWith(...args: string[]) {
    apiserverArgs.splice(0, Infinity, ...args);
    await stage.cluster.restartApiserver();
  }

  before(async () => {
    apiserverArgs.push('--feature-gates=MutatingAdmissionPolicy=true', serving('v1beta1'));
    stage = await Stage.start(await startCluster({ apiserverArgs }));
  });
  after(() => stage.cluster.stop());

  describe('answers as for a CRD', () => {
    const namespaces = new Map<string, string>();
    before(async () => {
      const install = async ([name, [, policy, binding]]: [string, (typeof CASES)[string]]) => {
        const namespace = await stage.cluster.namespace('mutated', { zone: 'a' });
        namespaces.set(name, namespace);
        for (const param of 'paramKind' in policy ? ['one', 'two'] : []) {
          await stage.admin.must('post', `/api/v1/namespaces/${namespace}/configmaps`, {
            metadata: { name: param },
            data: { mark: 'x' },
          });
        }
        await stage.mutatingPolicy(namespace, policy, binding);
      };
      await Promise.all(Object.entries(CASES).map(install));
      await settle();
    });
    after(() => stage.clear());

    for (const [name, [outcome]] of Object.entries(CASES)) {
      it(name, async () => {
        const reply = await compare(namespaces.get(name)!, outcome === '403' || outcome === 422);
        if (typeof outcome === 'object') expect(reply.body.spec, reply.text).to.deep.include(outcome);
        else expect(reply.code, reply.text).to.equal(Number(outcome));
      });
    }
  });

  it('runs before webhooks, and again after them, as for a CRD', async () => {
    const namespace = await stage.cluster.namespace();
    const append =
      (mark: string) =>
      ({ object }: any) =>
        patching({ op: 'add', path: '/spec/trail', value: object.spec.trail + mark });
    await stage.mutatingPolicy(namespace, { ...running(appending('"p"')), reinvocationPolicy: 'IfNeeded' });
    await stage.webhook(namespace, 'mutating', append('w'), { reinvocationPolicy: 'IfNeeded' });
    await stage.webhook(namespace, 'mutating', append('n'));
    await Promise.all([stage.settle(), settle()]);
    expect((await compare(namespace)).body.spec.trail).to.equal('pwnpw');
  });

  it('stores only what it has changed, exactly, on every verb that writes', async () => {
    const namespace = await stage.cluster.namespace();
    await stage.mutatingPolicy(namespace, running(setting('big: 9007199254740993, trail: request.operation')));
    await settle();
    const { path, object } = side(GROUP, namespace);
    const stored = async () =>
      (await stage.admin.get(`${releasesPath(namespace)}/turnstile-a`)).text.match(/"values":(\{.*?\})/)![1];
    await stage.admin.must('post', path, object('a'));
    expect(await stored()).to.equal('{"big":9007199254740993,"trail":"CREATE"}');
    await stage.admin.must('patch', `${path}/a?fieldManager=ci`, object('a', { image: 'i' }), APPLY_PATCH);
    expect(await stored()).to.equal('{"big":9007199254740993,"image":"i","trail":"UPDATE"}');
    await stage.admin.must('delete', `${path}/a`);
  });

  it('is not overruled by a platform default where it sets the default of the schema', async () => {
    const schema = { type: 'object', properties: { cls: { type: 'string', default: 'replicated' } } };
    const annotations = { 'apps.cozystack.io/create-defaults': JSON.stringify([{ path: 'cls', value: 'local' }]) };
    await stage.cluster.define(definition('Locker', schema, annotations));
    const matchConstraints = { resourceRules: rules(['*'], { resources: ['lockers'] }) };
    for (const mutation of [
      setting('cls: "replicated"'),
      operation('op: "add", path: "/spec/cls", value: "replicated"'),
    ]) {
      const namespace = await stage.cluster.namespace();
      await stage.mutatingPolicy(namespace, { matchConstraints, ...running(mutation) });
      await settle();
      const created = await stage.admin.must<any>(
        'post',
        appsPath(namespace, 'lockers'),
        application('Locker', 'a', {}),
      );
      expect([created.spec.cls, created.status.platformDefaults]).to.eql(['replicated', undefined]);
    }
  });

  it("keeps an undeclared key of the spec, with a Warning, as it does a caller's", async () => {
    const namespace = await stage.cluster.namespace();
    await stage.mutatingPolicy(namespace, running(setting('limits: Object.spec.limits{gpu: "1"}')));
    await settle();
    const { body, warnings } = await dryRun(namespace);
    expect(body.spec.limits).to.eql({ cpu: '1', gpu: '1' });
    expect(warnings.join()).to.include('spec.limits.gpu');
  });

  it('runs on an object that a worker thread writes, also if the policy has made it that large', async () => {
    const namespace = await stage.cluster.namespace();
    await stage.mutatingPolicy(
      namespace,
      running(operation('op: "add", path: "/spec/free", value: {"n": object.spec.trail.split("")}')),
    );
    await settle();
    const { path, object } = side(GROUP, namespace);
    const { spec } = await stage.admin.must<any>('post', path, object('a', { trail: 'a'.repeat(5000) }));
    expect(spec.free.n).to.have.length(5000);
  });

  it('is skipped without the right to read it, which the log and doctor say, and runs once that is granted', async () => {
    const namespace = await settle();
    const all = permissionsFor({ groups: OWN_GROUPS, criticalResources: false });
    const isOurs = ({ resource }: any) => resource.plural.startsWith('mutatingadmissionpolic');
    await stage.cluster.grant('limited', rbacRules(all.filter((one) => !isOurs(one))));
    const replica = await stage.cluster.startServer({ user: 'limited' });
    expect((await dryRun(namespace, GROUP, replica.admin)).body.spec.replicas).to.equal(2);
    expect(replica.log()).to.include('may not read MutatingAdmissionPolicies');

    const { stdout } = await cli([
      'doctor',
      '-o',
      'json',
      '--as=limited',
      `--kubeconfig=${stage.cluster.controlPlane.adminKubeconfig}`,
    ]);
    const found = JSON.parse(stdout).findings.filter(({ check }: any) => check === 'admission');
    expect(found.map(({ cause }: any) => cause)).to.eql(['denied', 'denied']);
    expect(found[0].message).to.include(`MutatingAdmissionPolicy ${namespace}`);

    await stage.cluster.grant('limited', rbacRules(all.filter(isOurs)));
    await until('the mutation', async () => (await dryRun(namespace, GROUP, replica.admin)).body.spec?.replicas === 5);
    await replica.stop();
  });

  it('goes on running while its watch is denied for a moment', async () => {
    const namespace = await settle();
    const via = await stage.cluster.faultProxy();
    const replica = await stage.cluster.startServer({ via });
    const bindings = { path: /mutatingadmissionpolicybindings/ };
    const denial = via.inject(bindings, { code: 403 });
    via.cut(bindings);
    await until('two denials', () => denial.hits() > 1);
    expect((await dryRun(namespace, GROUP, replica.admin)).body.spec.replicas).to.equal(5);
    await replica.stop();
  });

  // This comes last, since it restarts the host.
  describe('when the host restarts with other versions', () => {
    let namespace: string;
    before(async () => void (namespace = await settle()));
    const firstAnswer = () =>
      until('an answer', async () => (await dryRun(namespace, GROUP, stage.server.admin)).body.spec);

    it('is skipped once no version is served', async () => {
      await restartWith();
      expect((await firstAnswer()).replicas).to.equal(2);
    });

    it('runs on the very first write once one is', async () => {
      // With the gate on, kube-apiserver itself needs v1beta1, and would prefer that.
      await restartWith(serving('v1alpha1'));
      expect((await firstAnswer()).replicas).to.equal(5);
    });
  });
});
