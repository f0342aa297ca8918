import { expect } from 'chai';
import { Backlog } from '../../../controllers/application-events/backlog.js';
import { until } from '../../support/until.js';

function fixture(onHandle = () => {}) {
  const handled: string[] = [];
  const backlog = new Backlog<{ name: string; size: number }>((_, { name }) => {
    handled.push(name);
    onHandle();
  });
  /** The letter of each name is its release. */
  const add = (names: string, size = 1) => names.split(' ').forEach((name) => backlog.add(name[0], { name, size }));
  const drained = (last: string) => until(last, () => handled.includes(last)).then(() => handled.splice(0).join(' '));
  return { backlog, handled, add, drained };
}

describe('the backlog of releases', () => {
  it('hands over later, in order, and nothing of a deleted release', async () => {
    const { backlog, handled, add, drained } = fixture();
    add('a1 a2 b1 c1 a3 b2');
    backlog.forget('c');
    expect(handled).to.be.empty;
    expect(await drained('a3')).to.equal('a1 b1 a2 b2 a3');
  });

  it('lets the event loop run between slow releases', async () => {
    let seenBetween;
    const { handled, add, drained } = fixture(() => {
      setImmediate(() => (seenBetween ??= handled.length));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    });
    add('a1 b1 c1');
    await drained('c1');
    expect(seenBetween).to.equal(1);
  });

  it('keeps the oldest and the latest version of a release while it is full', async () => {
    const { add, drained } = fixture();
    add('a1 a2 a3 a4', 2 ** 24);
    expect(await drained('a4')).to.equal('a1 a4');
    add('a5 a6 a7');
    expect(await drained('a7')).to.equal('a5 a6 a7');
  });
});
