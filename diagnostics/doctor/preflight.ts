import { APPS_VERSION } from '../../apis/apps/release.js';
import { toMilliseconds } from '../../apis/meta/duration.js';
import type { HostClient } from '../../client/client.js';
import type { Telemetry } from '../../client/telemetry.js';
import type { EventRecorder } from '../../controllers/events.js';
import type { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import type { DefaultsOptions } from '../../registry/apps/platform-defaults/kind-defaults.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import type { AccessReview, Features } from '../permissions.js';
import { readValuesOnce } from './checks/context.js';
import { preflightReporter } from './preflight-reporter.js';
import { preflightRuns } from './preflight-runs.js';
import { PreflightSchedule } from './preflight-schedule.js';

export interface PreflightParts {
  host: HostClient;
  /** The interval is in nanoseconds, and 0 turns the preflight off. */
  options: Features & DefaultsOptions & { preflightInterval: bigint };
  telemetry: Telemetry;
  events: EventRecorder;
  catalog: DefinitionCatalog;
  /** Absent if another server serves the applications. */
  apps?: ApiGroup;
  signal: AbortSignal;
}

/** Has the server check itself in the background. The results never count towards readiness. */
export function startPreflight({ host, options, telemetry, events, catalog, apps, signal }: PreflightParts): void {
  if (options.preflightInterval === 0n) return;
  const report = preflightReporter(telemetry, events, `${APPS_VERSION}.${options.groups[0]}`);
  const runDueChecks = preflightRuns();

  async function run(isDisputed: (review: AccessReview) => boolean): Promise<AccessReview[]> {
    // If the definitions do not load, the checks say why.
    await catalog.whenLoaded(signal).catch(() => {});
    const reviews: AccessReview[] = [];
    const findings = await runDueChecks({
      server: host,
      features: options,
      readValues: readValuesOnce(host, signal),
      definitions: catalog.definitions,
      writerOf: async ({ plural }, limit) => (await apps?.find(plural, limit))?.writer,
      trustsRules: (review) => !isDisputed(review),
      onAccessReviews: (answered) => reviews.push(...answered),
      signal,
    });
    if (!signal.aborted) report(findings);
    return reviews;
  }

  const intervalMs = toMilliseconds(options.preflightInterval);
  const schedule = new PreflightSchedule({ run, intervalMs, log: telemetry.log, signal });
  host.onAccessDenied((error) => schedule.noteDenial(error));
  schedule.start();
}
