import { expect } from 'chai';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { testTelemetry } from '../../support/telemetry.js';
import { fakeClock } from './fake-clock.js';

describe('listeners', () => {
  const clock = fakeClock();
  const { signal } = new AbortController();

  it('are all called although one throws, which is logged', () => {
    const { log, logs } = testTelemetry();
    const [listeners, heard] = [new Listeners<[string]>(log), [] as string[]];
    listeners.add(() => expect.fail());
    listeners.add((value) => heard.push(value));
    listeners.call('change');
    expect([heard, logs.length]).to.eql([['change'], 1]);
  });

  it('end a wait at the first call at which the condition holds, however briefly', async () => {
    const listeners = new Listeners(testTelemetry().log);
    let value = 0;
    const wait = listeners.until(() => value === 2, signal, 100);
    for (value = 1; value <= 3; value++) listeners.call();
    expect([await wait, listeners.size, clock.timers()]).to.eql([true, 0, 0]);
  });

  it('give up a wait at its timeout or on its signal, unless the condition holds already', async () => {
    const [listeners, controller] = [new Listeners(testTelemetry().log), new AbortController()];
    const waits = [listeners.until(() => false, signal, 100), listeners.until(() => false, controller.signal)];
    controller.abort();
    waits.push(...[false, true].map((holds) => listeners.until(() => holds, controller.signal)));
    await clock.tick(100);
    expect([await Promise.all(waits), listeners.size]).to.eql([[false, false, false, true], 0]);
  });
});
