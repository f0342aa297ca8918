import { install, type Clock } from '@sinonjs/fake-timers';
import { expect } from 'chai';
import { HostError } from '../../../client/errors.js';
import { PreflightSchedule } from '../../../diagnostics/doctor/preflight-schedule.js';
import { VALUES_PERMISSION } from '../../../diagnostics/permissions.js';
import { testTelemetry } from '../../support/telemetry.js';

const denial = (verb: string, plural: string) => {
  const message = `${plural} is forbidden: User "us" cannot ${verb} resource "${plural}" in API group ""`;
  return new HostError('GET /', 403, { kind: 'Status', message });
};

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

describe('the schedule of the preflight', () => {
  let clock: Clock;
  let lifetime: AbortController;
  beforeEach(() => {
    clock = install({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    lifetime = new AbortController();
  });
  afterEach(() => clock.uninstall());

  /** Returns at the end of the first run. Each run reads the Secret, as the real one does. */
  async function started() {
    const state = { runs: 0, allowed: true, faulty: false };
    const { log, logs } = testTelemetry();
    const schedule = new PreflightSchedule({
      async run() {
        state.runs++;
        if (state.faulty) throw new Error('a fault');
        if (!state.allowed) schedule.noteDenial(denial('get', 'secrets'));
        return [{ permission: VALUES_PERMISSION, verb: 'get', allowed: state.allowed }];
      },
      intervalMs: HOUR,
      log,
      signal: lifetime.signal,
    });
    async function runsAfter(ms: number) {
      await clock.tickAsync(ms);
      return state.runs;
    }
    schedule.start();
    expect([await runsAfter(999), await runsAfter(1)]).to.deep.equal([0, 1]);
    return { schedule, state, logs, runsAfter };
  }

  it('runs once for a burst of denials, and not for its own or for those that last', async () => {
    const { schedule, state, runsAfter } = await started();
    state.allowed = false;
    for (let i = 0; i < 50; i++) schedule.noteDenial(denial('get', 'secrets'));
    expect(await runsAfter(MINUTE)).to.equal(2);
    schedule.noteDenial(denial('get', 'secrets'));
    expect(await runsAfter(MINUTE)).to.equal(2);
  });

  it('runs a second after a denial, but no sooner than five seconds after the last run', async () => {
    const { schedule, runsAfter } = await started();
    schedule.noteDenial(denial('get', 'secrets'));
    expect([await runsAfter(4999), await runsAfter(1), await runsAfter(MINUTE)]).to.deep.equal([1, 2, 2]);
    schedule.noteDenial(denial('get', 'secrets'));
    expect([await runsAfter(999), await runsAfter(1)]).to.deep.equal([2, 3]);
  });

  it('ignores a denial that it has no check for, and follows up a 401', async () => {
    const { schedule, runsAfter } = await started();
    schedule.noteDenial(denial('list', 'limitranges'));
    expect(await runsAfter(MINUTE)).to.equal(1);
    schedule.noteDenial(new HostError('GET /', 401, undefined));
    expect(await runsAfter(MINUTE)).to.equal(2);
  });

  it('goes on after a run that throws, and stops with the server', async () => {
    const { state, logs, runsAfter } = await started();
    state.faulty = true;
    expect(await runsAfter(2 * HOUR)).to.equal(3);
    expect(logs).to.have.length(2);
    lifetime.abort();
    expect(await runsAfter(2 * HOUR)).to.equal(3);
  });
});
