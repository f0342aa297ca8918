import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import type { Replica } from '../../controlplane/replica.js';
import { APPLY_PATCH } from '../support/cluster.js';
import { until } from '../support/until.js';
import { manifest, poolsPath } from './harness/pools.js';
import { Random } from './harness/random.js';
import { print, tally } from './harness/report.js';
import { expendableCluster, USER } from './harness/rig.js';
import { SEED, SOAK_SECONDS } from './settings.js';

const SAMPLES = 20;
/** The caches are bounded, and take this many samples to fill. */
const WARM_UP = 10;
const MAX_GROWTH_MIB = 4;
const POOLS = 100;
/** Large enough that the history of changes reaches its limit during the warm-up. */
const PADDING = 'x'.repeat(8000);

const PROBE = `--expose-gc --import=${new URL('harness/memory-probe.js', import.meta.url)}`;

async function measure(replica: Replica) {
  const lines = () => replica.log().match(/^memory .*$/gm) ?? [];
  const seen = lines().length;
  replica.process.signal('SIGUSR2');
  const line = await until('a measure of memory', () => lines()[seen]);
  const { heapUsed, external, rss } = JSON.parse(line.slice('memory '.length));
  return { live: (heapUsed + external) / 2 ** 20, resident: rss / 2 ** 20 };
}

/** Each gives the code of its answer. Names, selectors and users keep changing, so that whatever is keyed by them grows. */
function loads(replica: Replica, namespace: string, random: Random): Record<string, (n: number) => Promise<number>> {
  const [client, path] = [replica.as(USER), poolsPath(namespace)];
  const codeOf = async (reply: Promise<{ code: number }>) => (await reply).code;
  const spec = (n: number) => ({ cluster: `c${n}`, roles: [PADDING] });
  const watch = async (n: number) => {
    const response = await client.open('GET', `${path}?watch=true&timeoutSeconds=1&labelSelector=n!%3D${n}`);
    // Some are read and some are not; some leave, and some wait for the timeout.
    if (n % 2) response.resume();
    await random.pause(0, n % 5 ? 200 : 1200);
    response.destroy();
    return response.statusCode!;
  };
  return {
    apply(n) {
      const name = `pool-${n % POOLS}`;
      return codeOf(client.patch(`${path}/${name}?fieldManager=soak`, manifest(name, spec(n)), APPLY_PATCH));
    },
    async 'create, patch and delete'(n) {
      await client.must('post', path, manifest(`brief-${n}`, spec(n)));
      await client.must('patch', `${path}/brief-${n}`, { spec: { minReplicas: 1 } });
      return codeOf(client.delete(`${path}/brief-${n}`));
    },
    async 'paged list'(n) {
      const query = `limit=60&labelSelector=n!%3D${n}`;
      const { metadata } = await client.must<any>('get', `${path}?${query}`);
      return codeOf(client.get(`${path}?${query}&continue=${metadata.continue ?? ''}`));
    },
    'list of another namespace': (n) => codeOf(client.get(poolsPath(`other-${n}`))),
    'get of nothing': (n) => codeOf(client.get(`${path}/missing-${n}`)),
    invalid: (n) => codeOf(client.post(path, manifest(`bad-${n}`, { minReplicas: 'few' }))),
    denied: (n) => codeOf(client.with({ 'x-remote-user': `stranger-${n}` }).get(path)),
    watch: async (n) => Math.max(...(await Promise.all([0, 1, 2].map((i) => watch(3 * n + i))))),
  };
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

(SOAK_SECONDS ? describe : describe.skip)('a replica under steady load', () => {
  it('keeps its memory flat', async function () {
    this.timeout((SOAK_SECONDS + 600) * 1000);
    const cluster = await expendableCluster();
    const replica = await cluster.startServer({ env: { NODE_OPTIONS: PROBE } });
    const answers: string[] = [];
    const samples: Awaited<ReturnType<typeof measure>>[] = [];

    const random = new Random(SEED);
    const load = Object.entries(loads(replica, await cluster.namespace('tenant'), random)).map(async ([name, send]) => {
      for (let n = 0; samples.length < SAMPLES; n++) {
        const [code] = await Promise.all([send(n), sleep(name === 'paged list' ? 200 : 25)]);
        answers.push(`${name} → ${code}`);
      }
    });
    const sample = async () => {
      while (samples.length < SAMPLES)
        samples.push(await sleep((SOAK_SECONDS * 1000) / SAMPLES).then(() => measure(replica)));
    };
    await Promise.all([...load, sample()]).finally(() => replica.kill());

    const live = samples.map((one) => one.live);
    const growth = median(live.slice(-3)) - median(live.slice(WARM_UP, WARM_UP + 3));
    print({
      rounds: tally(answers),
      'live MiB': live.map((value) => value.toFixed(1)).join(' '),
      'resident MiB': samples.map(({ resident }) => resident.toFixed(0)).join(' '),
      'growth after the warm-up': `${growth.toFixed(1)} MiB`,
    });
    expect(answers.filter((answer) => / 5\d\d$/.test(answer))).to.eql([]);
    expect(growth).to.be.below(MAX_GROWTH_MIB);
  });
});
