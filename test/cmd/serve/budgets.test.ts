import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { APPLY_PATCH } from '../../../controlplane/api-client.js';
import type { Replica } from '../../../controlplane/replica.js';
import { until } from '../../../controlplane/system/until.js';
import { answer, foreignRelease, identity } from '../../registry/apps/fixture.js';
import { noise } from '../../registry/generic/fieldmanager/incompressible.js';
import { inFreshNamespace, type ServerOptions, type TestCluster } from '../../support/cluster.js';
import { application, APPS, appsPath, releasesPath } from '../../support/objects.js';
import { openWatch } from '../../support/watch.js';

const MIB = 2 ** 20;
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));

describe('the budgets of a replica', function () {
  this.timeout(120_000);
  let cluster: TestCluster, namespace: string, path: string;
  const started: Replica[] = [];
  inFreshNamespace((...given) => (([cluster, namespace] = given), (path = appsPath(namespace, 'postgreses'))));
  afterEach(async () => {
    await Promise.all(started.splice(0).map((replica) => replica.kill()));
    await cluster.admin.must('delete', releasesPath(namespace));
  });

  async function start(options: ServerOptions = {}) {
    const replica = await cluster.startServer(options);
    started.push(replica);
    return replica;
  }
  const database = (name: string, spec: object = {}) => application('Postgres', name, spec);
  const peakMiB = ({ process }: Replica) =>
    Number(/VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${process.pid}/status`, 'utf8'))![1]) / 1024;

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

  it('disconnect a client that reads a list slowly while it keeps replacing the objects', async () => {
    const { admin } = await start();
    const write = (round: number, index: number) =>
      admin.must(
        'patch',
        `${path}/n${index}?fieldManager=m`,
        database(`n${index}`, { x: String(round).repeat(MIB) }),
        APPLY_PATCH,
      );
    for (let index = 0; index < 40; index++) await write(0, index);
    const [own, everybodys] = await Promise.all([admin.open('GET', path), admin.open('GET', `${APPS}/postgreses`)]);
    for (let index = 0; index < 33; index++) await write(1, index);
    await admin.must('get', `${path}?limit=1`);
    expect(await text(own).catch(({ code }) => code)).to.equal('ECONNRESET');
    expect(JSON.parse(await text(everybodys)).items).to.have.lengthOf.at.least(40);

    const reply = await admin.delete<any>(path);
    expect([reply.code, reply.body.items, reply.warnings.length]).to.eql([200, [], 1]);
    expect((await admin.must<any>('get', path)).items).to.eql([]);
  });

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

  describe('on Linux, where peak memory can be read', () => {
    before(function () {
      if (process.platform !== 'linux') this.skip();
    });

    it('share one large event among 1,000 watchers', async () => {
      const replica = await start();
      const { resourceVersion } = (await replica.admin.must<any>('post', path, database('a'))).metadata;
      const received = times(1000, () => 0);
      for (const index of received.keys()) {
        const stream = await replica.admin.open('GET', `${path}?watch=1&resourceVersion=${resourceVersion}`);
        stream.on('data', ({ length }) => (received[index] += length)).on('error', () => {});
      }
      await replica.admin.must('patch', `${path}/a`, { spec: { x: 'x'.repeat(MIB) } });
      await until('every watcher', () => received.every((bytes) => bytes > MIB), 90);
      expect(peakMiB(replica)).to.be.below(400);
    });

    it('load and list large objects in twice their bytes', async () => {
      const stored = 80;
      for (let i = 0; i < stored; i++) {
        const release = foreignRelease(
          `postgres-n${i}`,
          { x: noise(MIB, i) },
          { labels: identity('Postgres', `n${i}`) },
        );
        await cluster.admin.must('post', releasesPath(namespace), release);
      }
      const replica = await start();
      expect((await replica.admin.must<any>('get', path)).items).to.have.length(stored);
      expect(peakMiB(replica)).to.be.below(250 + 2 * stored);
    });
  });
});
