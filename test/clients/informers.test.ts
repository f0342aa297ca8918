import { expect } from 'chai';
import fc from 'fast-check';
import { startCluster, type TestCluster } from '../support/cluster.js';
import { application, appsPath } from '../support/objects.js';
import { until } from '../support/until.js';
import { goInformer, pythonWithClient, source, startInformer } from './programs.js';

const change = fc.record({
  name: fc.constantFrom(...'abcdefghijkl'),
  action: fc.constantFrom('scale', 'label', 'delete'),
  value: fc.integer({ min: 1, max: 1000 }),
});

describe('real clients, through the aggregator', function () {
  this.timeout(600_000);
  let cluster: TestCluster;
  let path: string;
  let server: Awaited<ReturnType<TestCluster['server']>>;
  const informers = new Map<string, ReturnType<typeof startInformer>>();

  /** Creates what is missing; edits or deletes what is there. */
  async function makeChanges(api: TestCluster['admin'], seed: number, numRuns: number) {
    for (const { name, action, value } of fc.sample(change, { seed, numRuns })) {
      const url = `${path}/${name}`;
      if ((await api.get(url)).code === 404) await api.must('post', path, application('Postgres', name, {}));
      else if (action === 'delete') await api.must('delete', url);
      else if (action === 'scale') await api.must('patch', url, { spec: { replicas: value } });
      else await api.must('patch', url, { metadata: { labels: { round: String(value) } } });
    }
  }

  async function expectCurrent(name: string) {
    const { items } = await cluster.admin.must<any>('get', path);
    const listed = Object.fromEntries(items.map(({ metadata }: any) => [metadata.name, metadata.resourceVersion]));
    const informer = informers.get(name)!;
    expect(items).not.to.be.empty;
    await until(name, async () => expect(await informer.cache(), informer.log()).to.eql(listed), 90);
  }

  const clients = {
    'client-go, dynamic, with lists': ({ go }) => [[go, 'dynamic'], { KUBE_FEATURE_WatchListClient: 'false' }],
    'client-go, dynamic, with streaming lists': ({ go }) => [[go, 'dynamic'], { KUBE_FEATURE_WatchListClient: 'true' }],
    'client-go, metadata, with lists': ({ go }) => [[go, 'metadata'], { KUBE_FEATURE_WatchListClient: 'false' }],
    'client-go, metadata, with streaming lists': ({ go }) => [
      [go, 'metadata'],
      { KUBE_FEATURE_WatchListClient: 'true' },
    ],
    'the Python client': ({ python }) => [[python, source('python/informer.py')]],
    '@kubernetes/client-node': () => [[process.execPath, '--import=tsx', source('node/informer.ts')]],
  } satisfies Record<string, (tools: { go: string; python: string }) => [string[], NodeJS.ProcessEnv?]>;

  before(async () => {
    const [go, python] = await Promise.all([goInformer(), pythonWithClient()]);
    // The shared cluster may run a garbage collector, whose lists would be counted below.
    cluster = await startCluster();
    server = await cluster.startServer();
    await server.register();
    const namespace = await cluster.namespace();
    path = appsPath(namespace, 'postgreses');
    await makeChanges(cluster.admin, 1, 15);
    const target = [cluster.controlPlane.adminKubeconfig, 'apps.cozystack.io', 'v1alpha1', namespace, 'postgreses'];
    for (const [name, commandOf] of Object.entries(clients)) {
      const [command, env] = commandOf({ go, python });
      informers.set(name, startInformer([...command, ...target], env));
    }
  });

  after(async () => {
    informers.forEach((informer) => informer.stop());
    await cluster?.stop();
  });

  describe('at the start', () => {
    for (const name of Object.keys(clients)) it(`${name}: the cache equals a fresh list`, () => expectCurrent(name));

    it('only the informers without streaming lists have listed', async () => {
      const { text } = await server.admin.get('/metrics');
      const counts = text.match(/^apiserver_request_total\{(?=.*verb="LIST")(?=.*resource="postgreses").*/gm)!;
      const lists = counts.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
      const byTheTestsAbove = Object.keys(clients).length;
      expect(lists - byTheTestsAbove).to.equal(4);
    });
  });

  describe('after random changes, some of them while the server restarts', () => {
    before(async () => {
      const other = await cluster.startServer();
      await makeChanges(cluster.admin, 2, 40);
      await server.stop();
      await makeChanges(other.admin, 3, 20);
      await other.stop();
      server = await cluster.startServer({ port: server.port });
      await server.register();
      await makeChanges(cluster.admin, 4, 40);
    });

    for (const name of Object.keys(clients)) it(`${name}: the cache equals a fresh list`, () => expectCurrent(name));
  });
});
