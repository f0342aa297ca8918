import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { APPLY_PATCH } from '../../../controlplane/api-client.js';
import type { Replica } from '../../../controlplane/replica.js';
import { until } from '../../../controlplane/system/until.js';
import { foreignRelease, identity } from '../../registry/apps/fixture.js';
import { noise } from '../../registry/generic/fieldmanager/incompressible.js';
import { inFreshNamespace, type TestCluster } from '../../support/cluster.js';
import { APPS, appsPath, releasesPath } from '../../support/objects.js';
import { database, ownReplicas } from './own-replicas.js';

const MIB = 2 ** 20;
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));

const peakMiB = ({ process }: Replica) =>
  Number(/VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${process.pid}/status`, 'utf8'))![1]) / 1024;

describe('the budgets of a replica, under a large load', function () {
  this.timeout(120_000);
  let cluster: TestCluster, namespace: string, path: string;
  inFreshNamespace((...given) => (([cluster, namespace] = given), (path = appsPath(namespace, 'postgreses'))));
  const start = ownReplicas(() => ({ cluster, namespace }));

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
