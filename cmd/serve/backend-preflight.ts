import { APPS_VERSION } from '../../apis/apps/release.js';
import { toMilliseconds } from '../../apis/meta/duration.js';
import type { HostClient } from '../../client/client.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { EventRecorder } from '../../controllers/events.js';
import type { Kinds } from '../../diagnostics/doctor/checks/dry-run.js';
import { runPreflight } from '../../diagnostics/doctor/preflight.js';
import { PreflightReporter } from '../../diagnostics/doctor/preflight-reporter.js';
import { PreflightSchedule } from '../../diagnostics/doctor/preflight-schedule.js';
import type { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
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
