import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { SERVICE } from '../../../controlplane/pki.js';
import { APPLY_PATCH } from '../../support/cluster.js';
import { releasesPath, TWIN_GROUP } from '../../support/objects.js';
import { GROUP, patching, rules, side, testStage, type Answer, type Stage } from './stage.js';

type Hook = [type: 'mutating' | 'validating', answer: Answer, settings?: object];

const IGNORE = { failurePolicy: 'Ignore' };
const AGAIN = { reinvocationPolicy: 'IfNeeded' };
const allow = () => ({});
const deny = (status?: object) => () => ({ allowed: false, status });
const set = (path: string, value: unknown) => () => patching({ op: 'add', path, value });
const raw =
  (code: number, body: string, headers = {}): Answer =>
  (_, { response }) =>
    response.writeHead(code, headers).end(body);
const sign =
  (letter: string): Answer =>
  ({ object }) =>
    set('/spec/trail', (object.spec.trail ?? '') + letter)();
const when = (expression: string) => ({ matchConditions: [{ name: 'c', expression }] });

/** What a create gets under each set of webhooks. With `loosely`, the message is in our own words. */
const CASES: Record<string, { code: number; hooks: Hook[]; loosely?: boolean; trail?: string }> = {
  'a denial without a status': { code: 400, hooks: [['validating', deny()]] },
  'a denial with a code below 400': { code: 400, hooks: [['mutating', deny({ code: 200, reason: 'Because' })]] },
  'a denial with details, under Ignore': {
    code: 409,
    hooks: [['validating', deny({ code: 409, message: 'no', details: { causes: [{ field: 'spec' }] } }), IGNORE]],
  },
  'warnings, beside a denial': {
    code: 400,
    hooks: [['validating', () => ({ allowed: false, warnings: ['mind', ''] })]],
  },
  'a patch, after which defaults apply again': {
    code: 201,
    hooks: [['mutating', () => ({ ...patching({ op: 'remove', path: '/spec/size' }), warnings: ['mind'] })]],
  },
  'a patch that breaks the schema': { code: 422, loosely: true, hooks: [['mutating', set('/spec/replicas', 10)]] },
  'a patch that does not fit, under Ignore': {
    code: 500,
    loosely: true,
    hooks: [['mutating', set('/a/b/c', 1), IGNORE]],
  },
  'a patch that is no JSON, under Ignore': {
    code: 201,
    hooks: [['mutating', () => ({ patchType: 'JSONPatch', patch: btoa('{') }), IGNORE]],
  },
  'a patch of null': { code: 201, hooks: [['mutating', () => ({ patchType: 'JSONPatch', patch: btoa('null') })]] },
  'a patch without its type': { code: 500, hooks: [['mutating', () => ({ ...patching(), patchType: undefined })]] },
  'a type without a patch': { code: 500, hooks: [['mutating', () => ({ patchType: 'JSONPatch' })]] },
  'a patch from a validating webhook': { code: 500, hooks: [['validating', set('/spec/replicas', 1)]] },
  'a v1beta1 reply without a uid or a patch type': {
    code: 201,
    trail: 'old',
    hooks: [
      [
        'mutating',
        () => ({ ...set('/spec/trail', 'old')(), uid: undefined, patchType: undefined }),
        { admissionReviewVersions: ['v7', 'v1beta1', 'v1'] },
      ],
    ],
  },
  'another uid': { code: 500, loosely: true, hooks: [['validating', () => ({ uid: 'other' })]] },
  'a verdict that is no boolean': { code: 500, loosely: true, hooks: [['validating', () => ({ allowed: 'true' })]] },
  'no response': { code: 500, hooks: [['validating', raw(200, '{}')]] },
  'no JSON': { code: 500, loosely: true, hooks: [['validating', raw(200, '<html>')]] },
  'an HTTP error': { code: 500, loosely: true, hooks: [['mutating', raw(502, '')]] },
  'an HTTP error, under Ignore': { code: 201, hooks: [['mutating', raw(502, ''), IGNORE]] },
  'a timeout': {
    code: 500,
    loosely: true,
    hooks: [['validating', () => new Promise(() => {}), { timeoutSeconds: 1 }]],
  },
  'a certificate that is not trusted': {
    code: 500,
    loosely: true,
    hooks: [['validating', allow, { clientConfig: { caBundle: undefined } }]],
  },
  'an ExternalName Service': { code: 400, hooks: [['validating', deny(), { clientConfig: { service: SERVICE } }]] },
  'a Service that the certificate does not name': {
    code: 500,
    loosely: true,
    hooks: [['validating', allow, { clientConfig: { service: { ...SERVICE, name: 'unnamed' } } }]],
  },
  'a false condition': { code: 201, hooks: [['validating', deny(), when('object.spec.replicas > 2')]] },
  'a true condition': { code: 400, hooks: [['mutating', deny(), when('authorizer.path("/").check("get").allowed()')]] },
  'a condition that fails': { code: 403, hooks: [['validating', allow, when('object.x == 1')]] },
  'a condition that fails, under Ignore': {
    code: 201,
    hooks: [['validating', deny(), { ...when('object.x == 1'), ...IGNORE }]],
  },
  'a selector for a label that an earlier webhook adds': {
    code: 400,
    hooks: [
      ['mutating', set('/metadata/labels', { seen: 'yes' })],
      ['mutating', deny(), { objectSelector: { matchLabels: { seen: 'yes' } } }],
    ],
  },
  'one more turn after a later change': {
    code: 201,
    trail: 'abca',
    hooks: [
      ['mutating', sign('a'), AGAIN],
      ['mutating', sign('b')],
      ['mutating', sign('c')],
    ],
  },
  'one more turn after a change in the second round': {
    code: 201,
    trail: 'abab',
    hooks: [
      ['mutating', sign('a'), AGAIN],
      ['mutating', sign('b'), AGAIN],
    ],
  },
  'no more turns after a patch that changes nothing': {
    code: 201,
    trail: 'a',
    hooks: [
      ['mutating', sign('a'), AGAIN],
      ['mutating', set('/spec/replicas', 2)],
    ],
  },
};

describe('admission webhooks', () => {
  let stage: Stage;
  before(async () => void (stage = await testStage()));
  after(() => stage.clear());

  async function withHooks(...hooks: Hook[]) {
    const namespace = await stage.cluster.namespace('hook');
    const installed = [];
    for (const hook of hooks) installed.push(await stage.webhook(namespace, ...hook));
    return { namespace, ...side(GROUP, namespace), ...installed[0]! };
  }

  async function settled(...hooks: Hook[]) {
    const place = await withHooks(...hooks);
    await stage.settle();
    return place;
  }

  describe('answer as for a CRD', () => {
    const namespaces = new Map<string, string>();
    before(async () => {
      await stage.admin.must('post', `/api/v1/namespaces/${SERVICE.namespace}/services`, {
        metadata: { name: 'unnamed' },
        spec: { type: 'ExternalName', externalName: 'localhost' },
      });
      await Promise.all(
        Object.entries(CASES).map(async ([name, { hooks }]) =>
          namespaces.set(name, (await withHooks(...hooks)).namespace),
        ),
      );
      await stage.settle();
    });

    for (const [name, { code, loosely, trail }] of Object.entries(CASES)) {
      it(`${name}: ${code}`, async () => {
        const create = ({ path, object }: any) => stage.admin.post(path, object('a'));
        const reply = await stage.compare(namespaces.get(name)!, create, loosely);
        expect(reply.code, reply.text).to.equal(code);
        expect(reply.body.spec?.trail).to.equal(trail);
      });
    }
  });

  describe('are asked again as for a CRD', () => {
    const AT_ONCE = { 'retry-after': '0' };
    /** How the webhook fails and how often, then the code of the create and the calls that it makes. */
    const RETRIES: Record<string, { fail: Answer; times: number; code: number; calls: number }> = {
      'after a 429': { fail: raw(429, '', { 'retry-after': '1' }), times: 1, code: 201, calls: 2 },
      'after a 503': { fail: raw(503, '', AT_ONCE), times: 2, code: 201, calls: 3 },
      'ten times at most': { fail: raw(429, '', AT_ONCE), times: 11, code: 500, calls: 11 },
      'not without Retry-After': { fail: raw(429, ''), times: 1, code: 500, calls: 1 },
      'not after a date': {
        fail: raw(429, '', { 'retry-after': new Date(0).toUTCString() }),
        times: 1,
        code: 500,
        calls: 1,
      },
      'not after a 409': { fail: raw(409, '', AT_ONCE), times: 1, code: 500, calls: 1 },
      'not past the timeout': { fail: raw(429, '', { 'retry-after': '9999999' }), times: 1, code: 500, calls: 1 },
    };
    const places = new Map<string, Awaited<ReturnType<typeof withHooks>>>();
    const callsFor = (name: string, group: string) =>
      places.get(name)!.asked.filter(({ kind }) => kind.group === group).length;
    before(async () => {
      for (const [name, { fail, times }] of Object.entries(RETRIES)) {
        const answer: Answer = (request, http) =>
          callsFor(name, request.kind.group) > times ? {} : fail(request, http);
        const timeoutSeconds = name === 'not past the timeout' ? 3 : 30;
        places.set(name, await withHooks(['validating', answer, { timeoutSeconds }]));
      }
      await stage.settle();
    });

    for (const [name, { code, calls }] of Object.entries(RETRIES)) {
      it(name, async () => {
        const create = ({ path, object }: any) => stage.admin.post(path, object('a'));
        const reply = await stage.compare(places.get(name)!.namespace, create, true);
        expect([reply.code, callsFor(name, GROUP), callsFor(name, TWIN_GROUP)]).to.deep.equal([code, calls, calls]);
      });
    }
  });

  it('are asked what they are asked about a CRD', async () => {
    const mutating = await withHooks(['mutating', allow]);
    const { namespace } = mutating;
    const validating = await stage.webhook(namespace, 'validating', allow);
    await stage.settle();
    const options = 'fieldManager=me';
    for (const { path, object } of [side(GROUP, namespace), side(TWIN_GROUP, namespace)]) {
      await stage.admin.must('post', `${path}?dryRun=All&${options}`, object('a'));
      await stage.admin.must('patch', `${path}/a?${options}`, object('a', { trail: 'x' }), APPLY_PATCH);
      await stage.admin.must('patch', `${path}/a?${options}`, { spec: { replicas: 3 } });
      await stage.admin.must('delete', `${path}/a`, { propagationPolicy: 'Background' });
    }
    const brief = (object: any) =>
      object && { spec: object.spec, name: object.metadata.name, generation: object.metadata.generation };
    const gist = ({ object, oldObject, ...request }: any) => {
      // A caller's UID gets past the aggregator only on a cluster that is set up for it.
      delete request.userInfo.uid;
      const parts = { ...request, uid: typeof request.uid, object: brief(object), oldObject: brief(oldObject) };
      return JSON.parse(JSON.stringify(parts).replaceAll(TWIN_GROUP, GROUP));
    };
    for (const { asked } of [mutating, validating]) {
      const about = (group: string) => asked.filter(({ kind }) => kind.group === group).map(gist);
      expect(about(GROUP)).to.have.length(4).and.deep.equal(about(TWIN_GROUP));
    }
  });

  it('cannot patch a delete', async () => {
    const { namespace } = await settled(['mutating', set('/spec/trail', 'x'), { rules: rules(['DELETE']) }]);
    await stage.compare(namespace, ({ path, object }) => stage.admin.post(path, object('a')));
    expect((await stage.compare(namespace, ({ path }) => stage.admin.delete(`${path}/a`))).code).to.equal(500);
  });

  it('fail the write with malformed metadata, which Kubernetes would drop without a word', async () => {
    const { name, path, object } = await settled(['mutating', set('/metadata/labels', 1)]);
    const { code, body } = await stage.admin.post(path, object('a'));
    expect(code).to.equal(500);
    expect(body.message).to.include(name).and.include('metadata.labels');
  });

  it('have their changes stored, without the schema defaults that they saw', async () => {
    const { namespace, path, object, asked } = await settled(['mutating', sign('x')]);
    const stored = async () =>
      (await stage.admin.must<any>('get', `${releasesPath(namespace)}/turnstile-a`)).spec.values;
    await stage.admin.must('post', path, object('a'));
    expect(asked[0].object.spec).to.deep.equal({ replicas: 2, size: '1Gi' });
    expect(await stored()).to.deep.equal({ trail: 'x' });
    await stage.admin.must('patch', `${path}/a`, { spec: { replicas: 2 } });
    expect(await stored()).to.deep.equal({ trail: 'xx', replicas: 2 });
  });

  it('cannot drop a platform default, but can set another value', async () => {
    const answer: Answer = ({ object }) => patching(...JSON.parse(object.spec.trail));
    const { namespace, path, object } = await settled(['mutating', answer, { rules: rules(['UPDATE']) }]);
    await stage.admin.must('post', path, object('a', { golden: true }));
    const imageAfter = async (operation: object) => {
      await stage.admin.must('patch', `${path}/a`, { spec: { trail: JSON.stringify([operation]) } });
      return (await stage.admin.must<any>('get', `${releasesPath(namespace)}/turnstile-a`)).spec.values.image;
    };
    expect(await imageAfter({ op: 'remove', path: '/spec/image' })).to.equal('golden');
    expect(await imageAfter({ op: 'replace', path: '/spec/image', value: null })).to.equal('golden');
    expect(await imageAfter({ op: 'remove', path: '/spec' })).to.equal('golden');
    expect(await imageAfter({ op: 'replace', path: '/spec/image', value: 'own' })).to.equal('own');
  });

  it('validate at the same time', async () => {
    let arrived = 0;
    const meet = async () => {
      for (arrived++; arrived < 2;) await sleep(5);
    };
    const { path, object } = await settled(['validating', meet], ['validating', meet]);
    expect((await stage.admin.post(path, object('a'))).code).to.equal(201);
  });

  it('keep their connection, and get a new one when it turns out to be closed', async () => {
    const sockets: unknown[] = [];
    const answer: Answer = (_, { incoming }) => {
      if (sockets.push(incoming.socket) === 3) incoming.socket.destroy();
      return { warnings: [incoming.url] };
    };
    const { path, object } = await settled(['validating', answer]);
    for (const name of ['a', 'b', 'c']) {
      const { code, warnings } = await stage.admin.post(path, object(name));
      expect(code).to.equal(201);
      expect(warnings.join()).to.include('?timeout=10s');
    }
    expect(sockets.map((socket) => socket === sockets[0])).to.deep.equal([true, true, true, false]);
  });

  it('fail the write with a redirect or an endless reply, and count in the metrics', async () => {
    const answers: Record<string, Answer> = {
      moved: (request, http) => raw(307, '', { location: http.incoming.url })(request, http),
      endless: raw(200, ' '.repeat(9 * 2 ** 20)),
    };
    const { name, asked, path, object } = await settled([
      'validating',
      (request, http) => answers[request.name]!(request, http),
    ]);
    expect((await stage.admin.post(path, object('moved'))).body.message).to.include('status 307');
    expect((await stage.admin.post(path, object('endless'))).body.message).to.include('larger than 8 MiB');
    expect(asked).to.have.length(2);
    expect(await stage.metrics()).to.include(
      `apiserver_admission_webhook_rejection_count{name="${name}",type="validating",operation="CREATE",` +
        'error_type="calling_webhook_error",rejection_code="307"} 1',
    );
  });
});
