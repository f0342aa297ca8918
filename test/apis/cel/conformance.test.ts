import { expect } from 'chai';
import { celAuthorizer, CelError, compileCel, toCel } from '../../../apis/cel/environment.js';
import { decodeJson } from '../../../apis/codec/json-codec.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';
import { definition } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { FAILING, NOT_COMPILING, SPEC, TRUE, TRUE_OF_EXTENDED_LISTS } from './expressions.js';

const REGISTRY = '/apis/admissionregistration.k8s.io/v1';
const VARIABLES = ['object', 'oldObject', 'authorizer'];

/** The result, or the error's message. */
async function outcomeOf(expression: string) {
  const authorizer = celAuthorizer({
    user: { username: 'admin', groups: [] },
    requestResource: { group: '', resource: 'samples' },
    check: async () => ({ allowed: true, reason: '' }),
  });
  const bindings = { object: toCel({ spec: decodeJson(SPEC).value }), oldObject: null, authorizer };
  try {
    return await compileCel(expression, VARIABLES).evaluateAsync(bindings);
  } catch (error) {
    if (error instanceof CelError) return `error: ${error.message}`;
    throw error;
  }
}

/** The cases that `judge` objects to, all at once, so that one run shows every difference. */
async function objections<T>(cases: T[], judge: (one: T, index: number) => Promise<string | undefined>) {
  const found = [];
  for (const [index, one] of cases.entries()) {
    const objection = await judge(one, index);
    if (objection !== undefined) found.push(`${one} -> ${objection}`);
  }
  return found;
}

const unlessItHas = (text: string, ...parts: string[]) =>
  parts.every((part) => text.includes(part)) ? undefined : text;

describe('the table of CEL expressions', () => {
  describe('in this server', () => {
    for (const [topic, expressions] of Object.entries({ ...TRUE, 'extended lists': TRUE_OF_EXTENDED_LISTS })) {
      it(`holds for ${topic}`, async () => {
        const judge = (expression: string) =>
          outcomeOf(expression).then((got) => (got === true ? undefined : `${got}`));
        expect(await objections(expressions, judge)).to.eql([]);
      });
    }

    it('fails where it should, and says why', async () => {
      const found = await objections(FAILING, async ([expression, message]) => {
        compileCel(expression, VARIABLES);
        return unlessItHas(String(await outcomeOf(expression)), 'error: ', message);
      });
      expect(found).to.eql([]);
    });

    it('refuses to compile what is malformed or unknown', () => {
      for (const [expression, message] of NOT_COMPILING) {
        expect(() => compileCel(expression, VARIABLES), expression).to.throw(CelError, message);
      }
    });
  });

  describe('in kube-apiserver', () => {
    const name = 'cel-table';
    const expressions = Object.values(TRUE).flat();
    let cluster: TestCluster;
    let warningsFor: (which: string) => Promise<string>;

    const policy = (validations: string[]) => ({
      metadata: { name },
      spec: {
        matchConstraints: {
          resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['celsamples'], operations: ['CREATE'] }],
        },
        validations: validations.map((expression) => ({ expression, message: 'is false' })),
      },
    });

    before(async function () {
      this.timeout(180_000);
      cluster = await testCluster();
      const { admin } = cluster;
      const { minor } = await admin.must<any>('get', '/version');
      if (parseInt(minor) >= 35) expressions.push(...TRUE_OF_EXTENDED_LISTS);
      const { apiVersion, kind, path } = await cluster.twin(definition('CelSample'));
      // The object's name picks the one expression that runs.
      const only = (which: string, expression: string) => `object.metadata.name != '${which}' ? true : (${expression})`;
      const validations = [
        only('ready', 'false'),
        ...expressions.map((expression, index) => only(`true-${index}`, `dyn(${expression}) == true`)),
        ...FAILING.map(([expression], index) => only(`failing-${index}`, `[${expression}].size() == 1`)),
      ];
      await admin.must('post', `${REGISTRY}/validatingadmissionpolicies`, policy(validations));
      await admin.must('post', `${REGISTRY}/validatingadmissionpolicybindings`, {
        metadata: { name },
        spec: { policyName: name, validationActions: ['Warn'] },
      });
      warningsFor = async (which) => {
        const head = JSON.stringify({ apiVersion, kind, metadata: { name: which } }).slice(0, -1);
        const reply = await admin.post(`${path('default')}?dryRun=All`, `${head},"spec":${SPEC}}`);
        expect(reply.code, reply.text).to.equal(201);
        return reply.warnings.join('\n').replace(/\\(.)/g, '$1');
      };
      await until('the policy', async () => (await warningsFor('ready')).includes('is false'));
    });

    after(async () => {
      await cluster.admin.delete(`${REGISTRY}/validatingadmissionpolicybindings/${name}`);
      await cluster.admin.delete(`${REGISTRY}/validatingadmissionpolicies/${name}`);
    });

    it('holds as well', async () => {
      expect(
        await objections(expressions, async (_, index) => (await warningsFor(`true-${index}`)) || undefined),
      ).to.eql([]);
    });

    it('fails in the same places, with the same words', async () => {
      const found = await objections(FAILING, async ([, message], index) => {
        const [, error = 'no error'] = (await warningsFor(`failing-${index}`)).split(/(?=resulted in error: )/);
        return unlessItHas(error, 'resulted in error: ', message);
      });
      expect(found).to.eql([]);
    });

    it('refuses to compile the same expressions', async () => {
      const found = await objections(NOT_COMPILING, async ([expression, message]) => {
        const refused = policy([`[${expression}].size() == 1`]);
        const reply = await cluster.admin.post<any>(`${REGISTRY}/validatingadmissionpolicies?dryRun=All`, refused);
        return unlessItHas(reply.body.message ?? 'accepted', 'compilation failed', message);
      });
      expect(found).to.eql([]);
    });
  });
});
