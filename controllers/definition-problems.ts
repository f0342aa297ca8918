import { Gauge } from 'prom-client';
import { DEFINITIONS } from '../apis/cozystack/types.js';
import type { Telemetry } from '../client/telemetry.js';
import type { DefinitionProblem } from '../registry/apps/definitions/resolver.js';
import type { EventRecorder } from './events.js';

/** Exports the problems of ApplicationDefinitions as a metric, and logs and posts an Event for each new one. */
export class ProblemReporter {
  readonly #telemetry: Telemetry;
  readonly #events: EventRecorder;
  readonly #gauge: Gauge;
  #reported = new Set<string>();

  constructor(telemetry: Telemetry, events: EventRecorder) {
    this.#telemetry = telemetry;
    this.#events = events;
    this.#gauge = new Gauge({
      name: 'cozy_apiserver_broken_definitions',
      help: '1 for each ApplicationDefinition that is Broken, in Conflict with an older one, or Flawed.',
      labelNames: ['definition', 'reason'],
      registers: [telemetry.metrics],
    });
  }

  report(problems: readonly DefinitionProblem[]): void {
    const current = new Set<string>();
    this.#gauge.reset();
    for (const { source, reason, message } of problems) {
      const { name: definition, uid } = source.metadata;
      const key = `${uid} ${message}`;
      current.add(key);
      this.#gauge.set({ definition, reason }, 1);
      if (this.#reported.has(key)) continue;
      this.#telemetry.log.error({ definition, reason }, `definition ${definition}: ${message}`);
      this.#events.record({
        type: DEFINITIONS,
        about: source.metadata,
        severity: 'Warning',
        reason: `${reason}Definition`,
        message,
      });
    }
    this.#reported = current;
  }
}
