import { expect } from 'chai';
import { Counter, Histogram, Registry } from 'prom-client';
import { unavailable } from '../../../../apis/meta/status.js';
import { stackOf } from '../../../../apiserver/filters/request-log.js';
import { explain, HostError } from '../../../../client/errors.js';
import { applyChanges, takeChanges } from '../../../../cmd/serve/workers/metrics.js';
import { outcomeOf, settle } from '../../../../cmd/serve/workers/outcome.js';
import { DeleteProtected } from '../../../../registry/generic/store/deletion.js';

async function afterCrossing(error: unknown): Promise<any> {
  const outcome = structuredClone(await outcomeOf(() => Promise.reject(error)));
  return Promise.resolve(outcome)
    .then(settle)
    .catch((thrown) => thrown);
}

describe('what a worker thread reports', () => {
  it("keeps a Status, and a guard's refusal", async () => {
    const error = unavailable('later');
    expect((await afterCrossing(error)).toStatus()).to.eql(error.toStatus());
    expect(await afterCrossing(new DeleteProtected(403, 'Forbidden', 'no'))).to.be.instanceOf(DeleteProtected);
  });

  it("makes a 503 of the host's failure, and keeps its cause for the log", async () => {
    const error = await afterCrossing(new HostError('GET /things', 404, undefined));
    expect([error.code, explain(error.cause)]).to.satisfy(([code, cause]) => code === 503 && cause.includes('/things'));
  });

  it('keeps the stack of an unexpected error, but no message that could quote a spec', async () => {
    const error = await afterCrossing(new SyntaxError('"hunter2" is not JSON'));
    expect(stackOf(error)).to.include('messages.unit.test.ts').and.not.include('hunter2');
  });

  it('adds its counts and observations to the metrics of the main thread, once', async () => {
    const [main, worker, expected] = [1, 2, 3].map(() => {
      const registry = new Registry();
      const options = { help: 'h', labelNames: ['a'], registers: [registry] };
      const [counter, histogram] = [new Counter({ ...options, name: 'c' }), new Histogram({ ...options, name: 'h' })];
      return { registry, record: (a: string, value: number) => (counter.inc({ a }), histogram.observe({ a }, value)) };
    });
    for (const one of [main!, expected!]) one.record('x', 0.25);
    for (const one of [worker!, expected!]) [one.record('x', 2), one.record('y', 8)];
    for (let round = 0; round < 2; round++) applyChanges(main!.registry, await takeChanges(worker!.registry));
    expect(await main!.registry.metrics()).to.equal(await expected!.registry.metrics());
  });
});
