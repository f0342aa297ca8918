import { expect } from 'chai';
import { flowControlObjects } from '../../../controlplane/flow-control.js';
import { installObjects } from '../../../controlplane/manifests.js';
import { grantObjects } from '../../../controlplane/rbac.js';
import { SERVER_ACCOUNT } from '../../../controlplane/server-account.js';
import { checkFlowControl } from '../../../diagnostics/doctor/checks/flow-control.js';
import { permissionsFor, rbacRules } from '../../../diagnostics/permissions.js';
import { SERVER_USER, startCluster, type TestCluster } from '../../support/cluster.js';
import { application, appsPath, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';

const FLOW_CONTROL = '/apis/flowcontrol.apiserver.k8s.io/v1';
const RULES = rbacRules(permissionsFor({ groups: [], criticalResources: false }));

describe("the server's priority level", () => {
  let cluster: TestCluster;

  // With few seats in all, 100 requests fill a level whatever it borrows.
  before(async () => {
    cluster = await startCluster({
      apiserverArgs: ['--max-requests-inflight=40', '--max-mutating-requests-inflight=20'],
    });
  });
  after(() => cluster.stop());

  const uidOf = async (level: string) =>
    (await cluster.admin.must<any>('get', `${FLOW_CONTROL}/prioritylevelconfigurations/${level}`)).metadata.uid;

  async function clientOf(namespace: string, name: string) {
    await installObjects(cluster.admin, [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } }]);
    return cluster.controlPlane.client({ token: await cluster.controlPlane.serviceAccountToken(namespace, name) });
  }

  // In kube-system, one more built-in schema competes.
  for (const account of [SERVER_ACCOUNT, { namespace: 'kube-system', name: 'in-kube-system' }]) {
    it(`takes every sort of call from an account in ${account.namespace}`, async () => {
      await installObjects(cluster.admin, flowControlObjects(account));
      const [client, uid] = [await clientOf(account.namespace, account.name), await uidOf(account.name)];
      const calls = {
        'a namespaced read': () => client.get(releasesPath('default')),
        'a read of all namespaces': () => client.get('/apis/helm.toolkit.fluxcd.io/v2/helmreleases'),
        'a cluster-scoped read': () => client.get('/api/v1/namespaces'),
        'a review': () => client.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', {}),
        discovery: () => client.get('/apis'),
      };
      for (const [what, call] of Object.entries(calls)) {
        await until(what, async () => (await call()).headers['x-kubernetes-pf-prioritylevel-uid'] === uid);
      }
    });
  }

  it("serves the server's calls while a tenant's gets hold every seat of theirs", async () => {
    const proxy = await cluster.faultProxy();
    const server = await cluster.startServer({ via: proxy, args: ['--groups=apps'] });
    await server.register();
    const namespace = await cluster.namespace();
    const url = appsPath(namespace, 'postgreses');
    const reads = [{ apiGroups: ['apps.cozystack.io'], resources: ['*'], verbs: ['get'] }];
    await installObjects(
      cluster.admin,
      grantObjects('robot', [{ kind: 'ServiceAccount', namespace, name: 'robot' }], reads),
    );
    await cluster.admin.must('post', url, application('Postgres', 'held', {}));
    const tenant = await clientOf(namespace, 'robot');
    await until("the tenant's rights", () => tenant.must('get', `${url}/held`));

    let open!: () => void;
    const gate = new Promise<void>((resolve) => (open = resolve));
    proxy.inject('/postgres-held', { before: () => gate });
    const gets = Promise.all(Array.from({ length: 100 }, () => tenant.get(`${url}/held`)));
    const isFull = async () =>
      /^apiserver_flowcontrol_current_inqueue_requests\{.*"workload-low"\} [1-9]/m.test(
        (await cluster.admin.get('/metrics')).text,
      );
    try {
      await until("the tenant's level to fill", isFull);
      await cluster.admin.must('post', url, application('Postgres', 'other', {}));
      await cluster.admin.must('get', `${url}/other`);
      expect(await isFull()).to.equal(true);
    } finally {
      open();
    }
    expect((await gets).map(({ code }) => code)).to.deep.equal(Array(100).fill(200));
  });

  describe('as the check sees it', () => {
    const check = async (server: ReturnType<TestCluster['hostClient']>) =>
      checkFlowControl({ server, signal: new AbortController().signal } as any);
    const finds = (user: string | undefined, ...expected: string[]) =>
      until(expected.join(), async () => {
        const results = await check(cluster.hostClient({ user }));
        expect(results.map(({ status, cause, subject }) => `${cause ?? status}: ${subject}`)).to.have.members(expected);
        return results;
      });

    /** Installs the shipped objects for a new account, with a change to the FlowSchema's rule. */
    async function accountWith(name: string, change: (rule: any) => void) {
      const objects = flowControlObjects({ namespace: 'default', name });
      change((objects[1] as any).spec.rules[0]);
      await installObjects(cluster.admin, objects);
      const user = `system:serviceaccount:default:${name}`;
      await cluster.grant(user, RULES);
      return user;
    }

    it('is fine if it is ours alone, or exempt', async () => {
      await finds(SERVER_USER, 'ok: priority level cozystack-api');
      await finds(undefined, 'ok: priority level exempt');
    });

    it('is fine if the answers name none', async () => {
      const via = await cluster.faultProxy();
      via.inject({}, { code: 200, body: {} });
      const [result] = await check(cluster.hostClient({ via }));
      expect(result).to.include({ status: 'ok' }).and.property('message').to.contain('is off');
    });

    it('is shared if a built-in schema matches', async () => {
      await cluster.grant('plain', RULES);
      const [result] = await finds('plain', 'shared: priority level global-default');
      expect(result).to.include({ status: 'warning' }).and.property('message').to.contain('system:authenticated');
    });

    const OTHERS = {
      user: { kind: 'User', user: { name: 'dashboard' } },
      namespace: { kind: 'ServiceAccount', serviceAccount: { namespace: 'tenant-a', name: '*' } },
    };
    for (const [name, subject] of Object.entries(OTHERS)) {
      it(`is shared if it also takes another ${name}`, async () => {
        await finds(await accountWith(name, (rule) => rule.subjects.push(subject)), `shared: priority level ${name}`);
      });
    }

    const GAPS: Record<string, (rule: any) => void> = {
      'non-resource': (rule) => delete rule.nonResourceRules,
      'cluster-scoped': (rule) => delete rule.resourceRules[0].clusterScope,
      namespaced: (rule) => delete rule.resourceRules[0].namespaces,
    };
    for (const [name, change] of Object.entries(GAPS)) {
      it(`is shared if the schema leaves out ${name} calls`, async () => {
        await finds(
          await accountWith(name, change),
          `ok: priority level ${name}`,
          'shared: priority level global-default',
        );
      });
    }

    it('is not guessed if the levels may not be listed', async () => {
      const rules = RULES.filter(({ resources }) => !resources!.includes('flowschemas'));
      await cluster.grant('blind', rules);
      await finds('blind', "denied: the server's priority level");
    });
  });
});
