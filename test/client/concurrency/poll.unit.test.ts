import { expect } from 'chai';
import { poll } from '../../../client/concurrency/poll.js';
import { fakeClock } from './fake-clock.js';

describe('poll', () => {
  const clock = fakeClock();

  function probing(answers: unknown[], options = {}) {
    const state = { probes: 0, result: 'pending' as unknown };
    void poll(() => answers[state.probes++], { intervalMs: 10, ...options }).then((result) => (state.result = result));
    return state;
  }

  it('probes at each interval, and gives the first truthy answer', async () => {
    const state = probing([false, 0, 'found']);
    await clock.tick(19);
    expect(state).to.eql({ probes: 2, result: 'pending' });
    await clock.tick(1);
    expect(state).to.eql({ probes: 3, result: 'found' });
  });

  it('probes a last time when the time is up, even if it had none', async () => {
    const states = [probing([], { timeoutMs: 20 }), probing([], { timeoutMs: -1 })];
    await clock.tick(20);
    expect(states).to.eql([3, 1].map((probes) => ({ probes, result: undefined })));
  });

  it('gives up as soon as the signal aborts', async () => {
    const controller = new AbortController();
    const state = probing([], { signal: controller.signal });
    await clock.tick(1);
    controller.abort();
    await clock.tick();
    expect([state, clock.timers()]).to.eql([{ probes: 1, result: undefined }, 0]);
  });

  it('fails if the probe does', async () => {
    expect(await poll(() => Promise.reject('failed'), { intervalMs: 10 }).catch(String)).to.equal('failed');
  });
});
