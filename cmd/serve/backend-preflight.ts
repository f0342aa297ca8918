import { toMilliseconds } from '../apis/duration.js';
import type { DefinitionCatalog } from '../registry/application/definitions/catalog.js';
import { APPS_VERSION } from '../registry/application/release.js';
import type { HostClient } from '../registry/host/client.js';
import type { EventRecorder } from '../registry/host/events.js';
import { runPreflight } from '../registry/preflight/checks.js';
import type { Kinds } from '../registry/preflight/dry-run.js';
import { PreflightReporter } from '../registry/preflight/reporter.js';
import { PreflightSchedule } from '../registry/preflight/schedule.js';
import type { ApiGroup } from '../registry/resource.js';
import type { Telemetry } from '../registry/telemetry.js';
import type { BackendOptions } from './backend-options.js';

export interface PreflightParts {
  host: HostClient;
  options: BackendOptions;
  telemetry: Telemetry;
  events: EventRecorder;
  catalog: DefinitionCatalog;
  /** Absent if another server has the applications. */
  apps?: ApiGroup;
  signal: AbortSignal;
}

/** Has the server check itself in the background. The results never count towards readiness. */
export function startPreflight({ host, options, telemetry, events, catalog, apps, signal }: PreflightParts): void {
  if (options.preflightInterval === 0n) return;
  const reporter = new PreflightReporter(telemetry, events, `${APPS_VERSION}.${options.groups[0]}`);
  const writerOf: Kinds['writerOf'] = async ({ plural }, limit) => (await apps?.find(plural, limit))?.writer;
  const schedule = new PreflightSchedule({
    async run() {
      // If the definitions do not load, the checks say why.
      await catalog.whenLoaded(signal).catch(() => {});
      return runPreflight(host, options, { definitions: catalog.definitions, writerOf }, signal);
    },
    report: (findings) => reporter.report(findings),
    timing: { intervalMs: toMilliseconds(options.preflightInterval), settleMs: 1000, restMs: 5000 },
    log: telemetry.log,
    signal,
  });
  host.onAccessDenied((error) => schedule.noteDenial(error));
  schedule.start();
}
