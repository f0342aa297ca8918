import { expect } from 'chai';
import { until } from '../../support/until.js';
import { GROUP, REGISTRATION, rules, side, testStage, type Stage } from './stage.js';

const DENY = { validations: [{ expression: 'false' }] };
const BROKEN = { validations: [{ expression: 'object.spec.absent == 1' }] };
const LIMITED = {
  paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
  validations: [
    {
      expression: 'object.spec.replicas <= int(params.data.most)',
      messageExpression: 'params.kind + " " + params.metadata.name',
    },
  ],
};
const UNKNOWN_KIND = { ...DENY, paramKind: { apiVersion: 'absent.example.com/v1', kind: 'Absent' } };
const paramRef = (ref: object, parameterNotFoundAction = 'Deny') => ({ paramRef: { ...ref, parameterNotFoundAction } });
const refusing = (validation: object) => ({ validations: [{ expression: 'false', ...validation }] });
const holding = (expression: string) => ({ validations: [{ expression }] });
const conditions = (...all: string[]) => all.map((expression, i) => ({ name: `c${i}`, expression }));
const matching = (resourceRules: object[]) => ({ ...DENY, matchConstraints: { resourceRules } });

/** What a create of `a`, labelled `tier=gold`, gets under each policy and binding. */
const CASES: Record<string, [code: number, policy: object, binding?: object]> = {
  'a false expression': [422, DENY],
  'a message': [422, refusing({ message: ' no ' })],
  'the reason Forbidden': [403, refusing({ reason: 'Forbidden' })],
  'the reason RequestEntityTooLarge': [413, refusing({ reason: 'RequestEntityTooLarge' })],
  'a message expression, which sees defaults': [422, refusing({ messageExpression: '"size " + object.spec.size' })],
  'a message expression that fails': [422, refusing({ message: 'no', messageExpression: '"" + object.spec.absent' })],
  'a message expression of two lines': [422, refusing({ messageExpression: '"a\\nb"' })],
  'the first of two failures': [422, { validations: ['true', '1 > 2', 'false'].map((expression) => ({ expression })) }],
  'an expression that fails': [422, BROKEN],
  'an expression that fails, under Ignore': [201, { ...BROKEN, failurePolicy: 'Ignore' }],
  'a false expression, under Ignore': [422, { ...DENY, failurePolicy: 'Ignore' }],
  'the action Warn': [201, DENY, { validationActions: ['Warn'] }],
  'the action Warn, on an error': [201, BROKEN, { validationActions: ['Warn', 'Audit'] }],
  'the action Audit': [201, DENY, { validationActions: ['Audit'] }],
  'a false condition beside one that fails': [201, { ...DENY, matchConditions: conditions('object.x == 1', 'false') }],
  'two conditions that fail': [422, { ...DENY, matchConditions: conditions('object.x == 1', 'object.y == 1') }],
  'a condition that fails, under Ignore': [
    201,
    { ...DENY, failurePolicy: 'Ignore', matchConditions: conditions('object.x == 1') },
  ],
  'variables, of which a broken one is never read': [
    201,
    { ...holding('variables.c2 == 4'), variables: conditions('object.x', 'object.spec.replicas', 'variables.c1 * 2') },
  ],
  'a variable that fails': [422, { ...holding('variables.c0 == 1'), variables: conditions('object.x') }],
  'the request': [
    422,
    refusing({
      messageExpression: `[request.name, request.namespace, request.operation, request.kind.kind, request.resource.resource,
        request.requestKind.version, request.userInfo.username, string(request.dryRun), string(request.options.kind),
        string(has(request.subResource)), string(oldObject == null), string(object.metadata.generation)].join(" ")`,
    }),
  ],
  'the namespace': [
    201,
    holding('namespaceObject.metadata.labels.zone == "a" && namespaceObject.status.phase == "Active"'),
  ],
  'the authorizer': [
    201,
    holding(`authorizer.requestResource.check("delete").allowed() &&
      !authorizer.serviceAccount("default", "nobody").group("").resource("secrets").check("list").allowed()`),
  ],
  'an audit annotation that fails': [422, { auditAnnotations: [{ key: 'k', valueExpression: 'string(object.x)' }] }],
  'a rule for another operation': [201, matching(rules(['UPDATE']))],
  'a rule for every resource': [422, matching(rules(['*'], { resources: ['*/*'] }))],
  'a rule for every subresource': [422, matching(rules(['*'], { resources: ['turnstiles/*'] }))],
  'a rule for one subresource': [201, matching(rules(['*'], { resources: ['*/status'] }))],
  'a rule for the cluster scope': [201, matching(rules(['*'], { scope: 'Cluster' }))],
  'a rule for this name': [422, matching(rules(['*'], { resourceNames: ['a'] }))],
  'a rule for another name': [201, matching(rules(['*'], { resourceNames: ['b'] }))],
  'an exclusion': [201, { ...DENY, matchConstraints: { excludeResourceRules: rules() } }],
  'an exclusion of another name': [
    422,
    { ...DENY, matchConstraints: { excludeResourceRules: rules(['*'], { resourceNames: ['b'] }) } },
  ],
  "a binding's object selector": [422, DENY, { matchResources: { objectSelector: { matchLabels: { tier: 'gold' } } } }],
  'a binding for other objects': [201, DENY, { matchResources: { objectSelector: { matchLabels: { tier: 'tin' } } } }],
  'a binding for other namespaces': [
    201,
    DENY,
    { matchResources: { namespaceSelector: { matchLabels: { zone: 'b' } } } },
  ],
  'a binding of another policy': [201, DENY, { policyName: 'absent' }],
  'a parameter that allows': [201, LIMITED, paramRef({ name: 'wide' })],
  'a parameter that refuses': [422, LIMITED, paramRef({ name: 'narrow' })],
  'every parameter that a selector finds': [422, LIMITED, paramRef({ selector: {} })],
  'only the parameters that a selector finds': [201, LIMITED, paramRef({ selector: { matchLabels: { is: 'wide' } } })],
  'a parameter in a namespace that lacks it': [422, LIMITED, paramRef({ name: 'wide', namespace: 'default' })],
  'a missing parameter, under Allow': [201, LIMITED, paramRef({ name: 'absent' }, 'Allow')],
  'a missing parameter, under Warn': [422, LIMITED, { ...paramRef({ name: 'absent' }), validationActions: ['Warn'] }],
  'a missing parameter, under Ignore': [201, { ...LIMITED, failurePolicy: 'Ignore' }, paramRef({ name: 'absent' })],
  'a binding without a paramRef': [201, { ...LIMITED, ...holding('params == null') }],
  'a cluster-scoped parameter': [
    201,
    { ...holding('params.metadata.name == "default"'), paramKind: { apiVersion: 'v1', kind: 'Namespace' } },
    paramRef({ name: 'default' }),
  ],
  'a namespace for a cluster-scoped parameter': [
    422,
    { ...DENY, paramKind: { apiVersion: 'v1', kind: 'Namespace' } },
    paramRef({ name: 'default', namespace: 'default' }),
  ],
  'a parameter kind that is not served': [422, UNKNOWN_KIND, paramRef({ name: 'a' })],
};

describe('ValidatingAdmissionPolicy', () => {
  let stage: Stage;
  before(async () => void (stage = await testStage()));
  after(() => stage.clear());

  const limit = (name: string, most: string) => ({ metadata: { name, labels: { is: name } }, data: { most } });
  const create = (namespace: string, query = '') => {
    const { path, object } = side(GROUP, namespace);
    return stage.admin.post<any>(path + query, object('a'));
  };

  describe('answers as for a CRD', () => {
    const namespaces = new Map<string, string>();
    before(async () => {
      const install = async ([name, [, policy, binding]]: [string, (typeof CASES)[string]]) => {
        const namespace = await stage.cluster.namespace('policy', { zone: 'a' });
        namespaces.set(name, namespace);
        for (const param of 'paramKind' in policy ? [limit('wide', '5'), limit('narrow', '1')] : []) {
          await stage.admin.must('post', `/api/v1/namespaces/${namespace}/configmaps`, param);
        }
        await stage.policy(namespace, policy, binding);
      };
      await Promise.all(Object.entries(CASES).map(install));
      await stage.settle();
    });

    for (const [name, [code]] of Object.entries(CASES)) {
      it(`${name}: ${code}`, async () => {
        const reply = await stage.compare(namespaces.get(name)!, ({ path, object }) =>
          stage.admin.post(`${path}?dryRun=All`, object('a', {}, { labels: { tier: 'gold' } })),
        );
        expect(reply.code, reply.text).to.equal(code);
      });
    }
  });

  it('selects by the old labels as well, so that removing a label is no way out', async () => {
    const namespace = await stage.cluster.namespace('policy');
    const labels = { locked: 'yes' };
    const matchConstraints = { resourceRules: rules(['UPDATE', 'DELETE']), objectSelector: { matchLabels: labels } };
    await stage.policy(namespace, { ...DENY, matchConstraints });
    await stage.settle();
    await stage.compare(namespace, ({ path, object }) => stage.admin.post(path, object('a', {}, { labels })));
    const unlock = { metadata: { labels: { locked: null } } };
    expect((await stage.compare(namespace, ({ path }) => stage.admin.patch(`${path}/a`, unlock))).code).to.equal(422);
    expect((await stage.compare(namespace, ({ path }) => stage.admin.delete(`${path}/a`))).code).to.equal(422);
  });

  it('follows changes of a parameter, a policy, a binding and the labels of a namespace', async () => {
    const namespace = await stage.cluster.namespace('policy');
    const turns = (code: number) =>
      until(`a ${code}`, async () => (await create(namespace, '?dryRun=All')).code === code);
    const params = `/api/v1/namespaces/${namespace}/configmaps`;
    await stage.admin.must('post', params, limit('limit', '1'));
    const namespaceSelector = { matchExpressions: [{ key: 'exempt', operator: 'DoesNotExist' }] };
    const name = await stage.policy(namespace, LIMITED, {
      ...paramRef({ name: 'limit' }),
      matchResources: { namespaceSelector },
    });
    await turns(422);
    await stage.admin.must('patch', `${params}/limit`, { data: { most: '2' } });
    await turns(201);
    await stage.admin.must('patch', `${REGISTRATION}/validatingadmissionpolicies/${name}`, { spec: DENY });
    await turns(422);
    await stage.admin.must('patch', `/api/v1/namespaces/${namespace}`, { metadata: { labels: { exempt: '' } } });
    await turns(201);
    await stage.admin.must('patch', `/api/v1/namespaces/${namespace}`, { metadata: { labels: { exempt: null } } });
    await turns(422);
    await stage.admin.must('delete', `${REGISTRATION}/validatingadmissionpolicybindings/${name}`);
    await turns(201);
  });

  it('puts audit annotations and audited failures into the log and the metrics', async () => {
    const namespace = await stage.cluster.namespace('policy');
    const auditAnnotations = [{ key: 'size', valueExpression: '"asks for " + object.spec.size' }];
    const name = await stage.policy(
      namespace,
      { ...refusing({ message: 'noted' }), auditAnnotations },
      { validationActions: ['Audit'] },
    );
    await until('the annotation', async () => {
      await create(namespace, '?dryRun=All');
      return stage.server.log().includes(`"${name}/size":"asks for 1Gi"`);
    });
    expect(stage.server.log()).to.match(new RegExp(`validation_failure.*noted.*${name}`));
    expect(await stage.metrics()).to.include(
      `check_total{policy="${name}",policy_binding="${name}",error_type="no_error",enforcement_action="audit"}`,
    );
  });

  it('refuses under Fail, and logs under Ignore, when it may not read the parameters', async () => {
    const namespace = await stage.cluster.namespace('policy');
    const policy = { ...holding('true'), paramKind: { apiVersion: 'v1', kind: 'LimitRange' } };
    const name = await stage.policy(namespace, policy, paramRef({ name: 'a' }, 'Allow'));
    const refusal = await until('the refusal', async () => (await create(namespace, '?dryRun=All')).body.message);
    expect(refusal).to.match(/failed to configure binding: cannot read limitranges: .*own service account/);
    await stage.admin.must('patch', `${REGISTRATION}/validatingadmissionpolicies/${name}`, {
      spec: { failurePolicy: 'Ignore' },
    });
    await until('the write', async () => (await create(namespace)).code === 201);
    await until('the log line', () =>
      new RegExp(`${name}.*cannot read limitranges.*lets the write pass`).test(stage.server.log()),
    );
  });
});
