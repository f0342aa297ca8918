import { expect } from 'chai';
import { until } from '../../../controlplane/system/until.js';
import { answer } from '../../registry/apps/fixture.js';
import { inFreshNamespace, type TestCluster } from '../../support/cluster.js';
import { appsPath } from '../../support/objects.js';
import { openWatch } from '../../support/watch.js';
import { database, ownReplicas } from './own-replicas.js';

describe('the budgets of a replica', function () {
  this.timeout(120_000);
  let cluster: TestCluster, namespace: string, path: string;
  inFreshNamespace((...given) => (([cluster, namespace] = given), (path = appsPath(namespace, 'postgreses'))));
  const start = ownReplicas(() => ({ cluster, namespace }));

  for (const [weight, bytes] of Object.entries({ light: 100_000, heavy: 400_000 })) {
    it(`limit what a namespace stores of ${weight} objects, and always let it shrink`, async () => {
      const replica = await start({ args: [`--max-namespace-bytes=${2.5 * bytes}`] });
      const { admin } = replica;
      const sized = (name: string, length = bytes) => database(name, { x: 'x'.repeat(length) });
      for (const name of 'ab') await admin.must('post', path, sized(name));
      // A list waits for the events of these writes, by which their bytes are counted.
      await admin.must('get', path);
      expect(answer(await admin.post(path, sized('c')), 403).message).to.include('--max-namespace-bytes');
      answer(await admin.put(`${path}/a`, sized('a', 2 * bytes)), 403);
      const secrets = `/apis/core.cozystack.io/v1alpha1/namespaces/${namespace}/tenantsecrets`;
      answer(await admin.post(secrets, { metadata: { name: 'a' }, data: { key: 'x'.repeat(bytes) } }), 403);
      answer(await admin.post(appsPath(await cluster.namespace(), 'postgreses'), database('elsewhere')), 201);

      await cluster.admin.must('post', path, sized('past-another-replica'));
      await until(
        'the namespace to be over its limit',
        async () => (await admin.post(`${path}?dryRun=All`, database('d'))).code === 403,
      );
      answer(await admin.put(`${path}/a?fieldManager=newcomer`, sized('a', bytes - 1)), 200);
      for (const name of 'ab') await admin.must('delete', `${path}/${name}`);
      await admin.must('get', path);
      answer(await admin.post(path, sized('c')), 201);
      expect(replica.log()).to.match(new RegExp(`"namespace":"${namespace}".*near the limit`));
      expect((await admin.get('/metrics')).text).to.match(/budget_rejections_total\{budget="namespace_bytes"\} [4-9]/);
    });
  }

  it('show a write through another replica in the next list, with --consistent-lists', async () => {
    const proxy = await cluster.faultProxy();
    const { admin } = await start({ via: proxy, args: ['--consistent-lists'] });
    proxy.stall({ watch: true, path: '/helmreleases' });
    await cluster.admin.must('post', path, database('a'));
    const count = async (query: string) => (await admin.must<any>('get', path + query)).items.length;
    expect([await count('?resourceVersion=0'), await count('')]).to.eql([0, 1]);
    const watch = await openWatch<any>(admin, `${path}?watch=1`);
    await until('the first event', () => watch.events.length === 1);
    proxy.resume();
    await cluster.admin.must('post', path, database('b'));
    await until('the second event', () => watch.events.length === 2);
    expect(watch.events.map(({ object }) => object.metadata.name)).to.eql(['a', 'b']);

    const tenants = async () => (await admin.get('/apis/core.cozystack.io/v1alpha1/tenantnamespaces')).text;
    await tenants();
    proxy.stall({ watch: true, path: /namespaces$/ });
    const tenant = await cluster.namespace('tenant');
    expect(await tenants()).to.include(`"${tenant}"`);
  });
});
