import { expect } from 'chai';
import { installObjects } from '../../../controlplane/manifests.js';
import { checkCozystack } from '../../../diagnostics/doctor/checks/cozystack/check.js';
import { testCluster, type TestCluster } from '../../support/cluster.js';

const OPERATOR = '/apis/apps/v1/namespaces/cozy-system/deployments/cozystack-operator';
const CONSOLE = '/api/v1/namespaces/cozy-dashboard/configmaps/cozy-dashboard-console-config';
const MIGRATION = '/api/v1/namespaces/cozy-system/configmaps/cozystack-version';
const DIGEST = `@sha256:${'1'.repeat(64)}`;

type Sources = { image?: string; variable?: string; console?: string; migration?: string };

describe("doctor's check of Cozystack's version", () => {
  let cluster: TestCluster;

  function create(path: string, body: object) {
    const slash = path.lastIndexOf('/');
    return cluster.admin.must('post', path.slice(0, slash), { metadata: { name: path.slice(slash + 1) }, ...body });
  }

  async function install({ image, variable, console, migration }: Sources) {
    const labels = { app: 'operator' };
    const env = variable === undefined ? [] : [{ name: 'COZYSTACK_VERSION', value: variable }];
    const containers = [
      { name: 'sidecar', image: 'sidecar:v9.0.0' },
      { name: 'cozystack-operator', image, env },
    ];
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
    if (image) await create(OPERATOR, { spec });
    if (console !== undefined) await create(CONSOLE, { data: { 'config.json': console } });
    if (migration !== undefined) await create(MIGRATION, { data: { version: migration } });
  }

  async function check(operator = cluster.hostClient()) {
    const results = await checkCozystack({ operator } as any);
    expect(results).to.have.length(1);
    return results[0];
  }

  before(async () => {
    cluster = await testCluster();
    await installObjects(cluster.admin, [
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'cozy-dashboard' } },
    ]);
  });
  afterEach(() => Promise.all([OPERATOR, CONSOLE, MIGRATION].map((path) => cluster.admin.delete(path))));

  const cases: [Sources, string, RegExp][] = [
    [{ image: `operator:v1.7.3${DIGEST}`, migration: '61' }, 'ok', /^found v1\.7\.3 .* says migration 61/],
    [{ image: 'operator:v1.6.0-rc.1', variable: 'v1.6.2' }, 'ok', /^found v1\.6\.2 /],
    [{ image: 'host:5000/operator:v1.6.2', variable: 'dev' }, 'ok', /^found v1\.6\.2 /],
    [{ console: '\ufeff{"version": "1.7.12"}\r\n' }, 'ok', /^found 1\.7\.12 /],
    [{ migration: '54' }, 'ok', /^found 1\.6 /],
    [{ image: 'operator:latest', console: '[]', migration: '61\n' }, 'ok', /^found 1\.7 /],
    [{ migration: '56' }, 'ok', /^found migration 56 /],
    [{ image: 'operator:v1.8.0-rc.1', migration: '61' }, 'warning', /^found v1\.8\.0-rc\.1, which is newer/],
    [{ image: 'operator:v1.10.0' }, 'warning', /^found v1\.10\.0, which is newer/],
    [{ console: '{"version": "v2.0.0"}' }, 'warning', /^found v2\.0\.0, which is newer/],
    [{ image: 'operator:v1.6.0', migration: '62' }, 'warning', /^found migration 62, which is newer/],
    [{}, 'warning', /^its version was not found( .*? is missing.){3}$/],
    [{ image: `1.9:80/op${DIGEST}`, console: '{', migration: '\x1b[2J' }, 'warning', /(holds no version.*){3}/],
    [{ console: '{"version": 1.9}', migration: '' }, 'warning', /^its version was not found/],
    [{ console: '' }, 'warning', /^its version was not found/],
  ];
  for (const [sources, status, message] of cases) {
    it(`says ${status} for ${JSON.stringify(sources)}`, async () => {
      await install(sources);
      const result = await check();
      expect(result.message).to.match(message);
      expect(result.status).to.equal(status);
    });
  }

  it('goes by the sources that it may read, and names the others', async () => {
    await install({ image: 'operator:v1.7.3', migration: '61' });
    const blind = await check(cluster.hostClient({ user: 'version-reader' }));
    expect(blind).to.include({ status: 'warning', cause: 'unknown' });

    await cluster.grant('version-reader', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }]);
    const { status, message } = await check(cluster.hostClient({ user: 'version-reader' }));
    expect(status).to.equal('ok');
    expect(message).to.match(/^found 1\.7 .*cozystack-operator may not be read/);
  });

  it('goes on when a read fails', async () => {
    await install({ migration: '62' });
    const proxy = await cluster.faultProxy();
    proxy.inject(OPERATOR, 'reset');
    const { message } = await check(cluster.hostClient({ via: proxy }));
    expect(message).to.match(/^found migration 62, .*cozystack-operator: could not ask/);
  });
});
