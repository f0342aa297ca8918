import { expect } from 'chai';
import { installObjects } from '../../controlplane/manifests.js';
import type { TestCluster } from '../support/cluster.js';
import { critical, criticalCluster, CRITICALS } from '../support/critical-resources.js';
import { application, appsPath, releasesPath } from '../support/objects.js';
import { until } from '../support/until.js';

const NO_DELETE = { 'platform.cozystack.io/no-delete': 'true' };
const LABELLED = { metadata: { labels: NO_DELETE } };

/** Refuses the delete of whatever has the label, as Cozystack's own policy does. */
function noDeletePolicy() {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'no-delete' } };
  const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['DELETE'] }];
  const policy = { matchConstraints: { resourceRules }, validations: [{ expression: 'false' }] };
  const matchResources = { objectSelector: { matchLabels: NO_DELETE } };
  const binding = { policyName: 'no-delete', validationActions: ['Deny'], matchResources };
  return [
    { ...common, kind: 'ValidatingAdmissionPolicy', spec: policy },
    { ...common, kind: 'ValidatingAdmissionPolicyBinding', spec: binding },
  ];
}

describe('an application whose namespace is deleted', function () {
  this.timeout(180_000);
  let cluster: TestCluster;
  let name: string;
  let namespace: string, app: string, release: string, workload: string;

  const read = (path: string) => cluster.admin.must<any>('get', path);
  const gone = (path: string) => until(`${path} to go`, async () => (await cluster.admin.get(path)).code === 404, 90);
  const refused = (path: string, code: number) =>
    until(`the protection of ${path}`, async () => (await cluster.admin.delete(`${path}?dryRun=All`)).code === code);

  before(async () => {
    ({ cluster } = await criticalCluster());
    await cluster.controllers();
    await installObjects(cluster.admin, noDeletePolicy());
  });

  beforeEach(async () => {
    name = await cluster.namespace();
    namespace = `/api/v1/namespaces/${name}`;
    [app, release] = [`${appsPath(name, 'postgreses')}/db`, `${releasesPath(name)}/postgres-db`];
    workload = `${namespace}/configmaps/workload`;
    await cluster.admin.must('post', appsPath(name, 'postgreses'), application('Postgres', 'db', {}));
    await cluster.admin.must('post', `${namespace}/configmaps`, { metadata: { name: 'workload' } });
  });

  it('goes, although it has the no-delete label', async () => {
    await cluster.admin.must('patch', app, LABELLED);
    await refused(app, 422);
    await cluster.admin.must('delete', namespace);
    await gone(release);
    await gone(namespace);
  });

  it('stays if the namespace has the label, which does not protect the release itself', async () => {
    await cluster.admin.must('patch', namespace, LABELLED);
    await refused(namespace, 422);
    expect((await cluster.admin.delete(namespace)).code).to.equal(422);
    expect((await read(namespace)).status.phase).to.equal('Active');
    expect((await cluster.admin.delete(release)).code).to.equal(200);
  });

  it('stays if its release has the label, while the rest of the namespace goes', async () => {
    await cluster.admin.must('patch', release, LABELLED);
    await refused(release, 422);
    await cluster.admin.must('delete', namespace);
    await until(
      'the namespace controller to fail',
      async () =>
        (await read(namespace)).status.conditions?.some(
          ({ type, status }: any) => type === 'NamespaceDeletionContentFailure' && status === 'True',
        ),
      90,
    );
    await gone(workload);
    expect((await read(app)).metadata).not.to.have.property('deletionTimestamp');
  });

  it('stays if a CriticalResource protects it, which refuses the delete of the namespace', async () => {
    const resource = { group: 'apps.cozystack.io', resource: 'postgreses', namespace: name, name: 'db' };
    const blocker = { resource: 'configmaps', namespace: name, name: 'workload' };
    await cluster.admin.must('post', CRITICALS, critical(name, resource, blocker));
    await Promise.all([refused(namespace, 403), refused(release, 403)]);
    expect((await cluster.admin.delete(namespace)).code).to.equal(403);
    expect((await read(namespace)).status.phase).to.equal('Active');
  });
});
