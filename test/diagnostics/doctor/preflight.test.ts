import { expect } from 'chai';
import { installObjects } from '../../../controlplane/manifests.js';
import type { Replica } from '../../../controlplane/replica.js';
import { permissionsFor, rbacRules, type Permission } from '../../../diagnostics/permissions.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { application, appsPath, releasesPath } from '../../support/objects.js';
import { until } from '../../support/until.js';

const TABLE = permissionsFor({ groups: ['apps.cozystack.io'], criticalResources: false });
const REGISTRATION = '/apis/admissionregistration.k8s.io/v1';

describe('the preflight of a running server', () => {
  let cluster: TestCluster;
  let proxy: FaultProxy;
  let server: Replica;
  let role: string;

  const lines = (text: string) =>
    server
      .log()
      .split('\n')
      .filter((line) => line.includes(`"msg":"${text}`))
      .map((line) => JSON.parse(line));
  const grantOnly = (keep: (permission: Permission) => boolean) =>
    cluster.admin.must('patch', `/apis/rbac.authorization.k8s.io/v1/clusterroles/${role}`, {
      rules: rbacRules(TABLE.filter(keep)),
    });
  const findings = async () =>
    (await server.admin.get('/metrics')).text
      .split('\n')
      .filter((line) => line.startsWith('cozy_apiserver_preflight_'));
  const shows = (labels: string) => until(labels, async () => (await findings()).some((line) => line.includes(labels)));
  const passes = () =>
    until('a clean preflight', async () => (await findings()).filter((line) => line.includes('"ok"')).length === 4);
  const event = (reason: string) =>
    until(`the Event ${reason}`, async () => {
      const path = `/api/v1/namespaces/default/events?fieldSelector=reason=${reason}`;
      return (await cluster.admin.must<any>('get', path)).items.find(({ message }: any) => message);
    });

  async function start(user: string, interval: string) {
    role = await cluster.grant(user, rbacRules(TABLE));
    server = await cluster.startServer({
      user,
      via: proxy,
      args: ['--groups=apps', `--preflight-interval=${interval}`],
    });
    await passes();
  }

  before(async () => {
    cluster = await testCluster();
    proxy = await cluster.faultProxy();
    await cluster.setPlatformValues(undefined);
  });

  describe('at each interval', () => {
    before(() => start('preflight-periodic', '200ms'));
    after(() => server.stop());
    afterEach(passes);

    it('sends a real HelmRelease as a dry run, stores nothing, and logs an unchanged result once', async () => {
      const probes = () =>
        proxy.requests.filter(({ method, path }) => method === 'POST' && path === releasesPath('default'));
      await until('three runs', () => probes().length >= 3);
      expect(probes().map(({ query }) => query.get('dryRun'))).to.satisfy((all: string[]) =>
        all.every((one) => one === 'All'),
      );
      expect(JSON.parse(probes()[0]!.body).spec).to.include.keys('chartRef', 'valuesFrom');
      expect((await cluster.admin.must<any>('get', releasesPath('default'))).items).to.be.empty;
      expect(lines('preflight passed')).to.have.length(1);
    });

    it("makes at most six calls a run on average, and none that reads a tenant's objects", async () => {
      const from = proxy.requests.length;
      const starts = () =>
        proxy.requests.flatMap(({ path }, i) => (i >= from && path.endsWith('/flowschemas') ? i : []));
      await until('a whole cycle of runs', () => starts().length >= 2);
      const calls = proxy.requests.slice(starts()[0], starts()[1]).filter(({ watch }) => !watch);
      const runs = calls.filter(({ path }) => path.endsWith('/cozystack-values')).length;
      expect(runs).to.equal(10);
      expect(calls.length / runs).to.be.at.most(6);
      const onReleases = proxy.requests
        .slice(from)
        .filter(({ path, watch }) => !watch && path.includes('/helmreleases'));
      expect([...new Set(onReleases.map(({ path }) => path))]).to.deep.equal([releasesPath('default')]);
    });

    it('warns that its calls share a priority level', () =>
      shows('check="flow-control",status="warning",cause="shared",subject="priority level global-default"'));

    it('notices a lost permission that no request has needed', async () => {
      await grantOnly(({ resource }) => resource.plural !== 'resourcequotas');
      await shows('check="permissions",status="failed",cause="denied",subject="list resourcequotas"');
      await grantOnly(() => true);
    });

    it("believes a denial over the account's rules", async () => {
      const resourceRules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
      const body = { status: { resourceRules, incomplete: true } };
      const fault = proxy.inject('selfsubjectrulesreviews', { code: 201, body });
      await grantOnly(({ resource }) => resource.plural !== 'secrets');
      await shows('check="permissions",status="failed",cause="denied",subject="get secrets');
      fault.remove();
      await grantOnly(() => true);
    });

    it('reports all that is denied together, stays ready, and recovers', async () => {
      await grantOnly(({ resource, verbs }) => resource.plural !== 'secrets' && !verbs.includes('delete'));
      const { failures } = await until('every failure', () =>
        lines('preflight failed').find((line) => line.failures.length === 4),
      );
      expect(failures.map(({ check, cause }: any) => `${check} ${cause}`)).to.deep.equal([
        'permissions denied',
        'permissions denied',
        'dry-run denied',
        'values denied',
      ]);
      await shows('status="failed",cause="denied",subject="get secrets cozystack-values in cozy-system"');
      expect((await event('PreflightFailed')).type).to.equal('Warning');
      expect((await server.anonymous.get('/readyz')).code).to.equal(200);
      await grantOnly(() => true);
      await event('PreflightRecovered');
    });

    it('tells "could not ask" from "denied"', async () => {
      const faults = ['selfsubjectrulesreviews', 'selfsubjectaccessreviews', 'cozystack-values'].map((match) =>
        proxy.inject(match, { code: 500 }),
      );
      await shows('check="permissions",status="warning",cause="unknown"');
      await shows('check="values",status="warning",cause="unknown"');
      expect((await findings()).join()).not.to.contain('denied');
      for (const fault of faults) fault.remove();
    });

    it('reports values that cannot be parsed, without quoting them', async () => {
      await cluster.setPlatformValues('token: s3cr3t\n_cluster: [');
      await shows('check="values",status="failed",cause="invalid"');
      await cluster.setPlatformValues(undefined);
      expect(server.log()).not.to.contain('s3cr3t');
    });

    const causes = [{ field: 'spec.install.strategy' }];
    const REFUSALS = {
      'a webhook is down': { code: 500, message: 'Internal error occurred: failed calling webhook "shards"' },
      "Flux's CRD is too old": { code: 422, body: { kind: 'Status', reason: 'Invalid', details: { causes } } },
    };
    for (const [title, answer] of Object.entries(REFUSALS)) {
      it(`fails if no HelmRelease can be stored because ${title}`, async () => {
        const fault = proxy.inject({ method: 'POST', path: releasesPath('default') }, answer);
        await shows('check="dry-run",status="failed",cause="invalid"');
        fault.remove();
      });
    }

    for (const group of ['apps.cozystack.io', 'helm.toolkit.fluxcd.io']) {
      it(`takes a policy on ${group} that refuses the probe for no missing permission`, async () => {
        const name = 'no-probes';
        const matchConstraints = {
          resourceRules: [{ apiGroups: [group], apiVersions: ['*'], resources: ['*'], operations: ['CREATE'] }],
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'default' } },
        };
        const validations = [{ expression: 'false', reason: group.startsWith('apps') ? 'Forbidden' : 'Invalid' }];
        const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
        await installObjects(cluster.admin, [
          { ...common, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations } },
          {
            ...common,
            kind: 'ValidatingAdmissionPolicyBinding',
            spec: { policyName: name, validationActions: ['Deny'] },
          },
        ]);
        try {
          await shows('check="dry-run",status="warning",cause="refused"');
          expect((await findings()).join()).not.to.match(/denied|failed/);
        } finally {
          await cluster.admin.delete(`${REGISTRATION}/validatingadmissionpolicybindings/${name}`);
          await cluster.admin.delete(`${REGISTRATION}/validatingadmissionpolicies/${name}`);
        }
      });
    }
  });

  it('does not wait for the interval once the host denies a request', async () => {
    await start('preflight-prompted', '1h');
    await grantOnly(({ resource }) => resource.plural !== 'secrets');
    const pools = `${appsPath(await cluster.namespace(), 'kubernetesnodeses')}?dryRun=All`;
    await until(
      'the 503',
      async () => (await server.admin.post(pools, application('KubernetesNodes', 'a'))).code === 503,
    );
    await shows('check="values",status="failed",cause="denied"');
    await server.stop();
  });
});
