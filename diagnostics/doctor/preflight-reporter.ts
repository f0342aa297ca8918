import { Gauge } from 'prom-client';
import { API_SERVICES } from '../../apis/meta/builtin-types.js';
import { timestamp } from '../../apis/meta/types.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { EventRecorder, EventReport } from '../../controllers/events.js';
import type { Finding } from './checks/finding.js';

/** Exports every result of the preflight as a metric. When the result changes, logs one line and posts one Event. */
export class PreflightReporter {
  readonly #telemetry: Telemetry;
  readonly #events: EventRecorder;
  readonly #apiService: string;
  readonly #gauge: Gauge;
  #reported?: string;
  #wasFailing = false;

  /** `apiService` is the name of the APIService that the Events are attached to. */
  constructor(telemetry: Telemetry, events: EventRecorder, apiService: string) {
    this.#telemetry = telemetry;
    this.#events = events;
    this.#apiService = apiService;
    this.#gauge = new Gauge({
      name: 'cozy_apiserver_preflight_findings',
      help: 'One for each finding of the last preflight. The status "failed" means that some request would fail.',
      labelNames: ['check', 'status', 'cause', 'subject'],
      registers: [telemetry.metrics],
    });
  }

  report(findings: readonly Finding[]): void {
    this.#gauge.reset();
    for (const { check, status, cause = '', subject } of findings)
      this.#gauge.set({ check, status, cause, subject }, 1);

    const failures = findings.filter(({ status }) => status === 'failed');
    const warnings = findings.filter(({ status }) => status === 'warning');
    // The comparison leaves out messages, since a connection error may read differently each time.
    const state = JSON.stringify([failures, warnings], ['check', 'cause', 'subject']);
    if (state === this.#reported) return;
    this.#reported = state;
    this.#announce(failures, warnings);
  }

  #announce(failures: Finding[], warnings: Finding[]): void {
    const { log } = this.#telemetry;
    const unknown = warnings.filter(({ cause }) => cause === 'unknown');
    if (failures.length) {
      this.#wasFailing = true;
      log.error({ failures, warnings }, `preflight failed: ${summary(failures)}`);
      this.#post('Warning', 'PreflightFailed', summary(failures));
    } else if (unknown.length) {
      log.warn({ warnings }, `preflight is incomplete: ${summary(unknown)}`);
      this.#post('Warning', 'PreflightIncomplete', summary(unknown));
    } else {
      const verdict = `preflight ${this.#wasFailing ? 'recovered' : 'passed'}`;
      if (warnings.length) log.warn({ warnings }, `${verdict}, with warnings`);
      else log.info(verdict);
      const reason = this.#wasFailing ? 'PreflightRecovered' : 'PreflightPassed';
      this.#post('Normal', reason, warnings.length ? `with warnings: ${summary(warnings)}` : 'all is in order');
      this.#wasFailing = false;
    }
  }

  /** The recorder posts identical Events once. The time in the message lets a failure that returns be posted again. */
  #post(severity: EventReport['severity'], reason: string, text: string): void {
    const message = `As of ${timestamp()}, ${text}`;
    this.#events.record({ type: API_SERVICES, about: { name: this.#apiService }, severity, reason, message });
  }
}

function summary(findings: readonly Finding[]): string {
  return findings.map(({ subject, message }) => `${subject}: ${message}`).join('. ');
}
