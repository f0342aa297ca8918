import { expect } from 'chai';
import { startAdmission } from '../../../apiserver/admission/chain.js';
import { canMatchGroups } from '../../../apiserver/admission/generic/matching.js';
import { policyProblems } from '../../../apiserver/admission/policy/compile.js';
import { EndpointResolver } from '../../../apiserver/admission/webhook/endpoint.js';
import { OWN_GROUPS } from '../../../registry/groups.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { testTelemetry } from '../../support/telemetry.js';
import { until } from '../../support/until.js';
import { GROUP, rules, side, testStage, type Stage } from './stage.js';

const TYPE = { group: GROUP, version: 'v1alpha1', kind: 'Turnstile', plural: 'turnstiles', namespaced: true };
const DENY = { validations: [{ expression: 'false' }] };
const POLICIES = /validatingadmissionpolicies/;
const NAMESPACE_WATCH = { path: /namespaces$/, watch: true };

describe('NamespaceLifecycle answers as for a CRD', () => {
  let stage: Stage;
  before(async () => void (stage = await testStage()));

  it('in a namespace that is missing', async () => {
    const reply = await stage.compare('absent', ({ path, object }) => stage.admin.post(path, object('a')));
    expect(reply.code).to.equal(404);
  });

  it('in a namespace that is being deleted', async () => {
    const namespace = 'terminating';
    const held = { metadata: { name: namespace }, spec: { finalizers: ['example.com/hold'] } };
    await stage.admin.must('post', '/api/v1/namespaces', held);
    await stage.admin.must('delete', `/api/v1/namespaces/${namespace}`);
    const create = ({ path, object }: any) => stage.admin.post(path, object(undefined, {}, { generateName: 'b-' }));
    await until('the same refusal', async () => (await stage.compare(namespace, create)).code === 403);
  });
});

describe('the admission chain', () => {
  let stage: Stage;
  let proxy: FaultProxy;
  let stop: AbortController;

  before(async () => {
    stage = await testStage();
    // No more than Cozystack gives its own server.
    const verbs = ['get', 'list', 'watch'];
    const configuration = [
      'mutatingwebhookconfigurations',
      'validatingwebhookconfigurations',
      'validatingadmissionpolicies',
      'validatingadmissionpolicybindings',
    ];
    await stage.cluster.grant('admitter', [
      { apiGroups: [''], resources: ['namespaces', 'services'], verbs },
      { apiGroups: ['admissionregistration.k8s.io'], resources: configuration, verbs },
    ]);
  });
  beforeEach(async () => {
    proxy = await stage.cluster.faultProxy();
    stop = new AbortController();
  });
  afterEach(() => stop.abort());
  after(() => stage.clear());

  function start() {
    const telemetry = testTelemetry();
    const authorizer = { authorize: () => Promise.reject(new Error('the host is away')) };
    const host = stage.cluster.hostClient({ via: proxy, user: 'admitter' });
    const admission = startAdmission({ groups: OWN_GROUPS, host, telemetry, authorizer, signal: stop.signal });

    /** The error that refuses the write, if any. */
    async function admit(namespace: string, { patience = 30_000, ...more }: any = {}) {
      const user = { username: 'dev', groups: [] };
      const context = { user, namespace, signal: AbortSignal.timeout(patience), warn() {}, annotate() {} };
      const object = side(GROUP, namespace).object('a');
      const request = {
        context,
        type: TYPE,
        operation: 'CREATE',
        name: 'a',
        object,
        dryRun: false,
        options: {},
        ...more,
      };
      try {
        await admission.mutate(request, (patched: any) => patched);
        await admission.validate(request);
      } catch (error) {
        return error as any;
      }
    }

    /** Waits until a write is judged from memory alone. */
    const quiet = (namespace: string) =>
      until('every watch', async () => {
        const calls = proxy.seen({ watch: false }).length;
        await admit(namespace);
        return proxy.seen({ watch: false }).length === calls;
      });
    return { admit, quiet, ready: () => admission.readiness.ready(), ...telemetry };
  }

  /** Makes the host seem to hold one object of a type, for what a current kube-apiserver would not store. */
  function pretend(path: RegExp, item: object) {
    proxy.inject({ path, watch: false }, { code: 200, body: { metadata: { resourceVersion: '1' }, items: [item] } });
    proxy.inject({ path, watch: true }, 'stall');
  }

  it('asks the host nothing when nothing matches, nor for watched parameters', async () => {
    const [free, limited] = [await stage.cluster.namespace(), await stage.cluster.namespace()];
    const paramRef = { name: 'default', parameterNotFoundAction: 'Deny' };
    await stage.policy(limited, { ...DENY, paramKind: { apiVersion: 'v1', kind: 'Namespace' } }, { paramRef });
    const { admit, quiet } = start();
    await quiet(limited);
    const calls = proxy.seen({ watch: false }).length;
    expect(await admit(free)).to.equal(undefined);
    expect((await admit(limited)).message).to.include('failed expression');
    expect(proxy.seen({ watch: false })).to.have.length(calls);
  });

  it('is not ready, and refuses writes, until its configuration has loaded', async () => {
    const fault = proxy.inject({ path: POLICIES }, { code: 500 });
    const { admit, ready } = start();
    const error = await admit('default');
    expect(error).to.deep.include({ code: 503, details: { retryAfterSeconds: 1 } });
    expect(error.message).to.match(/validatingadmissionpolicies.* have not been loaded yet: .*500/);
    expect(ready()).to.equal(false);
    fault.remove();
    await until('readiness', ready);
    expect(await admit('default')).to.equal(undefined);
  });

  it('stays ready when a watch is lost, but lets no write past a policy that came meanwhile', async () => {
    const namespace = await stage.cluster.namespace();
    const { admit, quiet, ready } = start();
    await quiet(namespace);
    const fault = proxy.inject({ path: POLICIES }, 'reset');
    proxy.cut({ path: POLICIES });
    await until('the loss to be noticed', fault.hits);
    await stage.policy(namespace, DENY);
    expect((await admit(namespace, { patience: 100 })).message).to.include('may have changed unseen');
    expect(ready()).to.equal(true);
    fault.remove();
    expect((await admit(namespace)).code).to.equal(422);
  });

  it('reads a namespace that its watch has not shown yet, and answers 503 if it cannot', async () => {
    proxy.inject(NAMESPACE_WATCH, 'stall');
    const { admit, quiet } = start();
    await quiet('default');
    const namespace = await stage.cluster.namespace();
    await stage.policy(namespace, DENY);
    await until('the denial', async () => (await admit(namespace))?.code === 422);
    proxy.inject(`/namespaces/${namespace}`, { code: 403 });
    expect((await admit(namespace)).code).to.equal(503);
  });

  it('answers 503 when an authorization check cannot be made, instead of skipping the policy', async () => {
    const namespace = await stage.cluster.namespace();
    const matchConditions = [{ name: 'c', expression: 'authorizer.path("/").check("get").allowed()' }];
    await stage.policy(namespace, { ...DENY, matchConditions });
    const error = await start().admit(namespace);
    expect(error.code).to.equal(503);
    expect(error.message).to.include('the host is away');
  });

  it('lets updates and deletes go on in a namespace that is being deleted, and deletes in one that is gone', async () => {
    const held = { metadata: { name: 'leaving' }, spec: { finalizers: ['example.com/hold'] } };
    await stage.admin.must('post', '/api/v1/namespaces', held);
    await stage.admin.must('delete', '/api/v1/namespaces/leaving');
    await stage.clear();
    const { admit } = start();
    expect(await admit('leaving', { operation: 'UPDATE' })).to.equal(undefined);
    expect(await admit('leaving', { operation: 'DELETE' })).to.equal(undefined);
    expect(await admit('absent', { operation: 'DELETE' })).to.equal(undefined);
    expect((await admit('absent', { operation: 'UPDATE' })).code).to.equal(404);
  });

  for (const [group, reported] of [
    [GROUP, true],
    ['other.example.com', false],
  ] as const) {
    it(`${reported ? 'reports at once, and enforces,' : 'ignores'} a policy for ${group} that does not compile`, async () => {
      const matchConstraints = { resourceRules: rules(['*'], { apiGroups: [group] }) };
      pretend(POLICIES, {
        metadata: { name: 'newer' },
        spec: { matchConstraints, validations: [{ expression: 'invented(1)' }] },
      });
      pretend(/policybindings/, {
        metadata: { name: 'newer' },
        spec: { policyName: 'newer', validationActions: ['Deny'] },
      });
      const { admit, ready, logs, metrics } = start();
      await until('readiness', ready);
      expect(logs.some(({ problems }) => /validations\[0\].*invented/.test(problems))).to.equal(reported);
      expect(
        /compile_errors\{kind="ValidatingAdmissionPolicy",name="newer"\} 1/.test(await metrics.metrics()),
      ).to.equal(reported);
      expect(/denied request: compilation error/.test((await admit('default'))?.message)).to.equal(reported);
    });
  }

  it('refuses a dry run that would reach a webhook with side effects', async () => {
    const clientConfig = { url: `https://127.0.0.1:${stage.port}/` };
    const webhook = {
      name: 'old.example.com',
      clientConfig,
      rules: rules(),
      sideEffects: 'Some',
      failurePolicy: 'Ignore',
    };
    pretend(/validatingwebhookconfigurations/, { metadata: { name: 'old' }, webhooks: [webhook] });
    expect(await start().admit('default', { dryRun: true })).to.include({
      code: 400,
      message: 'admission webhook "old.example.com" does not support dry run',
    });
  });

  it("finds a webhook's Service by its name in the cluster's DNS", async () => {
    const namespace = await stage.cluster.namespace();
    const resolver = new EndpointResolver(stage.cluster.hostClient({ user: 'admitter' }));
    await stage.admin.must('post', `/api/v1/namespaces/${namespace}/services`, {
      metadata: { name: 'hook' },
      spec: { ports: [{ port: 8443 }] },
    });
    const { url, externalName } = await resolver.resolve({
      service: { namespace, name: 'hook', port: 8443, path: '/a' },
    });
    expect([url.href, externalName]).to.deep.equal([`https://hook.${namespace}.svc:8443/a`, undefined]);
    const missing = await resolver.resolve({ service: { namespace, name: 'absent' } }).catch(String);
    expect(missing).to.include('service "absent" not found');
  });
});

describe('checks of a configuration', () => {
  it('tell whether rules can match our groups', () => {
    const can = (apiGroups: string[], resources: string[]) => canMatchGroups(OWN_GROUPS, [{ apiGroups, resources }]);
    expect([can(['*'], ['*/*']), can(['sdn.cozystack.io'], ['a'])]).to.deep.equal([true, true]);
    expect([can(['apps'], ['*']), can(['*'], ['*/status']), canMatchGroups(OWN_GROUPS)]).to.deep.equal([
      false,
      false,
      false,
    ]);
  });

  it('name the field of each expression that does not compile', () => {
    const problems = policyProblems({
      matchConditions: [{ name: 'a', expression: 'params.a' }],
      variables: [{ name: 'a', expression: '1 +' }],
      validations: [{ expression: 'true', messageExpression: 'authorizer.path("/").check("get").reason()' }],
    });
    expect(problems.map((problem) => problem.split(':')[0])).to.deep.equal([
      'spec.matchConditions[0].expression',
      'spec.variables[0].expression',
      'spec.validations[0].messageExpression',
    ]);
  });
});
