import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { flagsOfServer } from '../../../cmd/doctor-flags.js';
import { installManifests, installObjects, readManifests } from '../../../controlplane/manifests.js';
import { LOOPBACK } from '../../../controlplane/ports.js';
import { SECRETS_BINDING } from '../../../controlplane/server-account.js';
import { packageFile } from '../../../controlplane/system/package-files.js';
import { findServers } from '../../../diagnostics/doctor/server/find.js';
import { OWN_GROUPS } from '../../../registry/groups.js';
import { SERVER_USER, startCluster, type TestCluster } from '../../support/cluster.js';
import { application, appsPath } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { until } from '../../support/until.js';

const CORE = '/api/v1/namespaces/cozy-system';
const COMFORT = 'Nothing was found that would fail';

const reads = (group: string, ...resources: string[]) => ({ apiGroups: [group], resources, verbs: ['get', 'list'] });
const ROUTE = [reads('apiregistration.k8s.io', 'apiservices'), reads('', 'services')];

// These change the server's account and its Service, so they have a cluster of their own, which changes from test to test.
describe("doctor and the server's account", function () {
  this.timeout(120_000);
  let cluster: TestCluster;

  const kubeconfigOf = (user: string) =>
    cluster.controlPlane.kubeconfig(user, { token: cluster.controlPlane.token(user) });

  function cli(args: string[], env?: NodeJS.ProcessEnv) {
    const KUBECONFIG = cluster.controlPlane.adminKubeconfig;
    return run(process.execPath, [packageFile('dist/cmd/main.js'), ...args], { env: { KUBECONFIG, ...env } });
  }

  async function doctor(args: string[] = [], env?: NodeJS.ProcessEnv) {
    const { status, stdout, stderr } = await cli(['doctor', '-o', 'json', ...args], env);
    expect(stderr).to.equal('');
    const report = JSON.parse(stdout);
    return { status, ...report, of: (name: string) => report.findings.filter(({ check }: any) => check === name) };
  }

  before(async () => {
    cluster = await startCluster();
    await installManifests(cluster.admin, readManifests(packageFile('examples/dev/values.yaml')));
  });
  after(() => cluster.stop());

  it('says that it has not checked the account while there is no server', async () => {
    const { status, stdout } = await cli(['doctor']);
    expect(status, stdout).to.equal(0);
    expect(stdout).to.match(
      /^warning +account .*no Pod or Deployment is behind the Service cozy-system\/cozystack-api/m,
    );
    expect(stdout).to.contain("The server's account was not checked").and.not.contain(COMFORT);
  });

  it('fails for an account of --as that does not exist', async () => {
    const { status, of } = await doctor([`--as=${SERVER_USER}x`]);
    expect(status).to.equal(1);
    expect(of('account')[0]).to.include({ status: 'failed', cause: 'absent', subject: `${SERVER_USER}x` });
  });

  describe('with a server that runs as in dev, and may not read Secrets', () => {
    let refusal: string;

    before(async () => {
      await (await cluster.startServer({ args: ['--application-defaults'] })).register();
      await cluster.admin.must('delete', `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${SECRETS_BINDING}`);
      refusal = await until('the 503', async () => {
        const url = `${appsPath('default', 'postgreses')}?dryRun=All`;
        const { code, body } = await cluster.admin.post<any>(url, application('Postgres', 'db', {}));
        return code === 503 && body.message;
      });
    });

    it('names the permission, when it is run as the 503 advises', async () => {
      const { status, stdout } = await cli(/"cozy-apiserver ([^"]+)"/.exec(refusal)![1].split(' '));
      expect(status, stdout).to.equal(1);
      expect(stdout).to.match(new RegExp(`^Checked .* runs as ${SERVER_USER}, with .* --application-defaults\\.`));
      expect(stdout).to.match(/^FAILED +permissions +get secrets cozystack-values/m);
    });

    it("does not take the rights of a caller who may not impersonate for the server's", async () => {
      await cluster.grant('viewer', [...ROUTE, reads('cozystack.io', 'applicationdefinitions')]);
      const { status, accountChecked, of } = await doctor([], { KUBECONFIG: kubeconfigOf('viewer') });
      expect([status, accountChecked]).to.deep.equal([0, false]);
      expect(of('account')[0].message).to.contain(`${SERVER_USER}, which you may not impersonate`);
      expect(of('permissions')).to.be.empty;
    });

    it('gives no comfort for a user of --as who is not the server', async () => {
      const { stdout } = await cli(['doctor', '--as=root', '--as-group=system:masters']);
      expect(stdout)
        .to.contain('root: is no ServiceAccount')
        .and.contain(`--as=${SERVER_USER}`)
        .and.not.contain(COMFORT);
    });
  });

  describe('with a Deployment behind the Service', () => {
    const labels = { app: 'api' };
    const podSpec = (serviceAccountName: string) => ({
      serviceAccountName,
      containers: [{ name: 'api', image: 'api', args: ['--tls-cert-file=/tls.crt', '--groups', 'apps,core'] }],
    });

    async function search(user: string, rules: object[]) {
      await cluster.grant(user, rules as any);
      const { servers, obstacle } = await findServers(cluster.hostClient({ user }), OWN_GROUPS, user);
      return obstacle ?? servers.map(({ source, account }) => `${source} ${account}`);
    }

    before(async () => {
      await cluster.admin.must('delete', `${CORE}/services/cozystack-api`);
      await installObjects(cluster.admin, [
        {
          ...{ apiVersion: 'v1', kind: 'Service', metadata: { namespace: 'cozy-system', name: 'cozystack-api' } },
          // With no endpoints, kube-apiserver sends nothing to it.
          spec: { clusterIP: 'None', selector: labels },
        },
        {
          ...{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace: 'cozy-system', name: 'api' } },
          spec: {
            selector: { matchLabels: labels },
            template: { metadata: { labels }, spec: podSpec('cozystack-api') },
          },
        },
      ]);
    });

    it('takes the account and the flags from it, and aims its cures at the same cluster', async () => {
      const { adminKubeconfig, binaries } = cluster.controlPlane;
      const { account, accountChecked, flags, of } = await doctor([`--kubeconfig=${adminKubeconfig}`]);
      expect([account, accountChecked]).to.deep.equal([SERVER_USER, true]);
      expect(flags.groups).to.deep.equal(['apps.cozystack.io', 'core.cozystack.io']);
      expect(of('permissions').map(({ status }: any) => status)).to.include('failed');

      const PATH = [path.dirname(binaries.kubectl), process.env.PATH].join(path.delimiter);
      const env = {
        PATH,
        KUBECONFIG: cluster.controlPlane.file('absent'),
        KUBECACHEDIR: cluster.controlPlane.file('cache'),
      };
      const { stdout, stderr } = await run('sh', ['-c', of('deployment')[0].cure], { env });
      expect(stdout, stderr).to.contain('patched');
    });

    it("knows the server's own Pod, in which it may read no Pods", async () => {
      const plane = cluster.controlPlane;
      const volume = plane.file('volume');
      fs.mkdirSync(volume);
      fs.writeFileSync(`${volume}/ca.crt`, plane.pki.ca.cert);
      fs.writeFileSync(`${volume}/token`, await plane.serviceAccountToken('cozy-system', 'cozystack-api'));
      const { status, account, accountChecked, of } = await doctor([], {
        ...{ KUBECONFIG: '', HOME: volume, POD_VOLUME: volume },
        ...{ KUBERNETES_SERVICE_HOST: LOOPBACK, KUBERNETES_SERVICE_PORT: String(plane.port) },
        NODE_OPTIONS: `--import=${new URL('../../cmd/serve/pod-volume.js', import.meta.url)}`,
      });
      expect([status, account, accountChecked]).to.deep.equal([1, SERVER_USER, true]);
      expect(of('account')[0].status).to.equal('ok');
    });

    it("knows the account of Cozystack's release and of the chart, and no other, without the APIServices", async () => {
      await cluster.grant('blind', [reads('', 'services')]);
      const services = { release: { 'app.kubernetes.io/name': 'cozy-apiserver' }, stranger: {} };
      for (const [name, labels] of Object.entries(services)) {
        await cluster.admin.must('post', `${CORE}/services`, {
          metadata: { name, labels },
          spec: { clusterIP: 'None' },
        });
      }
      const counts = [];
      for (const name of ['cozystack-api', 'release', 'stranger']) {
        const caller = `system:serviceaccount:cozy-system:${name}`;
        counts.push((await findServers(cluster.hostClient({ user: 'blind' }), OWN_GROUPS, caller)).servers.length);
      }
      expect(counts).to.deep.equal([1, 1, 0]);
    });

    it('prefers the Pods that run, and makes do with what the caller may read', async () => {
      await cluster.admin.must('post', `${CORE}/serviceaccounts`, { metadata: { name: 'old' } });
      for (const name of ['running', 'evicted']) {
        await cluster.admin.must('post', `${CORE}/pods`, { metadata: { name, labels }, spec: podSpec('old') });
      }
      await cluster.admin.must('patch', `${CORE}/pods/evicted/status`, { status: { phase: 'Failed' } });
      const [pods, deployments] = [reads('', 'pods'), reads('apps', 'deployments')];
      const pod = ['Pod cozy-system/running system:serviceaccount:cozy-system:old'];
      expect(await search('both', [...ROUTE, pods, deployments])).to.deep.equal(pod);
      expect(await search('pods', [...ROUTE, pods])).to.deep.equal(pod);
      expect(await search('deployments', [...ROUTE, deployments])).to.deep.equal([
        `Deployment cozy-system/api ${SERVER_USER}`,
      ]);
      expect(await search('neither', ROUTE)).to.contain('cannot list resource "deployments"');
      expect(await search('tenant', [])).to.contain('cannot list resource "apiservices"');
    });
  });

  it("lets its own options win over the server's arguments, and those over the server's variables", () => {
    const env = { COZY_APISERVER_GROUPS: 'sdn', COZY_APISERVER_CRITICAL_RESOURCES: 'true' };
    const args = ['/bin/api', '--unknown', 'x', '--groups=core', '--application-defaults'];
    const server = { account: '', source: 'Pod a/b', args, env };
    const flags = flagsOfServer(server, { applicationDefaults: ['false'] });
    expect(flags).to.deep.include({
      groups: ['core.cozystack.io'],
      criticalResources: true,
      applicationDefaults: false,
    });
    expect(() => flagsOfServer({ ...server, args: ['--groups=$(X)'] }, {})).to.throw('in the Pod a/b');
  });
});
