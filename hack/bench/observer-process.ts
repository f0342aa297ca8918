// The other tenant and the probe of the event loop. `Observer` starts this process, and sends it two messages.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiClient } from '../../controlplane/api-client.js';
import { cycle } from './application.js';
import type { ObserverConfig } from './observer.js';
import { percentile, type Observation } from './results.js';
import { succeeded, tallyCodes, Tenant, type Answer } from './tenant.js';

/** The pauses between requests. They keep the observer from taking a core for itself. */
const PAUSE_MS = { get: 20, write: 50, probe: 10 };
const WARM_UP_REQUESTS = 10;
const LAST_ANSWER_MS = 5000;

type Timed = Pick<Answer, 'code' | 'ms'>;

process.once('disconnect', () => process.exit());
const [config] = (await once(process, 'message')) as [ObserverConfig];
const { ca, names } = config;
const api = new ApiClient(config.hostPort, { ca }, { authorization: `Bearer ${config.token}` });
const tenant = new Tenant(api, config.namespace, config.kinds);
const prober = new Tenant(new ApiClient(config.serverPort, { ca }), '', []);

let turn = 0;
const get = (): Promise<Answer> => tenant.get(cycle(names, turn++));
const write = (): Promise<Answer> => tenant.patch(cycle(names, turn++), { spec: { replicas: turn } });
const probe = (): Promise<Answer> => prober.send({ path: '/livez' });
for (let count = 0; count < WARM_UP_REQUESTS; count++) await Promise.all([get(), write(), probe()]);

let stopped = false;
const givenUp = once(process, 'message').then(() => {
  stopped = true;
  return sleep(LAST_ANSWER_MS);
});

async function repeat(send: () => Promise<Answer>, pauseMs: number): Promise<Timed[]> {
  const answers: Timed[] = [];
  while (!stopped) {
    const start = performance.now();
    answers.push(await Promise.race([send(), givenUp.then(() => ({ code: 0, ms: performance.now() - start }))]));
    await sleep(pauseMs);
  }
  return answers;
}

const loops = Promise.all([repeat(get, PAUSE_MS.get), repeat(write, PAUSE_MS.write), repeat(probe, PAUSE_MS.probe)]);
process.send?.('started');
const [gets, writes, probes] = await loops;
const all = [...gets, ...writes];
const rank = (answers: Timed[], share: number): number =>
  percentile(
    answers.map(({ ms }) => ms),
    share,
  );
process.send?.({
  requests: all.length,
  medianMs: rank(all, 0.5),
  p99Ms: rank(all, 0.99),
  worstMs: rank(all, 1),
  worstGetMs: rank(gets, 1),
  failures: tallyCodes(all.filter((answer) => !succeeded(answer))),
  heldMs: rank(probes, 1),
} satisfies Observation);
