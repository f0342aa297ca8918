import { expect } from 'chai';
import { installObjects, readManifests } from '../../controlplane/manifests.js';
import type { Daemon } from '../../controlplane/system/daemon.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { workerImage } from '../registry/apps/fixture.js';
import { testCluster, type ApiClient, type TestCluster } from '../support/cluster.js';
import { downloadFirst } from '../support/downloads.js';
import { application, appsPath } from '../support/objects.js';
import { findTool } from '../support/tools.js';
import { until } from '../support/until.js';

const RBAC = 'rbac.authorization.k8s.io';
const controllerManager = downloadFirst(() => findTool('kube-controller-manager'));

describe("the extras' role for Cozystack's tenant admins", () => {
  const extras = readManifests(packageFile('deploy/cozystack-extras.yaml')).map(({ object }) => object as any);
  const role = extras.find(({ metadata }) => metadata.labels['app.kubernetes.io/component'] === 'tenant-admin');
  let cluster: TestCluster;
  let aggregation: Daemon;
  let namespace: string;
  let ana: ApiClient;

  const defaultsOf = (plural: string, within = namespace) => `${appsPath(within, plural)}/a/defaults`;

  before(async () => {
    cluster = await testCluster();
    await cluster.server();
    namespace = await cluster.namespace('tenant');
    const { admin, controlPlane: plane } = cluster;
    await cluster.setPlatformValues(workerImage('a.example'));
    await admin.must('post', appsPath(namespace, 'postgreses'), application('Postgres', 'a', {}));
    await admin.must('post', appsPath(namespace, 'kubernetesnodeses'), application('KubernetesNodes', 'a', {}));

    // Cozystack's role has only what Kubernetes gathers for it by this label.
    const [apiVersion, name] = [`${RBAC}/v1`, 'cozy:tenant:admin'];
    const clusterRoleSelectors = [{ matchLabels: { 'rbac.cozystack.io/aggregate-to-tenant-admin': 'true' } }];
    await installObjects(admin, [
      role,
      { apiVersion, kind: 'ClusterRole', metadata: { name }, aggregationRule: { clusterRoleSelectors } },
      {
        ...{ apiVersion, kind: 'RoleBinding', metadata: { name, namespace } },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
        subjects: [{ kind: 'Group', name: `${namespace}-admin` }],
      },
    ]);
    aggregation = plane.spawn({
      name: 'clusterrole-aggregation',
      command: await controllerManager(),
      args: [
        `--kubeconfig=${plane.adminKubeconfig}`,
        '--controllers=clusterrole-aggregation',
        '--leader-elect=false',
        '--secure-port=0',
      ],
    });
    ana = admin.with({ 'impersonate-user': 'ana', 'impersonate-group': `${namespace}-admin` });
    await until('the rules to be gathered', () => ana.must('get', defaultsOf('postgreses')), 50);
  });

  after(async () => {
    await aggregation?.stop();
    await cluster.setPlatformValues(undefined);
  });

  it('lets them refresh a kind that they may edit, in their own namespace', async () => {
    expect((await ana.must<any>('post', defaultsOf('postgreses'), {})).kind).to.equal('ApplicationDefaults');
    expect((await ana.post(defaultsOf('postgreses', 'default'), {})).code).to.equal(403);
  });

  it('lets them scale it, and restore its history', async () => {
    const database = `${appsPath(namespace, 'postgreses')}/a`;
    const scale = await ana.must<any>('patch', `${database}/scale`, { spec: { replicas: 4 } });
    await ana.must('put', `${database}/scale`, { ...scale, spec: { replicas: 5 } });
    const { revisions } = await ana.must<any>('post', `${database}/history`, { revision: 2 });
    expect(revisions.at(-1)).to.deep.include({ revision: 4, user: 'ana', spec: { replicas: 4 } });
  });

  it('lets them do so for no other kind, and write nothing else', async () => {
    const pool = `${appsPath(namespace, 'kubernetesnodeses')}/a`;
    expect((await ana.post(`${pool}/history`, { revision: 1 })).code).to.equal(403);
    expect((await ana.patch(`${pool}/scale`, { spec: { replicas: 3 } })).code).to.equal(403);
    expect((await ana.post(defaultsOf('kubernetesnodeses'), {})).code).to.equal(403);
    expect((await ana.post(defaultsOf('tenants'), {})).code).to.equal(403);
    expect((await ana.patch(`${appsPath(namespace, 'postgreses')}/a`, { spec: { replicas: 3 } })).code).to.equal(403);
  });

  it("names none of the kinds that Cozystack keeps from a tenant's admins", () => {
    const kept = 'kubernetesnodeses tenants monitorings etcds ingresses computeplanes externaldns bootboxes *';
    const resources: string[] = role.rules.flatMap((rule: any) => rule.resources);
    for (const resource of resources) {
      expect(resource).to.match(/^\w+\/(defaults|history|scale)$/);
      expect(kept.split(' ')).not.to.include(resource.split('/')[0]);
    }
    expect(resources).to.include.members(['valkeys/defaults', 'valkeys/history', 'valkeys/scale']);
  });
});
