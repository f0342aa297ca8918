import { getEventListeners } from 'node:events';
import { expect } from 'chai';
import { Deadline, MAX_TIMER_MS, unlessAborted, withTimeout } from '../../../client/concurrency/deadline.js';
import { fakeClock } from './fake-clock.js';

describe('a deadline', () => {
  const clock = fakeClock();

  it('aborts when its time is up, counted from the last restart', async () => {
    const deadline = new Deadline(undefined, 100);
    await clock.tick(99);
    deadline.restart(100);
    await clock.tick(99);
    expect(deadline.signal.aborted).to.equal(false);
    await clock.tick(1);
    expect(deadline.signal.aborted).to.equal(true);
  });

  it('follows its parent even while its timer is suspended, and never aborts the parent', async () => {
    const parent = new AbortController();
    const deadline = new Deadline(parent.signal, 100);
    deadline.suspend();
    new Deadline(parent.signal, 100);
    await clock.tick(100);
    expect([deadline.signal.aborted, parent.signal.aborted]).to.eql([false, false]);
    parent.abort();
    expect([deadline.signal.aborted, new Deadline(parent.signal).signal.aborted]).to.eql([true, true]);
  });

  it('does not fire at once for a time that a timer cannot hold', async () => {
    const { signal } = new Deadline(undefined, MAX_TIMER_MS + 1);
    await clock.tick(1000);
    expect(signal.aborted).to.equal(false);
  });

  it('leaves no timer and no listener behind a call, even one that fails', async () => {
    const { signal } = new AbortController();
    expect(await withTimeout(signal, 100, async () => 'done')).to.equal('done');
    expect(await withTimeout(signal, 100, () => Promise.reject('failed')).catch(String)).to.equal('failed');
    expect([clock.timers(), getEventListeners(signal, 'abort')]).to.eql([0, []]);
  });
});

describe('unlessAborted', () => {
  const gaveUp = () => new Error('gave up');

  it("passes on the work's outcome", async () => {
    const { signal } = new AbortController();
    expect(await unlessAborted(Promise.resolve('done'), signal, gaveUp)).to.equal('done');
    expect(await unlessAborted(Promise.reject('failed'), signal, gaveUp).catch(String)).to.equal('failed');
  });

  it('rejects for a signal that aborts, or has aborted', async () => {
    const controller = new AbortController();
    const wait = () => unlessAborted(new Promise(() => {}), controller.signal, gaveUp).catch(String);
    const early = wait();
    controller.abort();
    expect([await early, await wait()]).to.eql(['Error: gave up', 'Error: gave up']);
  });
});
