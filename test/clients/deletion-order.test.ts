import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { SERVER_USER, type TestCluster } from '../support/cluster.js';
import { CRDS, critical, criticalCluster, CRITICALS, simpleCrd } from '../support/critical-resources.js';
import { until } from '../support/until.js';

const FINALIZER = 'db.example.com/cleanup';
const STAGGER_MS = 20;
const CLEANUP_MS = 300;

const orders = fc.sample(fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 5 }), { seed: 6, numRuns: 6 });

describe('deleting an operator and all that it runs at once', function () {
  this.timeout(240_000);
  let cluster: TestCluster;

  before(async () => {
    ({ cluster } = await criticalCluster());
    await cluster.controllers();
  });

  it('keeps the Deployment until the finalizer has run, and leaves nothing behind, in any order', async () => {
    await Promise.all(orders.map((order, index) => deleteEverything(order, `db${index}.example.com`)));
  });

  async function install(group: string) {
    const { admin } = cluster;
    const namespace = await cluster.namespace('db-system');
    const deployments = `/apis/apps/v1/namespaces/${namespace}/deployments`;
    const clusters = `/apis/${group}/v1/namespaces/${namespace}/clusters`;
    const crd = simpleCrd(group, 'Cluster');
    const labels = { app: 'operator' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'operator', image: 'operator' }] } };
    await cluster.grant(SERVER_USER, [{ apiGroups: [group], resources: ['clusters'], verbs: ['list'] }]);
    await cluster.installCrd(crd);
    await admin.must('post', deployments, {
      metadata: { name: 'operator' },
      spec: { selector: { matchLabels: labels }, template },
    });
    await admin.must('post', clusters, {
      apiVersion: `${group}/v1`,
      kind: 'Cluster',
      metadata: { name: 'db', finalizers: [FINALIZER] },
    });
    const body = critical(
      namespace,
      { group: 'apps', resource: 'deployments', namespace, name: 'operator' },
      { group: 'apiextensions.k8s.io', resource: 'customresourcedefinitions', name: crd.metadata.name },
      { group, resource: 'clusters', finalizerName: FINALIZER },
    );
    await admin.must('post', CRITICALS, body);
    const [operator, database] = [`${deployments}/operator`, `${clusters}/db`];
    await until('the protection', async () => (await admin.delete(`${operator}?dryRun=All`)).code === 403);
    const all = [
      `/api/v1/namespaces/${namespace}`,
      operator,
      `${CRDS}/${crd.metadata.name}`,
      database,
      `${CRITICALS}/${namespace}`,
    ];
    return { operator, database, all };
  }

  async function deleteEverything(order: number[], group: string) {
    const { admin } = cluster;
    const { operator, database, all } = await install(group);

    async function runOperator() {
      await until(
        'the database to terminate',
        async () => (await admin.must<any>('get', database)).metadata.deletionTimestamp,
        120,
      );
      await sleep(CLEANUP_MS);
      expect((await admin.get(operator)).code, `the operator, in the order ${order}`).to.equal(200);
      await admin.must('patch', database, { metadata: { finalizers: null } });
    }

    async function deleteWithRetries(path: string, turn: number) {
      await sleep(turn * STAGGER_MS);
      const accepted = async () => {
        const { code, text } = await admin.delete(path);
        if (code < 300 || code === 404) return true;
        await sleep(CLEANUP_MS);
        throw new Error(text);
      };
      await until(`the delete of ${path}`, accepted, 120);
      await until(`${path} to go`, async () => (await admin.get(path)).code === 404, 120);
    }

    await Promise.all([runOperator(), ...order.map((index, turn) => deleteWithRetries(all[index], turn))]);
  }
});
