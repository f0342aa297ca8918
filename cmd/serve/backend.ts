import { applicationPartitions, APPS_GROUP } from '../../apis/apps/release.js';
import { HELM_RELEASES, type HelmRelease } from '../../apis/helm/types.js';
import { startAdmission } from '../../apiserver/admission/chain.js';
import type { Authorizer } from '../../apiserver/authorization/authorizer.js';
import type { PublicHook } from '../../apiserver/endpoints/public-hook.js';
import type { HostClient } from '../../client/client.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { ApiServiceRefresher } from '../../controllers/api-service-refresher.js';
import { ProblemReporter } from '../../controllers/definition-problems.js';
import { EventRecorder } from '../../controllers/events.js';
import { WorkloadStatusController } from '../../controllers/workload-status/controller.js';
import { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import { ApplicationGroup } from '../../registry/apps/group.js';
import { TenantQuota } from '../../registry/apps/kinds/tenant-quota.js';
import { PlatformDefaulter } from '../../registry/apps/platform-defaults/defaulter.js';
import { readClusterValues } from '../../registry/apps/platform-defaults/source.js';
import { consoleListPolicy } from '../../registry/console/list-versions.js';
import { modulePartitions } from '../../registry/core/tenant-modules.js';
import { WatchCache } from '../../registry/generic/cacher/watch-cache.js';
import type { ApiGroup, ReadinessCheck } from '../../registry/generic/resource.js';
import { OWN_GROUPS } from '../../registry/groups.js';
import type { BackendOptions } from './backend-options.js';
import { startPreflight } from './backend-preflight.js';
import { startProtection } from './backend-protection.js';
import { startTenancyGroups } from './backend-tenancy.js';

export interface BackendParts {
  host: HostClient;
  options: BackendOptions;
  telemetry: Telemetry;
  authorizer: Authorizer;
  serving: { certificatePem(): string };
  signal: AbortSignal;
}

export interface Backend {
  groups: readonly ApiGroup[];
  readiness: readonly ReadinessCheck[];
  hooks?: readonly PublicHook[];
}

/** Wires up everything behind the routes. It returns at once, and loads in the background. */
export function startBackend({ host, options, telemetry, authorizer, serving, signal }: BackendParts): Backend {
  const { log } = telemetry;
  const events = new EventRecorder(host, log);
  const releases = new HostResource<HelmRelease>(host, HELM_RELEASES);
  const refresher = options.groups.includes(APPS_GROUP) ? new ApiServiceRefresher(host, log) : undefined;
  const moveRevision = async (): Promise<void> => refresher?.refreshNow();
  const cache = new WatchCache(releases, telemetry, {
    partitionsOf: (release) => [...applicationPartitions(release), ...modulePartitions(release)],
    newListPolicy: () => consoleListPolicy(moveRevision),
  });
  const reporter = new ProblemReporter(telemetry, events);
  const catalog = new DefinitionCatalog(host, options, telemetry, (problems) => reporter.report(problems));
  const admission = startAdmission({ groups: OWN_GROUPS, host, telemetry, authorizer, signal });
  const { guards, hooks } = startProtection({ host, options, catalog, telemetry, serving, signal });
  const storeOptions = { admission, guards, allowOwnerReferences: options.allowOwnerReferences };

  const groups: ApiGroup[] = [];
  if (options.groups.includes(APPS_GROUP)) {
    const [defaulter, quota] = [
      new PlatformDefaulter((limit) => readClusterValues(host, limit), telemetry.metrics),
      new TenantQuota(host),
    ];
    groups.push(new ApplicationGroup({ catalog, cache, storeOptions, defaulter, quota, policy: options, log }));
    catalog.onChange(() => refresher?.refreshSoon());
    new WorkloadStatusController({ releases, cache, catalog, telemetry, signal }).start();
  }
  const [apps, served] = [groups.find(({ name }) => name === APPS_GROUP), options.groups];
  groups.push(
    ...startTenancyGroups({ served, host, telemetry, signal, storeOptions, releaseCache: cache, catalog, apps }),
  );
  catalog.start(signal);
  // For the console's sake: see registry/console/list-versions.ts.
  void moveRevision().then(() => cache.start(signal));
  startPreflight({ host, options, telemetry, events, catalog, apps, signal });

  const readiness = [
    { name: 'definitions', ready: () => catalog.ready },
    { name: 'informer-sync', ready: () => cache.loaded && cache.state !== 'absent' },
    admission.readiness,
  ];
  return { groups, readiness, hooks };
}
