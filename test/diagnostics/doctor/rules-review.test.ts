import { expect } from 'chai';
import fc from 'fast-check';
import { checkPermissions } from '../../../diagnostics/doctor/checks/permissions.js';
import { permissionsFor, rbacRules, type AccessReview, type PolicyRule } from '../../../diagnostics/permissions.js';
import { OWN_GROUPS } from '../../../registry/groups.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';

const features = { groups: OWN_GROUPS, criticalResources: true };
const TABLE = permissionsFor(features);

describe("permissions that are settled by an account's rules", () => {
  let cluster: TestCluster;
  before(async () => void (cluster = await testCluster()));

  async function verdicts(server: ReturnType<TestCluster['hostClient']>, trustsRules?: () => boolean) {
    let reviews: AccessReview[] = [];
    const onAccessReviews = (answered: AccessReview[]) => (reviews = answered);
    await checkPermissions({
      server,
      features,
      trustsRules,
      onAccessReviews,
      signal: new AbortController().signal,
    } as any);
    return reviews.map(({ permission: { resource, name }, verb, allowed }) =>
      [verb, resource.plural, name, allowed].join(),
    );
  }

  it('get the verdicts of access reviews, for random roles', async () => {
    const rule = fc
      .tuple(fc.constantFrom(...TABLE), fc.subarray(['apiGroups', 'resources', 'verbs']), fc.nat(3))
      .map(([permission, wild, naming]): PolicyRule => ({
        ...rbacRules([permission])[0],
        ...Object.fromEntries(wild.slice(0, 2).map((field) => [field, ['*']])),
        ...(naming === 0 && { resourceNames: ['another'] }),
      }));
    const role = fc.array(rule, { minLength: 4, maxLength: 12 });
    const namespaces = ['default', 'kube-system', 'cozy-system'];
    for (const [i, [everywhere, local]] of fc.sample(fc.tuple(role, role), { seed: 14, numRuns: 6 }).entries()) {
      const user = `random-rules-${i}`;
      await cluster.grant(user, [...everywhere, { apiGroups: ['*'], resources: ['*/status'], verbs: ['update'] }]);
      await cluster.grant(user, local, namespaces[i % namespaces.length]);
      const server = cluster.hostClient({ user });
      expect(await verdicts(server, () => true), user).to.deep.equal(await verdicts(server));
    }
  });

  const ANSWERS = {
    'are incomplete': { code: 201, body: { status: { resourceRules: [], incomplete: true } } },
    'cannot be had': { code: 500 },
  };
  for (const [title, answer] of Object.entries(ANSWERS)) {
    it(`are left to access reviews if the rules ${title}`, async () => {
      const via = await cluster.faultProxy();
      via.inject('selfsubjectrulesreviews', answer);
      const found = await verdicts(cluster.hostClient({ via }), () => true);
      expect(found.filter((one) => one.endsWith(',true'))).to.have.length(TABLE.flatMap(({ verbs }) => verbs).length);
    });
  }
});
