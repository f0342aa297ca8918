import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { HostError } from '../../../client/errors.js';
import { PreflightSchedule } from '../../../diagnostics/doctor/preflight-schedule.js';
import { VALUES_PERMISSION } from '../../../diagnostics/permissions.js';
import { testTelemetry } from '../../support/telemetry.js';
import { until } from '../../support/until.js';

const denial = (verb: string, plural: string) => {
  const message = `${plural} is forbidden: User "us" cannot ${verb} resource "${plural}" in API group ""`;
  return new HostError('GET /', 403, { kind: 'Status', message });
};

describe('the schedule of the preflight', () => {
  let lifetime: AbortController;
  beforeEach(() => (lifetime = new AbortController()));
  afterEach(() => lifetime.abort());

  /** Each run reads the Secret, as the real one does. */
  async function started(intervalMs = 3_600_000) {
    const state = { runs: 0, allowed: true, faulty: false };
    const { log, logs } = testTelemetry();
    const schedule = new PreflightSchedule({
      async run() {
        state.runs++;
        if (state.faulty) throw new Error('a fault');
        if (!state.allowed) schedule.noteDenial(denial('get', 'secrets'));
        return { findings: [], reviews: [{ permission: VALUES_PERMISSION, verb: 'get', allowed: state.allowed }] };
      },
      report() {},
      timing: { intervalMs, settleMs: 1, restMs: 1 },
      log,
      signal: lifetime.signal,
    });
    schedule.start();
    await until('the first run', () => state.runs > 0);
    return { schedule, state, logs };
  }

  it('runs once for a burst of denials, and not for its own or for those that last', async () => {
    const { schedule, state } = await started();
    state.allowed = false;
    for (let i = 0; i < 50; i++) schedule.noteDenial(denial('get', 'secrets'));
    await until('the second run', () => state.runs > 1);
    schedule.noteDenial(denial('get', 'secrets'));
    await sleep(30);
    expect(state.runs).to.equal(2);
  });

  it('ignores a denial that it has no check for, and follows up a 401', async () => {
    const { schedule, state } = await started();
    schedule.noteDenial(denial('list', 'limitranges'));
    await sleep(30);
    expect(state.runs).to.equal(1);
    schedule.noteDenial(new HostError('GET /', 401, undefined));
    await until('the second run', () => state.runs === 2);
  });

  it('goes on after a run that throws, and stops with the server', async () => {
    const { state, logs } = await started(2);
    state.faulty = true;
    await until('two faults', () => logs.length > 1);
    lifetime.abort();
    const { runs } = state;
    await sleep(30);
    expect(state.runs).to.equal(runs);
  });
});
