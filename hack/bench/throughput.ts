import { concurrently } from '../../client/concurrency/concurrently.js';
import type { BenchContext } from './context.js';
import type { ByContender } from './results.js';

export const WRITERS = 32;
const WRITES_PER_SAMPLE = 3;

/** Patches per second from many clients at once. No two write the same application, so none conflicts. */
export async function measureThroughput(context: BenchContext): Promise<ByContender<number>> {
  const { servers, options, population } = context;
  const count = Math.min(options.samples * WRITES_PER_SAMPLE, Math.floor(population.main.length / 2));
  const rates: ByContender<number> = {};
  for (const id of ['crd', ...servers.ids] as const) {
    await servers.activate(id === 'crd' ? 'ours' : id);
    const requests = context.requests[id];
    const applications = Array.from({ length: count }, (_, index) => requests.writable(index));
    const write = (some: typeof applications): Promise<void> =>
      concurrently(some, WRITERS, (one) => requests.patch(one));
    // An untimed run first opens the connections.
    await write(applications.slice(-2 * WRITERS));
    await servers.whenIdle();
    rates[id] = await servers.profile(id, 'throughput', async () => {
      const start = performance.now();
      await write(applications);
      return count / ((performance.now() - start) / 1000);
    });
  }
  return rates;
}
