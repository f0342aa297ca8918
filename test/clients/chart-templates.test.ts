import { expect } from 'chai';
import { decodeYamlDocuments } from '../../apis/codec/yaml-codec.js';
import { flowControlObjects } from '../../controlplane/flow-control.js';
import { readManifests } from '../../controlplane/manifests.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { downloadFirst } from '../support/downloads.js';
import { run } from '../support/run.js';
import { findTool } from '../support/tools.js';

const helm = downloadFirst(() => findTool('helm'));
const CHART = packageFile('deploy/chart');

async function template(values: object) {
  return run(await helm(), ['template', 'api', CHART, '--namespace=platform', '--values=-'], { input: values });
}

async function render(values: object = {}) {
  const { status, stdout, stderr } = await template(values);
  expect(status, stderr).to.equal(0);
  const objects = decodeYamlDocuments(stdout).filter(Boolean) as any[];
  const all = (kind: string) => objects.filter((object) => object.kind === kind);
  const one = (kind: string, name = 'api') => all(kind).find(({ metadata }) => metadata.name === name);
  return { all, one, pod: one('Deployment').spec.template };
}

describe("the chart's templates", () => {
  it('pass helm lint', async () => {
    const args = ['lint', '--strict', CHART, '--set=monitoring.enabled=true,criticalResources.enabled=true'];
    const { status, stdout } = await run(await helm(), args);
    expect(status, stdout).to.equal(0);
  });

  it('give two replicas, which the Service, the budget and the spreading all select', async () => {
    const { one, pod } = await render({ podLabels: { team: 'a', 'app.kubernetes.io/name': 'other' } });
    expect(one('Deployment').spec.replicas).to.equal(2);
    expect(pod.metadata.labels)
      .to.include({ team: 'a' })
      .and.include(one('Service').spec.selector)
      .and.include(one('PodDisruptionBudget').spec.selector.matchLabels)
      .and.include(pod.spec.topologySpreadConstraints[0].labelSelector.matchLabels);
    expect(pod.spec.containers[0].ports[0].name).to.equal(one('Service').spec.ports[0].targetPort);
  });

  it('have cert-manager issue the certificate that the Pod mounts and the APIServices trust', async () => {
    const { all, one, pod } = await render();
    const { secretName, dnsNames, issuerRef } = one('Certificate').spec;
    expect(pod.spec.volumes[0].secret.secretName).to.equal(secretName);
    expect(dnsNames).to.deep.equal(['api.platform.svc']);
    const authority = one('Certificate', 'api-ca').spec;
    expect(one('Issuer', issuerRef.name).spec.ca.secretName).to.equal(authority.secretName);
    expect(one('Issuer', authority.issuerRef.name).spec).to.have.property('selfSigned');
    const sources = all('APIService').map(({ metadata }) => metadata.annotations['cert-manager.io/inject-ca-from']);
    expect(sources).to.deep.equal(Array(3).fill('platform/api'));
  });

  it('make no CA for a given issuer', async () => {
    const issuerRef = { kind: 'ClusterIssuer', name: 'internal' };
    const { all } = await render({ tls: { issuerRef } });
    expect(all('Certificate').map(({ spec }) => spec.issuerRef)).to.deep.equal([issuerRef]);
    expect(all('Issuer')).to.be.empty;
  });

  it('register and grant only what the chosen groups need', async () => {
    const extra = { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] };
    const { all, one } = await render({ groups: ['apps'], rbac: { extraRules: [extra] } });
    expect(all('APIService').map(({ spec }) => spec.group)).to.deep.equal(['apps.cozystack.io']);
    expect(all('ClusterRole').map(({ metadata }) => metadata.name)).to.have.members(['api', 'api:tenant-admin']);
    const { rules } = one('ClusterRole');
    expect(rules).to.deep.include(extra);
    expect(JSON.stringify(rules)).not.to.match(/cilium|"\*"/);
    expect(rules.filter(({ resources }: any) => resources.includes('secrets'))).to.deep.equal([
      { apiGroups: [''], resources: ['secrets'], resourceNames: ['cozystack-values'], verbs: ['get'] },
    ]);
  });

  it('grant the Secrets of claims on quota only when asked, and only in their namespace', async () => {
    const inPlatform = async (quotaClaims: boolean) =>
      (await render({ groups: ['apps'], rbac: { quotaClaims } }))
        .all('Role')
        .filter(({ metadata }) => metadata.namespace === 'cozy-system');
    expect(await inPlatform(false)).to.be.empty;
    expect((await inPlatform(true)).map(({ rules }) => rules)).to.deep.equal([
      [{ apiGroups: [''], resources: ['secrets'], verbs: ['create', 'delete', 'get', 'update'] }],
    ]);
  });

  it("give the release's account the priority level that the tests run with, unless that is turned off", async () => {
    const { one } = await render();
    for (const { kind, spec } of flowControlObjects({ namespace: 'platform', name: 'api' })) {
      expect(one(kind).spec).to.deep.equal(spec);
    }
    const larger = await render({ flowControl: { shares: 80 } });
    expect(larger.one('PriorityLevelConfiguration').spec.limited.nominalConcurrencyShares).to.equal(80);
    const { all } = await render({ flowControl: { enabled: false } });
    expect([...all('FlowSchema'), ...all('PriorityLevelConfiguration')]).to.be.empty;
  });

  it("give Cozystack's tenant admins the role that the extras have, for the plurals of a value", async () => {
    const role = async (values = {}) => (await render(values)).one('ClusterRole', 'api:tenant-admin');
    const extras = readManifests(packageFile('deploy/cozystack-extras.yaml')).map(({ object }) => object);
    const { metadata, rules } = await role();
    expect(metadata.labels).to.include({ 'rbac.cozystack.io/aggregate-to-tenant-admin': 'true' });
    expect(rules).to.deep.equal(extras.find((one) => one.metadata.name === 'cozy-apiserver-tenant-admin')!.rules);
    const own = await role({ rbac: { tenantAdminRefresh: ['widgets'] } });
    expect(own.rules[0].resources).to.deep.equal(['widgets/defaults']);
    expect(own.rules.slice(1), 'a right to refresh brings no other').to.be.empty;
    const granted = async (rbac: object) => (await role({ rbac })).rules.flatMap(({ resources }: any) => resources);
    expect(await granted({ tenantAdminRefresh: ['redises', 'widgets'] })).to.deep.equal([
      'redises/defaults',
      'widgets/defaults',
      'redises/history',
      'redises/scale',
    ]);
    expect(await granted({ tenantAdminRefresh: [], tenantAdminEdit: ['widgets'] })).to.deep.equal([
      'widgets/history',
      'widgets/scale',
    ]);
    const resourcesFor = async (tenantAdminEdit: string[]) =>
      (await role({ rbac: { tenantAdminEdit } })).rules.slice(1).flatMap(({ resources }: any) => resources);
    expect(await resourcesFor(['widgets'])).to.deep.equal(['widgets/history', 'widgets/scale']);
    expect(await resourcesFor([])).to.be.empty;
    expect(await role({ rbac: { tenantAdminRefresh: [] } })).to.equal(undefined);
    expect(await role({ groups: ['core'] })).to.equal(undefined);
  });

  it('turn application defaults on only when asked', async () => {
    const args = async (values = {}) => (await render(values)).pod.spec.containers[0].args;
    expect(await args()).to.include('--application-defaults=false');
    expect(await args({ applicationDefaults: { enabled: true } })).to.include('--application-defaults=true');
    // An upgrade with --reuse-values has none of the values that its old chart lacked.
    expect(await args({ applicationDefaults: null })).to.include('--application-defaults=false');
  });

  it('pass flags of every type on as the server spells them', async () => {
    const flags = {
      'max-watches': 2000000,
      'allow-owner-references': true,
      'spec-validation-exempt-groups': ['a: b', 'c'],
    };
    const { pod } = await render({ flags, shutdownDelaySeconds: 20 });
    expect(pod.spec.containers[0].args).to.include.members([
      '--max-watches=2000000',
      '--allow-owner-references=true',
      '--spec-validation-exempt-groups=a: b,c',
      '--shutdown-delay-duration=20s',
    ]);
    expect(pod.spec.terminationGracePeriodSeconds).to.equal(60);
  });

  const MISTAKES: [string, object, string][] = [
    ['a misspelt key', { replica: 3 }, 'replica'],
    ['an unknown group', { groups: ['app'] }, 'groups'],
    ['no group', { groups: [] }, 'groups'],
    ['a wildcard for the plurals', { rbac: { tenantAdminRefresh: ['*'] } }, 'tenantAdminRefresh'],
    ['a wildcard for the plurals to edit', { rbac: { tenantAdminEdit: ['*'] } }, 'tenantAdminEdit'],
    ['a privileged port', { containerPort: 443 }, 'containerPort'],
    ['a flag with its dashes', { flags: { '--log-level': 'debug' } }, '--log-level'],
    ['a flag that the chart sets', { flags: { groups: 'apps' } }, 'flags.groups: the chart sets this flag'],
    ['a Secret whose CA is unknown', { tls: { secretName: 'mine' } }, 'set tls.caBundle'],
    ['a CA in base64', { tls: { secretName: 'mine', caBundle: 'LS0tLS1CRUdJTg==' } }, 'caBundle'],
    ['a CA with no Secret', { tls: { caBundle: '-----BEGIN CERTIFICATE-----' } }, 'needs tls.secretName'],
  ];
  for (const [mistake, values, message] of MISTAKES) {
    it(`refuse ${mistake}`, async () => {
      const { status, stderr } = await template(values);
      expect(status).to.equal(1);
      expect(stderr).to.contain(message);
    });
  }
});
