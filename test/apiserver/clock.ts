import FakeTimers from '@sinonjs/fake-timers';

/** Runs `test` with these globals on a clock that only it moves. With a fake `setTimeout`, `until` stands still too. */
export async function withFakeClock<T>(toFake: FakeTimers.FakeMethod[], test: (clock: FakeTimers.Clock) => Promise<T>) {
  const clock = FakeTimers.install({ now: Date.now(), toFake, shouldClearNativeTimers: true });
  try {
    return await test(clock);
  } finally {
    clock.uninstall();
  }
}
