import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { patchApplicationDefaults } from '../support/application-defaults.js';
import { testCluster, type TestCluster } from '../support/cluster.js';

const TEMPLATE = `apiVersion: v1
kind: Secret
metadata:
  name: cozystack-values
stringData:
  values.yaml: {{ toYaml .Values | quote }}
`;
const DEFAULTS = 'postgreses: {size: 20Gi}\n';

describe("Helm, with a chart that owns the platform's Secret", function () {
  this.timeout(180_000);
  let cluster: TestCluster;
  let chart: string;

  async function helm(command: string, ...args: string[]) {
    const { status, stderr } = await cluster.helm([command, 'platform', ...args, '--namespace', 'cozy-system']);
    expect(status, stderr).to.equal(0);
  }

  async function expectSecret(edition: number, others: object) {
    const { data } = await cluster.admin.must<any>('get', '/api/v1/namespaces/cozy-system/secrets/cozystack-values');
    const texts = Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]));
    expect(texts).to.eql({ 'values.yaml': `edition: ${edition}`, ...others });
  }

  async function installAndAddKey(mode: string) {
    await helm('install', chart, mode, '--set', 'edition=1');
    await patchApplicationDefaults(cluster, DEFAULTS);
  }

  before(async () => {
    cluster = await testCluster();
    await cluster.setPlatformValues(undefined);
    chart = cluster.controlPlane.file('platform-chart');
    fs.mkdirSync(path.join(chart, 'templates'), { recursive: true });
    fs.writeFileSync(path.join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: platform\nversion: 1.0.0\n');
    fs.writeFileSync(path.join(chart, 'templates', 'values.yaml'), TEMPLATE);
  });

  afterEach(() => helm('uninstall'));

  for (const [how, ...mode] of [
    ['client-side apply', '--server-side=false'],
    ['server-side apply', '--server-side=true', '--force-conflicts'],
  ]) {
    it(`keeps application-defaults.yaml through an upgrade and a rollback by ${how}`, async () => {
      await installAndAddKey(mode[0]!);
      await helm('upgrade', chart, ...mode, '--set', 'edition=2');
      await expectSecret(2, { 'application-defaults.yaml': DEFAULTS });
      await helm('rollback', '1', ...mode);
      await expectSecret(1, { 'application-defaults.yaml': DEFAULTS });
    });
  }

  it('keeps it when a release moves from client-side to server-side apply', async () => {
    await installAndAddKey('--server-side=false');
    for (const edition of [2, 3]) await helm('upgrade', chart, '--server-side=true', '--set', `edition=${edition}`);
    await expectSecret(3, { 'application-defaults.yaml': DEFAULTS });
  });

  it('loses it in an upgrade that replaces the Secret', async () => {
    await installAndAddKey('--server-side=false');
    await helm('upgrade', chart, '--server-side=false', '--force-replace', '--set', 'edition=2');
    await expectSecret(2, {});
  });

  it('loses it in a reinstall', async () => {
    await installAndAddKey('--server-side=true');
    await helm('uninstall');
    await helm('install', chart, '--set', 'edition=2');
    await expectSecret(2, {});
  });
});
