import { expect } from 'chai';
import { FairQueue, flowOf } from '../../../apis/flowcontrol/fair-queue.js';
import { takeTurn, TURN_MS } from '../../../apis/flowcontrol/turns.js';

const flow = (username: string) => flowOf({ username, groups: [] });
const account = (namespace: string, name: string) => flow(`system:serviceaccount:${namespace}:${name}`);

function spin(ms: number) {
  for (const end = performance.now() + ms; performance.now() < end;);
}

describe('a fair queue', () => {
  it('goes round among namespaces, then among their ServiceAccounts, and keeps the order of each', () => {
    const queue = new FairQueue<any>();
    for (const name of ['a1', 'a2', 'a3', 'b1', 'c1']) queue.push({ flow: account('many', name[0]!), name });
    for (const name of ['x1', 'x2']) queue.push({ flow: flow('x'), name });
    const order = Array.from({ length: queue.size }, () => queue.take(() => true).name);
    expect(order).to.eql(['a1', 'x1', 'b1', 'x2', 'c1', 'a2', 'a3']);
    expect(queue.take(() => true)).to.equal(undefined);
  });
});

describe('turns of the event loop', () => {
  it('go to a user with short work before all the long work of another', async () => {
    const order: string[] = [];
    const long = Array.from({ length: 10 }, () => takeTurn(flow('long')).then(() => (spin(20), order.push('long'))));
    for (let i = 0; i < 20; i++) await takeTurn(flow('short')).then(() => order.push('short'));
    await Promise.all(long);
    // A pause of this process could be charged to a short turn, so the bound is loose.
    expect(order.slice(-5)).to.eql(Array(5).fill('long'));
  });

  it('let the loop poll for I/O between long turns', async () => {
    let iteration = 0;
    let ticker = setImmediate(function tick() {
      iteration++;
      ticker = setImmediate(tick);
    });
    const work = () => takeTurn(flow('busy')).then(() => (spin(TURN_MS + 1), iteration));
    const iterations = await Promise.all(Array.from({ length: 5 }, work));
    clearImmediate(ticker);
    expect(new Set(iterations).size).to.equal(5);
  });

  it('are taken for the same user by code that does not know its caller', async () => {
    const order: string[] = [];
    const again = takeTurn(flow('one')).then(() => takeTurn().then(() => order.push('again')));
    await Promise.all([again, ...[1, 2, 3].map((n) => takeTurn(flow('one')).then(() => order.push(`queued ${n}`)))]);
    expect(order).to.eql(['queued 1', 'queued 2', 'queued 3', 'again']);
  });
});
