import { expect } from 'chai';
import { installObjects } from '../../../controlplane/manifests.js';
import { testCluster } from '../../support/cluster.js';
import { application, APPS, appsPath } from '../../support/objects.js';
import { until } from '../../support/until.js';
import { factory, NEW, OLD, outcomesIn, outdatedFleet, URL_PATH } from './fleet.js';

describe('the plan of refresh', function () {
  this.timeout(120_000);
  after(async () => (await testCluster()).setPlatformValues(undefined));

  it('shows old beside new, and what is skipped and why', async () => {
    const t = await outdatedFleet('a', 'denied', 'sick', 'still');
    await t.add('fresh');
    await t.add('own', { talos: { imageFactoryURL: 'https://mine' } });
    await t.fluxSays('sick', 'observed=1 Ready=False/InstallFailed/1', 'no \u001b[2Jquota');
    await t.suspend('still');
    const admission = (kind: string, spec: object): any => ({
      ...{ apiVersion: 'admissionregistration.k8s.io/v1', kind },
      ...{ metadata: { name: t.namespace }, spec },
    });
    const rule = { apiGroups: ['apps.cozystack.io'], apiVersions: ['*'], resources: ['*'], operations: ['UPDATE'] };
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': t.namespace } };
    await installObjects(t.api, [
      admission('ValidatingAdmissionPolicy', {
        matchConstraints: { resourceRules: [rule], namespaceSelector },
        validations: [{ expression: 'object.metadata.name != "denied"', message: 'frozen' }],
      }),
      admission('ValidatingAdmissionPolicyBinding', { policyName: t.namespace, validationActions: ['Deny'] }),
    ]);
    await until('the policy', async () => (await t.api.post(`${t.path}/denied/defaults?dryRun=All`, {})).code === 422);

    const { status, stdout, stderr } = await t.refresh('--dry-run');
    for (const plural of ['validatingadmissionpolicybindings', 'validatingadmissionpolicies']) {
      await t.api.must('delete', `/apis/admissionregistration.k8s.io/v1/${plural}/${t.namespace}`);
    }
    expect(status, stderr).to.equal(0);
    expect(
      stdout
        .replace(/ +/g, ' ')
        .replace(/refused: .*frozen/, 'refused: frozen')
        .split('\n'),
    ).to.deep.equal([
      'NAMESPACE KIND NAME FIELD OLD NEW',
      `${t.namespace} KubernetesNodes a ${URL_PATH} "${OLD}" "${NEW}"`,
      '',
      `Skip KubernetesNodes ${t.namespace}/denied: it is refused: frozen`,
      `Skip KubernetesNodes ${t.namespace}/sick: it is not Ready (InstallFailed: no [2Jquota)`,
      `Skip KubernetesNodes ${t.namespace}/still: it is suspended`,
      '1 of 6 applications to refresh, 1 at a time.',
      'Nothing was changed.',
      '',
    ]);
    expect(await t.urls()).to.deep.equal([OLD, OLD, OLD, OLD]);
  });

  it("takes a missing default only by --path, removes one only when told to, and leaves the owner's value", async () => {
    const t = await outdatedFleet('a');
    await t.add('own', { talos: { installerRepository: 'mine', imageFactoryURL: 'https://mine' } });
    await t.add('unrecorded', { talos: { imageFactoryURL: 'https://mine', installerRepository: '' } });
    await t.api.must('patch', t.stored('unrecorded'), { metadata: { annotations: null } });
    await t.cluster.setPlatformValues('_cluster: {worker-image: {installer-repository: theirs}}');
    const plain = await t.refresh('--yes');
    expect(plain.status, plain.stderr).to.equal(0);
    expect(plain.stdout).to.contain('--path would also take 1 field').and.contain('withdrawn its default for 1 field');
    expect(await t.urls()).to.deep.equal([OLD]);
    const misspelt = await t.refresh('--yes', '--path=talos.image');
    expect(misspelt.stderr).to.contain('--path talos.image selects no platform default').and.contain(URL_PATH);

    const narrowed = await t.refresh('--dry-run', '--path=talos');
    expect(narrowed.stdout).to.contain('installerRepository').and.not.contain(URL_PATH);

    const run = t.start('--yes', '--path=talos', '--remove-withdrawn', '-o', 'json');
    await run.says('/a: refreshed');
    await t.succeed('a');
    expect(outcomesIn((await run.ended).stdout)).to.deep.equal(['a refresh ready']);
    expect((await t.values('a')).talos).to.deep.equal({ installerRepository: 'theirs' });
  });

  it('selects by kind, name and label, in the order of namespace and name', async () => {
    const [t, other] = [await outdatedFleet('y', 'x', 'z'), await outdatedFleet('x')];
    const planned = async (...args: string[]) => {
      const { stdout, stderr } = await t.refresh('--dry-run', '-o', 'json', ...args);
      expect(stdout, stderr).not.to.equal('');
      return JSON.parse(stdout).applications.map(({ namespace, name }: any) => [namespace, name]);
    };
    const here = (...names: string[]) => names.map((name) => [t.namespace, name]);
    expect(await planned('KubernetesNodes', 'z', 'x')).to.deep.equal(here('x', 'z'));
    expect(await planned('postgres,kubernetesnodeses', '-l', 'pool!=x')).to.deep.equal(here('y', 'z'));
    const namespaces = [t.namespace, other.namespace].sort();
    const everywhere = await planned('kubernetesnodes', '-A', '-l', 'pool=x');
    expect(everywhere).to.deep.equal(namespaces.map((namespace) => [namespace, 'x']));
  });

  it('starts only on a yes, which may come through a pipe', async () => {
    const t = await outdatedFleet('a');
    const silent = await t.refresh('-o', 'json');
    expect([silent.status, silent.stdout]).to.deep.equal([2, '']);
    expect(silent.stderr).to.contain(NEW).and.contain('--yes');
    const refused = t.start();
    refused.child.stdin.write('no\n');
    expect((await refused.ended).stdout).to.contain('Nothing was changed.');
    const interrupted = t.start();
    await interrupted.says('[y/N]');
    interrupted.child.kill('SIGINT');
    expect((await interrupted.ended).status).to.equal(130);
    expect(await t.urls()).to.deep.equal([OLD]);

    const agreed = t.start();
    agreed.child.stdin.write('Y\r\n');
    await t.whenMoved('a');
    await t.succeed('a');
    expect((await agreed.ended).status).to.equal(0);
  });

  it('stores nothing that differs from what was confirmed', async () => {
    const t = await outdatedFleet('a', 'b', 'c');
    const run = t.start('-o', 'json');
    await run.says('[y/N]');
    await t.api.must('patch', `${t.path}/a`, { spec: { talos: { imageFactoryURL: 'https://mine' } } });
    await t.succeed('a');
    await t.cluster.setPlatformValues(factory('https://newer'));
    run.child.stdin.end('yes');
    const { status, stdout, stderr } = await run.ended;
    expect(outcomesIn(stdout)).to.deep.equal(['a refresh skipped', 'b refresh failed', 'c refresh pending']);
    expect(stderr).to.contain(`the platform's value of ${URL_PATH} has changed since the plan`);
    expect([status, await t.urls()]).to.deep.equal([1, ['https://mine', OLD, OLD]]);
  });

  it('works for a tenant who may read nothing but pools', async () => {
    const t = await outdatedFleet('a');
    const user = `admin-of-${t.namespace}`;
    const grant = (resource: string, ...verbs: string[]) =>
      t.cluster.grant(user, [{ apiGroups: ['apps.cozystack.io'], resources: [resource], verbs }], t.namespace);
    await grant('kubernetesnodeses', 'get', 'list');
    await grant('kubernetesnodeses/defaults', 'get');
    const reader = await t.refresh(t.kubeconfig({ user }), '--yes');
    expect(reader.status).to.equal(2);
    expect(reader.stderr).to.contain('cannot create resource "kubernetesnodeses/defaults"');

    await grant('kubernetesnodeses/defaults', 'create');
    const run = t.start(t.kubeconfig({ user }), '--yes');
    await t.whenMoved('a');
    await t.succeed('a');
    const { status, stderr } = await run.ended;
    expect(status, stderr).to.equal(0);
    expect(stderr).to.contain('applications of the kind Postgres are left out');
  });

  it('skips one that gets a 500, cuts a long value short, and goes on', async () => {
    const t = await outdatedFleet('a', 'b', 'c');
    const spec = { talos: { imageFactoryURL: 'x'.repeat(100_000) } };
    await t.api.must('post', t.path, { ...t.object('long', spec), status: { platformDefaults: [URL_PATH] } });
    await t.succeed('long', 1);
    const via = await t.cluster.faultProxy();
    via.inject('/a/defaults', { code: 500, message: 'a rule fails' });
    via.inject('/b/defaults?dryRun', { code: 500, message: 'a webhook is down' });
    const { stdout, stderr } = await t.refresh('--dry-run', '-o', 'json', t.kubeconfig({ via }));
    expect(outcomesIn(stdout)).to.deep.equal([
      'a skip skipped',
      'b skip skipped',
      'c refresh pending',
      'long refresh pending',
    ]);
    expect(stderr).to.contain('a rule fails').and.contain('a webhook is down').and.have.length.below(2000);
  });

  it('exits with 2, and names the cause, when it cannot run', async () => {
    const t = await outdatedFleet('a');
    const via = await t.cluster.faultProxy();
    const resources = [{ name: 'postgreses', kind: 'Postgres', namespaced: true }];
    via.inject({ path: new RegExp(`^${APPS}$`) }, { code: 200, body: { resources } });
    await t.api.must('post', appsPath(t.namespace, 'postgreses'), application('Postgres', 'readable'));
    await t.cluster.setPlatformValues('_cluster: [s3cr3t');
    const cases: [string[], string][] = [
      [['pools'], '"pools" is no kind'],
      [['kubernetesnodes/b'], 'there is no KubernetesNodes "b"'],
      [['kubernetesnodes/a', '-A'], 'a name needs --namespace'],
      [['-n', 'nowhere'], 'the namespace "nowhere" does not exist'],
      [['--timeout=5'], 'invalid value "5" for --timeout'],
      [['--max-unavailable=0'], 'invalid value "0" for --max-unavailable'],
      [[t.kubeconfig({ via })], 'has no "defaults" subresource'],
      [[], `cannot read the defaults of KubernetesNodes ${t.namespace}/a`],
    ];
    for (const [args, message] of cases) {
      const { status, stdout, stderr } = await t.refresh('--yes', ...args);
      expect([status, stdout], stderr).to.deep.equal([2, '']);
      expect(stderr).to.contain(message).and.not.contain('s3cr3t');
    }
  });
});
