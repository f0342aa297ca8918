import { setImmediate as settled } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { Registry } from 'prom-client';
import { flowOf } from '../../apis/flowcontrol/fair-queue.js';
import { Budget } from '../../client/budget.js';

const flow = (username: string) => flowOf({ username, groups: [] });
const account = (namespace: string, name: unknown) => flow(`system:serviceaccount:${namespace}:${name}`);

function budgetOf(limit: number, queue?: { waitMs: number; length: number }) {
  const metrics = new Registry();
  const budget = new Budget({ name: 'seats', what: 'requests', limit, queue }, metrics);
  const ask = (who, amount = 1, signal?: AbortSignal) => {
    const request: any = {};
    request.done = budget.acquire(who, amount, signal).then(
      (release) => (request.release = release),
      (error) => (request.error = error),
    );
    return request;
  };
  const askMany = async (count: number, who: (index: number) => any) => {
    const requests = Array.from({ length: count }, (_, index) => ask(who(index)));
    await settled();
    return requests.filter(({ release }) => release);
  };
  return { budget, metrics, ask, askMany };
}

describe('a budget', () => {
  it('gives a user half, and each further one half of the rest', async () => {
    const { askMany } = budgetOf(64);
    const granted = [];
    for (const user of 'abc') granted.push((await askMany(100, () => flow(user))).length);
    expect(granted).to.eql([32, 16, 8]);
  });

  it('gives any number of ServiceAccounts of one namespace three quarters', async () => {
    const { askMany } = budgetOf(64);
    expect(await askMany(100, (index) => account('many', index))).to.have.length(48);
    expect(await askMany(1, () => account('other', 'a'))).to.have.length(1);
  });

  it('keeps to those shares with large amounts too', async () => {
    const { ask, budget } = budgetOf(128);
    for (const [name, amount] of [40, 40, 6, 40].entries()) ask(account('many', name), amount);
    await settled();
    expect(budget.used).to.equal(86);
  });

  it('serves those who wait in turn, and not in the order of their requests', async () => {
    const { ask } = budgetOf(1);
    const order: string[] = [];
    const requests = [...'aaaab'].map((user) => ask(flow(user)).done.then((release) => (order.push(user), release())));
    await Promise.all(requests);
    expect(order.join('')).to.equal('aabaa');
  });

  it('answers 429 to a full queue, a long wait and an abort, and counts the first two', async () => {
    const { ask, metrics } = budgetOf(1, { waitMs: 20, length: 2 });
    const left = new AbortController();
    const [, ...refused] = [ask(flow('a')), ask(flow('a')), ask(flow('a'), 1, left.signal), ask(flow('a'))];
    expect(await metrics.metrics()).to.include('cozy_apiserver_budget_queued_requests{budget="seats"} 2');
    left.abort();
    for (const { done } of refused)
      expect(await done).to.deep.include({ code: 429, details: { retryAfterSeconds: 1 } });
    expect(await metrics.metrics())
      .to.include('cozy_apiserver_budget_rejections_total{budget="seats"} 2')
      .and.include('cozy_apiserver_budget_used{budget="seats"} 1')
      .and.include('cozy_apiserver_budget_limit{budget="seats"} 1');
  });

  it('has no limit at zero', async () => {
    expect(await budgetOf(0).askMany(100, () => flow('a'))).to.have.length(100);
  });

  it('never passes its limit, and serves everybody in the end', async () => {
    const request = fc.tuple(fc.nat(2), fc.nat(2), fc.integer({ min: 1, max: 10 }), fc.nat(3));
    const property = fc.asyncProperty(fc.array(request, { maxLength: 40 }), async (requests) => {
      const { budget } = budgetOf(10);
      const work = requests.map(async ([namespace, name, amount, ticks]) => {
        const release = await budget.acquire(account(String(namespace), name), amount);
        expect(budget.used).to.be.at.most(10);
        for (let tick = 0; tick < ticks; tick++) await null;
        release();
      });
      await Promise.all(work);
      expect(budget.used).to.equal(0);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
