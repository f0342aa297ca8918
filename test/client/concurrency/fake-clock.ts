import { syncBuiltinESMExports } from 'node:module';
import { install, type Clock } from '@sinonjs/fake-timers';

/** Gives each test of the calling suite a clock that moves only when told to. */
export function fakeClock() {
  let clock: Clock;
  beforeEach(() => {
    clock = install({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    // Named imports of node:timers/promises would otherwise keep the real functions.
    syncBuiltinESMExports();
  });
  afterEach(() => {
    (clock as any).uninstall();
    syncBuiltinESMExports();
  });
  return { tick: (ms = 0) => clock.tickAsync(ms), timers: () => clock.countTimers() };
}
