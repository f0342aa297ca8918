import fs from 'node:fs';
import { expect } from 'chai';
import { SECRET_PATH, workerImage } from '../registry/apps/fixture.js';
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
    const json = await cli(['drift', 'kubernetesnodes', '-o', 'json'], {
      env: { KUBECONFIG: cluster.controlPlane.adminKubeconfig },
    });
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

  describe('with outdated pools', () => {
    const NEW = workerImage('new');
    /** A file is checked against every selected kind, and other tests define odd ones. */
    const KINDS = 'kubernetesnodes,postgres';
    const create = (kind: string, plural: string, name: string, labels?: object) =>
      cluster.admin.must('post', appsPath(namespace, plural), application(kind, name, {}, { labels }));
    const drift = (args: string[], input?: string) => cli(['drift', admin, '-n', namespace, ...args], { input });

    /** Each field that drifts, as `name path current`. */
    async function listed(args: string[], input?: string) {
      const { status, stdout, stderr } = await drift(['-o', 'json', ...args], input);
      expect(status, stderr).to.equal(0);
      return JSON.parse(stdout).applications.flatMap(({ name, fields }: any) =>
        fields.map(({ path, current }: any) => `${name} ${path} ${current}`),
      );
    }

    beforeEach(async () => {
      await cluster.setPlatformValues(workerImage('old'));
      await create('KubernetesNodes', 'kubernetesnodeses', 'a', { env: 'test' });
      await create('KubernetesNodes', 'kubernetesnodeses', 'b');
      await create('Postgres', 'postgreses', 'db');
      await cluster.setPlatformValues(NEW);
    });

    it('selects by label, name and path, and exits with 1 on request', async () => {
      expect(await listed(['-l', 'env=test', '--path=talos.imageFactoryURL'])).to.deep.equal([
        'a talos.imageFactoryURL https://new',
      ]);
      expect(await listed(['kubernetesnodes/b', 'postgres/db', '--path=talos'])).to.deep.equal([
        'b talos.imageFactoryURL https://new',
        'b talos.installerRepository new/installer',
      ]);
      expect(await drift(['--exit-code'])).to.include({ status: 1, stderr: '' });
      expect(await drift(['--exit-code', '--path=osImage'])).to.include({ status: 0, stderr: '' });
      expect((await drift(['--path=osimage'])).stderr).to.contain('--path osimage selects no platform default');
    });

    it('counts application-defaults.yaml, unless it is told not to', async () => {
      const stringData = { 'application-defaults.yaml': 'postgreses: {size: 77Gi}' };
      await cluster.admin.must('patch', `/api/v1/namespaces/cozy-system${SECRET_PATH}`, { stringData });
      expect(await listed(['postgres'])).to.deep.equal(['db size 77Gi']);
      expect(await listed(['postgres', '--application-defaults=false'])).to.deep.equal([]);
      const metadata = { annotations: { 'apps.cozystack.io/platform-defaults': '["size"]' } };
      await cluster.admin.must('patch', `${releasesPath(namespace)}/postgres-db`, {
        metadata,
        spec: { values: { size: '77Gi' } },
      });
      await cluster.setPlatformValues(NEW);
      expect(await listed(['postgres'])).to.deep.equal(['db size null']);
    });

    it('lets files stand in for their keys of the Secret, and reads the other key live', async () => {
      const file = cluster.controlPlane.file(`${namespace}.yaml`);
      fs.writeFileSync(file, 'postgreses: {size: 77Gi}');
      expect(await listed([KINDS, '--values=-'], workerImage('old'))).to.deep.equal([]);
      expect(await listed([KINDS, '--values', file, '--values=-'], workerImage('old'))).to.deep.equal(['db size 77Gi']);
      expect(await listed([KINDS, '--values', file, '--path=talos.imageFactoryURL', '--path=size'])).to.deep.equal([
        'a talos.imageFactoryURL https://new',
        'b talos.imageFactoryURL https://new',
        'db size 77Gi',
      ]);
    });

    it('needs no right to read Namespaces', async () => {
      const user = `reader-of-${namespace}`;
      const resources = ['applicationdefinitions', 'helmreleases', 'secrets'];
      await cluster.grant(user, [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }]);
      expect(await listed([kubeconfigOf(user), '--path=talos.imageFactoryURL'])).to.have.length(2);
    });

    it('exits with 2 for a wrong selector or file, and names it', async () => {
      const cases: [string[], string, string?][] = [
        [['-n', 'nowhere'], 'the namespace "nowhere" does not exist'],
        [['pools'], '"pools" is no kind'],
        [['postgres', 'a'], 'there is no Postgres "a"'],
        [['--values=absent.yaml'], 'absent.yaml cannot be used'],
        [
          [KINDS, '--values=-'],
          'standard input cannot be used: the schema of Postgres refuses its replicas',
          'postgreses: {replicas: s3cr3t}',
        ],
        [[KINDS, '--values=-'], 'standard input cannot be used', '_cluster: {worker-image: [s3cr3t]}'],
      ];
      for (const [args, message, input] of cases) {
        const { status, stdout, stderr } = await drift(['--exit-code', ...args], input);
        expect([status, stdout], stderr).to.deep.equal([2, '']);
        expect(stderr).to.contain(message).and.not.contain('s3cr3t');
      }
    });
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
