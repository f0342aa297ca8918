import { expect } from 'chai';
import { MAIN, type Replica } from '../../../controlplane/replica.js';
import { permissionsFor, rbacRules } from '../../../diagnostics/permissions.js';
import { SECRET_PATH } from '../../registry/apps/fixture.js';
import { SERVER_USER, startCluster, type TestCluster } from '../../support/cluster.js';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { releasesPath } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { until } from '../../support/until.js';

// Doctor judges a whole cluster, so these have one of their own.
describe('the checks, with application defaults', () => {
  let cluster: TestCluster;

  async function setSecret(applicationDefaults: string, values = '_cluster: {}') {
    const stringData = { 'values.yaml': values, 'application-defaults.yaml': applicationDefaults };
    await cluster.admin.must('patch', `/api/v1/namespaces/cozy-system${SECRET_PATH}`, { stringData });
  }

  before(async () => {
    cluster = await startCluster();
    await cluster.setPlatformValues('_cluster: {}');
  });
  after(() => cluster.stop());

  describe('doctor', () => {
    async function doctor(...args: string[]) {
      const kubeconfig = `--kubeconfig=${cluster.controlPlane.adminKubeconfig}`;
      const common = ['doctor', kubeconfig, `--as=${SERVER_USER}`, '--groups=apps', '-o', 'json'];
      const { status, stdout, stderr } = await run(process.execPath, [MAIN, ...common, ...args]);
      expect(stderr).to.equal('');
      expect(stdout).not.to.contain('s3cr3t');
      const linesOf = (name: string) =>
        JSON.parse(stdout)
          .findings.filter(({ check }: any) => check === name)
          .map(({ status, subject, message }: any) => `${status} ${subject}: ${message}`)
          .join('\n');
      return { status, values: linesOf('values'), dryRun: linesOf('dry-run'), pools: linesOf('pool-defaults') };
    }

    it('fails a bad entry only with the flag, and then probes another kind', async () => {
      await setSecret('postgreses: {replicas: s3cr3t}\nkubernetesnodeses: {talos: {imageFactoryURL: s3cr3t}}');
      const off = await doctor();
      expect(off.status).to.equal(0);
      expect(off.values).to.contain('would get 500').and.contain('warning flag --application-defaults: is off');
      expect(off.dryRun).to.match(/^ok create of Postgres/);
      expect(off.pools).to.match(/^warning .*supplies no defaults/);

      const on = await doctor('--application-defaults');
      expect(on.status).to.equal(1);
      expect(on.values).to.match(/^failed postgreses in .* creates of Postgres get 500$/);
      expect(on.dryRun).to.match(/^ok create of (?!Postgres)/);
      expect(on.pools).to.equal('ok KubernetesNodes: the platform fills talos.imageFactoryURL');
    });

    it('warns of pools whose defaults choose no image', async () => {
      await setSecret('kubernetesnodeses: {maxReplicas: 3}', '_cluster: {worker-image: {factoryURL: s3cr3t}}');
      const { status, values, pools } = await doctor('--application-defaults');
      expect(status).to.equal(0);
      expect(values).to.match(/^warning .*factoryURL .*did you mean "factory-url"\?$/);
      expect(pools).to.match(/^warning .*fills only maxReplicas, so new pools get the schema's images$/);
    });

    it('says that a denied read fails every kind', async () => {
      const table = permissionsFor({ groups: ['apps.cozystack.io'], criticalResources: false });
      await cluster.grant('blind', rbacRules(table.filter(({ resource }) => resource.plural !== 'secrets')));
      const { status, values, dryRun } = await doctor('--as=blind', '--application-defaults');
      expect(status).to.equal(1);
      expect(values).to.match(/^failed .*denied, so creates of every kind get 503$/);
      expect(dryRun).to.match(/^warning create: not tried: every kind needs/);
    });
  });

  describe('the preflight', () => {
    const PROBE = { method: 'POST', path: releasesPath('default') };
    let proxy: FaultProxy;
    let server: Replica;

    const metrics = async () => (await server.admin.get('/metrics')).text;
    const shows = (labels: string) => until(labels, async () => (await metrics()).includes(labels));

    before(async () => {
      await setSecret('[s3cr3t');
      proxy = await cluster.faultProxy();
      const args = ['--groups=apps', '--application-defaults', '--preflight-interval=50ms'];
      server = await cluster.startServer({ via: proxy, args });
    });

    afterEach(async () => {
      const events = await cluster.admin.get('/api/v1/namespaces/default/events');
      expect(server.log() + events.text + (await metrics())).not.to.contain('s3cr3t');
    });

    it('reports a broken file from one read a run, and sends no probe that would count as a refused create', async () => {
      await shows('check="values",status="failed",cause="invalid",subject="application-defaults.yaml"');
      const callsTo = (end: string) => proxy.requests.filter(({ path }) => path.endsWith(end)).length;
      await until('five runs', () => callsTo(SECRET_PATH) >= 5);
      // A run makes two reviews of its rules, and may have read the Secret before it sends them.
      expect(callsTo(SECRET_PATH)).to.be.at.most(callsTo('/selfsubjectrulesreviews') / 2 + 1);
      expect(await metrics()).to.contain('platform_default_failures_total{cause="unparsable"} 0');
    });

    it('logs and posts a mistake with its right spelling, and then another in its place', async () => {
      await setSecret('postgreses: {storageclass: s3cr3t}');
      await until('the log line', () => server.log().includes('did you mean \\"storageClass\\"'));
      await setSecret('postgreses: {verison: s3cr3t}');
      await until('the Event', async () =>
        (await cluster.admin.get('/api/v1/namespaces/default/events')).text.includes('did you mean \\"version\\"'),
      );
    });

    const quoted = 'storageClass: s3cr3t';
    const details = { causes: [{ field: 'spec.values', message: quoted }] };
    const REFUSALS: [string, object, string][] = [
      ['a policy', { code: 403, message: `no ${quoted}` }, 'though not by RBAC: code 403'],
      [
        'a webhook that is down',
        { code: 500, message: `failed calling webhook "a.b": ${quoted}` },
        'webhook \\"a.b\\"',
      ],
      [
        "Flux's CRD",
        { code: 422, body: { kind: 'Status', reason: 'Invalid', message: quoted, details } },
        'CRD: spec.values',
      ],
    ];
    for (const [refuser, answer, logged] of REFUSALS) {
      it(`does not repeat a default that ${refuser} quotes`, async () => {
        await setSecret(`postgreses: {${quoted}}`);
        await shows('check="dry-run",status="ok"');
        const fault = proxy.inject(PROBE, answer);
        await until('the refusal', () => server.log().includes(logged));
        fault.remove();
      });
    }
  });
});
