import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { createAuthority } from '../../apiserver/serving/issue-certificates.js';
import { base64 } from '../../controlplane/kubeconfig.js';
import { installManifests, installObjects, readManifests } from '../../controlplane/manifests.js';
import { freePort } from '../../controlplane/ports.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { checkAdmission } from '../../diagnostics/doctor/checks/admission.js';
import { expiryProblems } from '../../diagnostics/doctor/checks/certificate-expiry.js';
import { permissionsFor, rbacRules } from '../../diagnostics/permissions.js';
import { foreignRelease, identity, workerImage } from '../registry/apps/fixture.js';
import { SERVER_USER, startCluster, type TestCluster } from '../support/cluster.js';
import { critical, CRITICALS } from '../support/critical-resources.js';
import { application, appsPath, definition, releasesPath } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { storeExcessivePools } from './excessive-pools.js';

const API_SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';
const GROUPS = ['apps.cozystack.io', 'core.cozystack.io', 'sdn.cozystack.io'];
const RULES = [{ apiGroups: [GROUPS[0]], apiVersions: ['*'], resources: ['*'], operations: ['UPDATE'] }];

const cli = (args: string[], env?: NodeJS.ProcessEnv) =>
  run(process.execPath, [packageFile('dist/cmd/main.js'), ...args], { env });

// These judge a whole cluster, so they have one of their own. It gets worse from test to test.
describe('looking at a cluster', function () {
  // Some tests run the command several times.
  this.timeout(120_000);
  let cluster: TestCluster;
  let admin: string;

  const kubeconfigOf = (user: string) =>
    `--kubeconfig=${cluster.controlPlane.kubeconfig(user, { token: cluster.controlPlane.token(user) })}`;
  const admission = (kind: string, name: string, spec: object) =>
    ({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name }, spec }) as any;

  async function doctor(...args: string[]) {
    const { status, stdout, stderr } = await cli(['doctor', '-o', 'json', ...args]);
    expect(stderr).to.equal('');
    const { findings } = JSON.parse(stdout);
    const about = (subject: string) => findings.filter((one: any) => one.subject.includes(subject));
    const failed = findings.filter((one: any) => one.status === 'failed');
    return { status, stdout, findings, failed, about };
  }

  before(async () => {
    cluster = await startCluster();
    admin = `--kubeconfig=${cluster.controlPlane.adminKubeconfig}`;
  });
  after(() => cluster.stop());

  describe('doctor', () => {
    it('passes before the server is installed, with warnings, from ~/.kube/config', async () => {
      const home = cluster.controlPlane.file('home');
      fs.mkdirSync(`${home}/.kube`, { recursive: true });
      fs.copyFileSync(cluster.controlPlane.adminKubeconfig, `${home}/.kube/config`);
      const { status, stdout } = await cli(['doctor', '--as', SERVER_USER], { HOME: home, KUBECONFIG: '' });
      expect(status, stdout).to.equal(0);
      expect(stdout).to.match(/^ok +permissions .*all granted/m);
      expect(stdout).to.match(/^ok +dry-run /m);
      expect(stdout).to.match(/^ok +flow-control +priority level cozystack-api/m);
      expect(stdout).to.match(/^warning +apiservices +core.cozystack.io: no APIService/m);
      expect(stdout).to.match(/^warning +types +sources of options: not installed.* gpu /m);
      expect(stdout).to.match(/^warning +pool-defaults .*supplies no defaults/m);
    });

    it('names each missing permission with a rule that cures it, and only warns of what it may not see', async () => {
      const table = permissionsFor({ groups: GROUPS, criticalResources: false });
      const kept = table.filter(({ resource, optional }) => !optional && resource.plural !== 'secrets');
      await cluster.grant('half', rbacRules(kept));
      const before = await doctor(admin, '--as=half');
      expect(before.status).to.equal(1);
      expect(before.failed.map(({ subject }: any) => subject)).to.deep.equal([
        'get secrets cozystack-values in cozy-system',
        'get,list,watch,create,update,delete secrets',
        'Secret cozy-system/cozystack-values',
      ]);
      expect(before.about('priority level')[0]).to.include({ status: 'warning', cause: 'denied' });
      expect(before.about('create events')[0]).to.include({ status: 'warning', cause: 'denied' });

      await cluster.grant(
        'half',
        before.failed.map(({ rule }: any) => rule),
      );
      const after = await doctor(kubeconfigOf('half'));
      expect(after.status, after.stdout).to.equal(0);
      expect(after.about('APIServices')[0]).to.include({ status: 'warning', cause: 'unknown' });
    });

    it('warns of a missing CriticalResource CRD, and of what the server may not read for one', async () => {
      await cluster.grant('keeper', rbacRules(permissionsFor({ groups: GROUPS, criticalResources: true })));
      const look = () => doctor(admin, '--as=keeper', '--critical-resources');
      expect((await look()).about('criticalresources')[0]).to.include({ status: 'warning', cause: 'absent' });

      await installManifests(cluster.admin, readManifests(packageFile('deploy/crds')));
      const body = critical(
        'one',
        { group: 'apps', resource: 'deployments', namespace: 'db', name: 'operator' },
        { group: GROUPS[0], resource: 'postgreses', namespace: 'db', name: 'shop' },
        { resource: 'serviceaccounts', namespace: 'db', name: 'lock' },
        { resource: 'pods', finalizerName: 'example.com/hold' },
      );
      await cluster.admin.must('post', CRITICALS, body);
      const { status, stdout, findings } = await look();
      expect(status, stdout).to.equal(0);
      const warnings = findings.filter(({ check }: any) => check === 'critical-resources');
      expect(warnings.map(({ subject }: any) => subject)).to.deep.equal([
        'get serviceaccounts lock in db',
        'list pods',
        'CriticalResource one',
      ]);
      expect(warnings[1].rule).to.deep.equal({ apiGroups: [''], resources: ['pods'], verbs: ['list'] });
    });

    it('exits with 2 when it cannot run', async () => {
      const plane = cluster.controlPlane;
      const closed = plane.kubeconfig('closed', { token: 'x' }, { server: `https://127.0.0.1:${await freePort()}` });
      const cases: [string[], string][] = [
        [[], 'no kubeconfig at'],
        [[`--kubeconfig=${closed}`], 'no answer from the cluster'],
        [[kubeconfigOf('half'), '--as=another'], 'cannot impersonate'],
        [[admin, '--groups=other'], 'must be one or more of'],
        [[admin, '-o', 'xml'], 'Allowed choices'],
      ];
      for (const [args, message] of cases) {
        const { status, stderr } = await cli(['doctor', ...args], { KUBECONFIG: plane.file('absent') });
        expect([status, stderr.includes(message)], stderr).to.deep.equal([2, true]);
      }
    });

    it('warns of what fails no request, and shows no value', async () => {
      await cluster.server();
      await cluster.setPlatformValues(workerImage('s3cr3t.example'));
      const novel = definition('Novel', '', { 'release.cozystack.io/helm-new': 'x' });
      Object.assign(novel.spec.release, { postRenderers: [] });
      await cluster.define(novel);
      const [labels, pod] = [
        { app: 'api' },
        { containers: [{ name: 'api', image: 'api' }], volumes: [{ name: 'tls', secret: { secretName: 'serving' } }] },
      ];
      await installObjects(cluster.admin, [
        {
          ...{
            apiVersion: 'apps/v1',
            kind: 'Deployment',
            metadata: { namespace: 'cozy-system', name: 'cozystack-api' },
          },
          spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
        },
      ]);
      // More than a page.
      const namespace = await cluster.namespace();
      const store = (i: number) => {
        const values = { replicas: i % 52 ? 1 : 's3cr3t', ...(i % 50 === 1 && { external: null, other: null }) };
        const release = foreignRelease(`postgres-d${i}`, values, { labels: identity('Postgres', `d${i}`) });
        return cluster.admin.must('post', releasesPath(namespace), release);
      };
      for (let i = 0; i < 260; i += 20) await Promise.all(Array.from({ length: 20 }, (_, j) => store(i + j)));

      const { status, stdout, about, findings } = await doctor(admin, `--as=${SERVER_USER}`);
      expect(status, stdout).to.equal(0);
      expect(stdout).not.to.contain('s3cr3t');
      expect(about('3 APIServices')[0].status).to.equal('ok');
      expect(about('KubernetesNodes')[0].message).to.contain('fills osImage');
      const unknown = about('novel').map(({ message }: any) => /ignores, (\S+);/.exec(message)?.[1]);
      expect(unknown).to.eql(['spec.release.postRenderers', 'release.cozystack.io/helm-new']);
      const stored = findings.find(({ check }: any) => check === 'applications');
      expect(stored.message).to.match(/refuses 5 of 260: .*d0 \(spec.replicas\).* and 2 more/);
      const nulls = about(`Postgres ${namespace}/`);
      expect(nulls.map(({ subject }: any) => subject.split('/')[1])).to.have.members(
        [1, 51, 101, 151, 201, 251].map((i) => `d${i}`),
      );
      expect(nulls[0].message).to.match(/stored null .* of spec.external$/);
      const [probe] = about('Deployment cozy-system');
      const cure = await cluster.kubectl(probe.cure.replaceAll("'", '').split(' ').slice(1));
      expect(cure.stdout, cure.stderr).to.contain('patched');
    });

    it('tells a certificate that has expired from one that soon will', () => {
      const inDays = (days: number) => expiryProblems('it', Date.now() + days * 86_400_000, '')[0]?.status;
      expect([-1, 1, 60].map(inDays)).to.deep.equal(['failed', 'warning', undefined]);
    });
  });

  describe('doctor, with large releases', () => {
    it('names those that are too much for it, and goes on to the rest', async () => {
      await cluster.setPlatformValues(workerImage('https://new'));
      const namespace = await cluster.namespace();
      await storeExcessivePools(cluster, namespace);

      const { status, stdout, about } = await doctor(admin, `--as=${SERVER_USER}`);
      expect(status, stdout).to.equal(0);
      expect(about(`${namespace}/deep`)[0].message).to.contain('levels deep');
      expect(about(`${namespace}/many`)[0].message).to.contain('more than 50000 values');
      expect(stdout).to.match(new RegExp(`over 512 KiB in 1 of \\d+: ${namespace}/large`));
      expect(stdout).to.contain(`${namespace}/plain (spec.minReplicas)`);
      await cluster.admin.must('delete', releasesPath(namespace));
    });
  });

  describe('doctor, with applications that finalizers hold', () => {
    const [FLUX, OWN] = ['finalizers.fluxcd.io', 'apps.cozystack.io-example.com/backup'];
    const anHourLater = 'const { now } = Date; Date.now = () => now() + 3_600_000;';

    it('prints a command that frees each, and leaves the finalizers of others', async () => {
      await cluster.server();
      const namespace = await cluster.namespace('tenant');
      const [apps, releases] = [appsPath(namespace, 'postgreses'), releasesPath(namespace)];
      const store = (name: string, finalizers: string[], kind = 'Postgres') =>
        cluster.admin.must(
          'post',
          releases,
          foreignRelease(`postgres-${name}`, {}, { labels: identity(kind, name), finalizers }),
        );
      const finalizersOf = async (name: string) =>
        (await cluster.admin.must<any>('get', `${releases}/postgres-${name}`)).metadata.finalizers;
      await cluster.admin.must(
        'post',
        apps,
        application('Postgres', 'plain', {}, { finalizers: ['example.com/backup'] }),
      );
      await store('mixed', [OWN, FLUX, `${OWN}-2`, 'orphan']);
      await store('moved', [FLUX, OWN, 'example.com/other']);
      await store('flux', [FLUX, 'orphan']);
      await store('kindless', [OWN], 'Gone');
      await cluster.admin.must('delete', releases);
      await store('living', [OWN]);
      const groups = `/apis/sdn.cozystack.io/v1alpha1/namespaces/${namespace}/securitygroups`;
      await cluster.admin.must('post', groups, { metadata: { name: 'web', finalizers: ['example.com/backup'] } });
      await cluster.admin.must('delete', `${groups}/web`);

      const { findings } = await doctor(admin);
      expect(
        findings.filter(({ check }: any) => check === 'finalizers').map(({ status }: any) => status),
      ).to.deep.equal(['ok']);

      const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(anHourLater)}` };
      const { status, stdout } = await cli(['doctor', admin], env);
      expect(status, stdout).to.equal(0);
      const held = [...stdout.matchAll(/^warning +finalizers +(.*?): (.*)\n +cure: (.*)$/gm)];
      expect(held.map(([, subject]) => subject)).to.deep.equal([
        `HelmRelease ${namespace}/postgres-kindless`,
        ...['mixed', 'moved', 'plain'].map((name) => `Postgres ${namespace}/${name}`),
        `SecurityGroup ${namespace}/web`,
      ]);
      expect(held[1][2]).to.match(/deleted 6\dm ago, .* held by example.com\/backup, example.com\/backup-2, which/);
      expect(held[1][2]).to.contain(`the Tenant tenant-root/${namespace.split('-')[1]}`);

      // The command must not take the finalizer that has moved into the place of the one that it names.
      await cluster.admin.must('patch', `${releases}/postgres-moved`, {
        metadata: { finalizers: [OWN, 'example.com/other'] },
      });
      const { binaries, adminKubeconfig: KUBECONFIG } = cluster.controlPlane;
      const PATH = `${path.dirname(binaries.kubectl)}:${process.env.PATH}`;
      const shell = { env: { PATH, KUBECONFIG, KUBECACHEDIR: cluster.controlPlane.file('shell-cache') } };
      const codes = [];
      for (const [, , , command] of held) codes.push((await run('sh', ['-c', command], shell)).status);
      expect(codes).to.deep.equal([0, 0, 1, 0, 0]);
      expect((await cluster.admin.get(`${groups}/web`)).code).to.equal(404);
      expect((await cluster.admin.get(`${apps}/plain`)).code).to.equal(404);
      expect((await cluster.admin.get(`${releases}/postgres-kindless`)).code).to.equal(404);
      expect(await finalizersOf('mixed')).to.deep.equal([FLUX, 'orphan']);
      expect(await finalizersOf('moved')).to.deep.equal([OWN, 'example.com/other']);
    });
  });

  describe('doctor, where requests fail', () => {
    it('fails for an expression that it cannot compile only if that would refuse writes', async () => {
      // kube-apiserver stores no such policy, but a newer one may know functions that we do not.
      const proxy = await cluster.faultProxy();
      const pretend = (plural: string, items: object[]) =>
        proxy.inject(plural, { code: 200, body: { metadata: {}, items } });
      const spec = { matchConstraints: { resourceRules: RULES }, validations: [{ expression: 'invented(1)' }] };
      const matchConditions = [{ name: 'a', expression: 'invented(1)' }];
      pretend(
        'validatingadmissionpolicies',
        ['bound', 'unbound'].map((name) => ({ metadata: { name }, spec })),
      );
      pretend('validatingadmissionpolicybindings', [{ spec: { policyName: 'bound', validationActions: ['Deny'] } }]);
      pretend('validatingwebhookconfigurations', [
        { metadata: { name: 'hook' }, webhooks: [{ rules: RULES, matchConditions }] },
      ]);
      const host = cluster.hostClient({ via: proxy });
      const results = await checkAdmission({ operator: host, server: host } as any);
      const found = results.filter(({ message }) => message.includes('invented'));
      expect(found.map(({ subject, status }) => `${subject} ${status}`)).to.deep.equal([
        'ValidatingAdmissionPolicy bound failed',
        'ValidatingAdmissionPolicy unbound warning',
        'ValidatingWebhookConfiguration hook failed',
      ]);
    });

    it('reports every cause together', async () => {
      await cluster.server();
      await cluster.setPlatformValues('_cluster: {worker-image: [s3cr3t]}');
      await cluster.define(definition('Wreck', '{not json'));
      const policy = (name: string, spec: object, binding: object = {}) => [
        admission('ValidatingAdmissionPolicy', name, { matchConstraints: { resourceRules: RULES }, ...spec }),
        admission('ValidatingAdmissionPolicyBinding', name, {
          policyName: name,
          validationActions: ['Deny'],
          ...binding,
        }),
      ];
      const limited = { paramKind: { apiVersion: 'v1', kind: 'LimitRange' }, validations: [{ expression: 'true' }] };
      const paramRef = { name: 'limits', parameterNotFoundAction: 'Deny' };
      await installObjects(cluster.admin, [
        ...policy('limited', limited, { paramRef }),
        ...policy('lenient', { ...limited, failurePolicy: 'Ignore' }, { paramRef }),
      ]);
      const serving = { metadata: { name: 'serving' }, stringData: { 'tls.crt': 's3cr3t' } };
      await cluster.admin.must('post', '/api/v1/namespaces/cozy-system/secrets', serving);
      const { cert } = await createAuthority('another');
      const apps = `${API_SERVICES}/v1alpha1.apps.cozystack.io`;
      await cluster.admin.must('patch', apps, { spec: { caBundle: base64(cert) } });
      await until(
        'the distrust',
        async () => (await cluster.admin.get('/apis/apps.cozystack.io/v1alpha1')).code === 503,
      );

      const { status, stdout, failed, findings } = await doctor(admin, `--as=${SERVER_USER}`, '--groups=apps,core');
      expect(status).to.equal(1);
      expect(stdout).not.to.contain('s3cr3t');
      expect(failed.map(({ subject }: any) => subject)).to.deep.equal([
        'Secret cozy-system/cozystack-values',
        'v1alpha1.sdn.cozystack.io',
        'v1alpha1.apps.cozystack.io',
        'certificate in the Secret cozy-system/serving',
        'get,list,watch limitranges',
        'ApplicationDefinition wreck',
      ]);
      expect(failed[2].cure, failed[2].message).to.contain('caBundle');
      expect(findings.find(({ message }: any) => message.includes('lenient')).status).to.equal('warning');
    });
  });
});
