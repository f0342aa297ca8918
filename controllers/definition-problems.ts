import { Gauge } from 'prom-client';
import { DEFINITIONS } from '../apis/cozystack/types.js';
import type { Telemetry } from '../client/telemetry.js';
import type { DefinitionProblem } from '../registry/apps/definitions/resolver.js';
import type { EventRecorder } from './events.js';

/** Exports the problems of ApplicationDefinitions as a metric, and logs and posts an Event for each new one. */
export function problemReporter(
  { log, metrics }: Telemetry,
  record: EventRecorder,
): (problems: readonly DefinitionProblem[]) => void {
  const gauge = new Gauge({
    name: 'cozy_apiserver_broken_definitions',
    help: '1 for each ApplicationDefinition that is Broken, in Conflict with an older one, or Flawed.',
    labelNames: ['definition', 'reason'],
    registers: [metrics],
  });
  let reported = new Set<string>();

  return (problems) => {
    const current = new Set<string>();
    gauge.reset();
    for (const { source, reason, message } of problems) {
      const about = source.metadata;
      const key = `${about.uid} ${message}`;
      const labels = { definition: about.name, reason };
      current.add(key);
      gauge.set(labels, 1);
      if (reported.has(key)) continue;
      log.error(labels, `definition ${about.name}: ${message}`);
      record({ type: DEFINITIONS, about, severity: 'Warning', reason: `${reason}Definition`, message });
    }
    reported = current;
  };
}
