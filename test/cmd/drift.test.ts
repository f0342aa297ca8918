import { expect } from 'chai';
import { workerImage } from '../registry/apps/fixture.js';
import { inFreshNamespace, type TestCluster } from '../support/cluster.js';
import { application, appsPath, releasesPath } from '../support/objects.js';
import { cli } from './cli.js';
import { storeExcessivePools } from './excessive-pools.js';

describe('drift', function () {
  // Some tests run the command several times.
  this.timeout(120_000);
  let cluster: TestCluster;
  let namespace: string;
  let admin: string;

  const kubeconfigOf = (user: string) =>
    `--kubeconfig=${cluster.controlPlane.kubeconfig(user, { token: cluster.controlPlane.token(user) })}`;

  inFreshNamespace((shared, fresh) => {
    [cluster, namespace] = [shared, fresh];
    admin = `--kubeconfig=${cluster.controlPlane.adminKubeconfig}`;
  });
  after(() => cluster.setPlatformValues(undefined));

  it("lists pools that lack today's defaults, with both values, and changes nothing", async () => {
    const [here, elsewhere] = [namespace, await cluster.namespace()];
    const create = (namespace: string, name: string, spec?: object) =>
      cluster.admin.must('post', appsPath(namespace, 'kubernetesnodeses'), application('KubernetesNodes', name, spec));
    const supply = (url: string) => cluster.setPlatformValues(`_cluster: {worker-image: {factory-url: "${url}"}}`);
    await supply('https://old');
    await create(here, 'old');
    await create(elsewhere, 'far');
    await create(here, 'own', { talos: { imageFactoryURL: 'https://mine' } });
    await supply('https://new');
    await create(here, 'fresh');
    await create(here, 'form', { talos: { imageFactoryURL: 'https://factory.talos.dev' } });

    const readOnly = { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] };
    await cluster.grant('drift-reader', [readOnly]);
    const table = await cli(['drift', kubeconfigOf('drift-reader'), '-n', here]);
    expect(table.stdout.replace(/ +/g, ' ').split('\n'), table.stderr).to.deep.equal([
      'NAMESPACE KIND NAME FIELD REASON STORED CURRENT',
      `${here} KubernetesNodes form talos.imageFactoryURL schema-default "https://factory.talos.dev" "https://new"`,
      `${here} KubernetesNodes old talos.imageFactoryURL changed "https://old" "https://new"`,
      '',
      'Drift in 2 of 4 applications whose kind has platform defaults.',
      '',
    ]);
    const json = await cli(['drift', '-o', 'json'], { env: { KUBECONFIG: cluster.controlPlane.adminKubeconfig } });
    expect(json.status).to.equal(0);
    const ours = JSON.parse(json.stdout).applications.filter((one: any) => [here, elsewhere].includes(one.namespace));
    expect(ours.map(({ name }: any) => name)).to.have.members(['form', 'old', 'far']);
  });

  it('reports nothing on a guess', async () => {
    await cluster.setPlatformValues('_cluster: [s3cr3t');
    const broken = await cli(['drift', admin]);
    expect(broken).to.include({ status: 2, stdout: '' });
    expect(broken.stderr).to.contain('not valid YAML').and.not.to.contain('s3cr3t');
  });

  it('names the releases that are too much for it, and goes on to the rest', async () => {
    await cluster.setPlatformValues(workerImage('https://new'));
    await storeExcessivePools(cluster, namespace);

    const drift = await cli(['drift', admin, '-n', namespace, '-o', 'json']);
    expect(drift.status, drift.stderr).to.equal(0);
    const { skipped, applications } = JSON.parse(drift.stdout);
    expect(skipped.map(({ name }: any) => name)).to.deep.equal(['deep', 'large', 'many']);
    expect(applications.map(({ name }: any) => name)).to.deep.equal(['plain']);
    await cluster.admin.must('delete', releasesPath(namespace));
  });
});
