import { Gauge } from 'prom-client';
import { API_SERVICES } from '../../apis/meta/builtin-types.js';
import { timestamp } from '../../apis/meta/types.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { EventRecorder, EventReport } from '../../controllers/events.js';
import type { Finding } from './checks/finding.js';

type Reporter = (findings: readonly Finding[]) => void;

/**
 * Returns a function that exports every result of the preflight as a metric. When the result changes, it logs one line
 * and posts one Event, which is attached to the APIService named `apiService`.
 */
export function preflightReporter({ log, metrics }: Telemetry, record: EventRecorder, apiService: string): Reporter {
  const gauge = new Gauge({
    name: 'cozy_apiserver_preflight_findings',
    help: '1 for each finding of the last preflight. The status "failed" means that some request would fail.',
    labelNames: ['check', 'status', 'cause', 'subject'],
    registers: [metrics],
  });
  let reported: string | undefined;
  let wasFailing = false;

  /** The recorder posts identical Events once. The time in the message lets a failure that returns be posted again. */
  function post(severity: EventReport['severity'], reason: string, text: string): void {
    const message = `As of ${timestamp()}, ${text}`;
    record({ type: API_SERVICES, about: { name: apiService }, severity, reason, message });
  }

  function announce(failures: Finding[], warnings: Finding[]): void {
    const unknown = warnings.filter(({ cause }) => cause === 'unknown');
    if (failures.length) {
      wasFailing = true;
      log.error({ failures, warnings }, `preflight failed: ${summary(failures)}`);
      post('Warning', 'PreflightFailed', summary(failures));
    } else if (unknown.length) {
      log.warn({ warnings }, `preflight is incomplete: ${summary(unknown)}`);
      post('Warning', 'PreflightIncomplete', summary(unknown));
    } else {
      const verdict = `preflight ${wasFailing ? 'recovered' : 'passed'}`;
      if (warnings.length) log.warn({ warnings }, `${verdict}, with warnings`);
      else log.info(verdict);
      const reason = wasFailing ? 'PreflightRecovered' : 'PreflightPassed';
      post('Normal', reason, warnings.length ? `with warnings: ${summary(warnings)}` : 'all is in order');
      wasFailing = false;
    }
  }

  return (findings) => {
    gauge.reset();
    for (const { check, status, cause = '', subject } of findings) gauge.set({ check, status, cause, subject }, 1);

    const failures = findings.filter(({ status }) => status === 'failed');
    const warnings = findings.filter(({ status }) => status === 'warning');
    // The comparison leaves out messages, since a connection error may read differently each time.
    const state = JSON.stringify([failures, warnings], ['check', 'cause', 'subject']);
    if (state === reported) return;
    reported = state;
    announce(failures, warnings);
  };
}

function summary(findings: readonly Finding[]): string {
  return findings.map(({ subject, message }) => `${subject}: ${message}`).join('. ');
}
