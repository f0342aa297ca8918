import { concurrently } from '../../client/concurrency/concurrently.js';
import type { BenchContext } from './context.js';
import type { ByContender } from './results.js';

export const WRITERS = 32;
const WRITES_PER_SAMPLE = 3;

/** Patches per second from many clients at once. No application is written twice, so no patch conflicts. */
export async function measureThroughput(context: BenchContext): Promise<ByContender<number>> {
  const { servers, rivals, options } = context;
  const rates: ByContender<number> = {};
  for (const id of ['crd', ...servers.ids, 'floor'] as const) {
    const server = id === 'crd' ? 'ours' : id;
    const requests = context.requests[id];
    const applications = Array.from({ length: requests.writableCount }, (_, index) => requests.writable(index));
    const untimed = applications.splice(0, Math.min(2 * WRITERS, applications.length / 2));
    const timed = applications.slice(0, options.samples * WRITES_PER_SAMPLE);
    const write = (some: typeof applications): Promise<void> =>
      concurrently(some, WRITERS, (one) => requests.patch(one));
    await rivals.attempt(server, 'throughput', async () => {
      await servers.activate(server);
      // An untimed run first opens the connections.
      await write(untimed);
      await servers.whenIdle();
      rates[id] = await servers.profile(id, 'throughput', async () => {
        const start = performance.now();
        await write(timed);
        return timed.length / ((performance.now() - start) / 1000);
      });
    });
  }
  return rates;
}
