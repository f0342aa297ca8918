import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { testCluster, type TestCluster } from '../support/cluster.js';
import { appsPath, releasesPath } from '../support/objects.js';

const TEMPLATE = `apiVersion: apps.cozystack.io/v1alpha1
kind: Postgres
metadata:
  name: db
spec: {{ toJson .Values }}
`;

describe('Helm, with a chart that holds an application', function () {
  this.timeout(180_000);
  let cluster: TestCluster;
  let namespace: string;
  let chart: string;

  const helm = (...args: string[]) => cluster.helm([...args, '--namespace', namespace]);
  const releases = async () => (await cluster.admin.must<any>('get', releasesPath(namespace))).items;
  const storedValues = async () => (await releases())[0].spec.values;

  async function succeed(...args: string[]) {
    const { status, stderr } = await helm(...args);
    expect(status, stderr).to.equal(0);
  }

  before(async () => {
    cluster = await testCluster();
    await cluster.server();
    chart = cluster.controlPlane.file('shop-chart');
    fs.mkdirSync(path.join(chart, 'templates'), { recursive: true });
    fs.writeFileSync(path.join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
    fs.writeFileSync(path.join(chart, 'templates', 'db.yaml'), TEMPLATE);
  });

  beforeEach(async () => {
    namespace = await cluster.namespace();
  });

  for (const serverSide of [true, false]) {
    it(`installs, upgrades, rolls back and uninstalls by ${serverSide ? 'server' : 'client'}-side apply`, async () => {
      const mode = `--server-side=${serverSide}`;
      await succeed('install', 'shop', chart, mode, '--set', 'replicas=3,external=true');
      expect(await storedValues()).to.deep.equal({ replicas: 3, external: true });
      await succeed('upgrade', 'shop', chart, mode, '--set', 'replicas=4,version=v17');
      expect(await storedValues()).to.deep.equal({ replicas: 4, version: 'v17' });
      await succeed('rollback', 'shop', '1', mode);
      expect(await storedValues()).to.deep.equal({ replicas: 3, external: true });
      await succeed('uninstall', 'shop');
      expect(await releases()).to.be.empty;
    });

    it(`passes undocumented keys on by ${serverSide ? 'server' : 'client'}-side apply`, async () => {
      const mode = `--server-side=${serverSide}`;
      await succeed('install', 'shop', chart, mode, '--set', 'tuning=1');
      await succeed('upgrade', 'shop', chart, mode, '--set', 'tuning=2,resources.gpu=1');
      expect(await storedValues()).to.deep.equal({ tuning: 2, resources: { gpu: 1 } });
    });
  }

  it('reports a field that somebody else has changed, and takes it back when forced', async () => {
    await succeed('install', 'shop', chart, '--set', 'replicas=3');
    const edit = { spec: { replicas: 6, size: '20Gi' } };
    await cluster.admin.must('patch', `${appsPath(namespace, 'postgreses')}/db?fieldManager=scaler`, edit);
    const refused = await helm('upgrade', 'shop', chart, '--set', 'replicas=4');
    expect(refused.stderr).to.include('conflict with "scaler"').and.include('.spec.replicas');
    await succeed('upgrade', 'shop', chart, '--set', 'replicas=4', '--force-conflicts');
    expect(await storedValues()).to.deep.equal({ replicas: 4, size: '20Gi' });
  });
});
