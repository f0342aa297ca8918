import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH } from '../../support/cluster.js';
import { releasesPath } from '../../support/objects.js';
import { GROUP, rules, side, testStage, type Side, type Stage } from './stage.js';

type Write = [method: string, url: string, body?: unknown, contentType?: string];

const OWNED = { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'owner-uid' }] };

/** Every way to write, by the operation that it is judged as. `a` exists, and `b` does not. */
function writes({ path, object }: Side): Record<string, Write[]> {
  const spec = { replicas: 3 };
  return {
    CREATE: [
      ['POST', path, object('b')],
      ['POST', path, object(undefined, {}, { generateName: 'b-' })],
      ['PATCH', `${path}/b`, object('b'), APPLY_PATCH],
    ],
    UPDATE: [
      ['PUT', `${path}/a`, object('a', spec)],
      ['PATCH', `${path}/a`, { spec }, MERGE_PATCH],
      ['PATCH', `${path}/a`, { metadata: { labels: { new: 'yes' } } }, MERGE_PATCH],
      ['PATCH', `${path}/a`, {}, MERGE_PATCH],
      ['PATCH', `${path}/a`, { spec }, STRATEGIC_PATCH],
      ['PATCH', `${path}/a`, [{ op: 'add', path: '/spec/replicas', value: 3 }], JSON_PATCH],
      ['PATCH', `${path}/a`, object('a', { trail: 'x' }), APPLY_PATCH],
      ['POST', `${path}/a/defaults`, {}],
    ],
    DELETE: [
      ['DELETE', `${path}/a`],
      ['DELETE', `${path}/a`, { propagationPolicy: 'Foreground' }],
      ['DELETE', path],
      ['PATCH', `${path}/a`, { metadata: OWNED }, MERGE_PATCH],
      ['POST', path, object('b', {}, OWNED)],
    ],
  };
}

const DENIERS = {
  policy: (stage: Stage, namespace: string, operation: string) =>
    stage.policy(namespace, {
      matchConstraints: { resourceRules: rules([operation]) },
      validations: [{ expression: 'false', message: 'not today', reason: 'Forbidden' }],
    }),
  ...Object.fromEntries(
    ['mutating', 'validating'].map((type) => [
      `${type} webhook`,
      (stage: Stage, namespace: string, operation: string) =>
        stage.webhook(namespace, type, () => ({ allowed: false, status: { code: 403, message: 'not today' } }), {
          rules: rules([operation]),
        }),
    ]),
  ),
};

describe('a denial holds against every way to write, and leaves the HelmReleases untouched', () => {
  const cases = Object.entries(DENIERS).flatMap(([denier, install]) =>
    ['CREATE', 'UPDATE', 'DELETE'].map((operation) => ({ denier, install, operation, namespace: '' })),
  );
  let stage: Stage;

  before(async () => {
    stage = await testStage();
    for (const one of cases) {
      one.namespace = await stage.cluster.namespace('denied');
      const { path, object } = side(GROUP, one.namespace);
      await stage.admin.must('post', path, object('a'));
      await one.install(stage, one.namespace, one.operation);
    }
    await stage.settle();
  });
  after(() => stage.clear());

  for (const one of cases) {
    it(`from a ${one.denier} on ${one.operation}`, async () => {
      const releases = async () => (await stage.admin.must<any>('get', releasesPath(one.namespace))).items;
      const before = await releases();
      expect(before).to.have.length(1);
      for (const [method, url, body, type] of writes(side(GROUP, one.namespace))[one.operation]!) {
        for (const dryRun of [false, true]) {
          const query = `?${method === 'DELETE' ? '' : 'fieldManager=test&'}${dryRun ? 'dryRun=All' : ''}`;
          const reply = await stage.admin.send<any>(method, url + query, body, type ? { 'content-type': type } : {});
          const what = `${method} ${url}${query} ${JSON.stringify(body)}: ${reply.text}`;
          expect(reply.code, what).to.equal(403);
          expect(reply.body.message, what).to.include('not today');
          expect(await releases(), what).to.deep.equal(before);
        }
      }
    });
  }
});
