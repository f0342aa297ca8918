import { CORE_GROUP, CORE_VERSION } from '../../apis/core/types.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { SDN_GROUP, SDN_VERSION } from '../../apis/sdn/types.js';
import { startMarkedResource, type MarkedResourceParts } from '../../registry/backing/marked-resource.js';
import type { ListerParts } from '../../registry/core/options/lister.js';
import { Options } from '../../registry/core/options/reader.js';
import { tenantModules } from '../../registry/core/tenant-modules.js';
import { TenantNamespaces } from '../../registry/core/tenant-namespaces/reader.js';
import { TenantTracker } from '../../registry/core/tenant-namespaces/tracker.js';
import { startTenantSecrets } from '../../registry/core/tenant-secrets/strategy.js';
import type { WatchCache } from '../../registry/generic/cacher/watch-cache.js';
import { fixedGroup } from '../../registry/generic/fixed-group.js';
import type { ApiGroup } from '../../registry/generic/resource.js';
import { SECURITY_GROUPS } from '../../registry/sdn/strategy.js';

export interface TenancyParts extends MarkedResourceParts, ListerParts {
  /** The names of the groups to serve. */
  served: readonly string[];
  /** It must keep `modulePartitions`. */
  releaseCache: WatchCache<HelmRelease>;
}

/** The core and sdn groups, as far as they are served. None of their caches counts towards readiness. */
export function startTenancyGroups(parts: TenancyParts): ApiGroup[] {
  const groups: ApiGroup[] = [];
  if (parts.served.includes(CORE_GROUP)) {
    const tracker = new TenantTracker(parts.host, parts.telemetry, parts.signal);
    tracker.start();
    groups.push(
      fixedGroup(CORE_GROUP, CORE_VERSION, [
        new Options(parts),
        tenantModules(parts.releaseCache),
        new TenantNamespaces(tracker),
        startTenantSecrets(parts),
      ]),
    );
  }
  if (parts.served.includes(SDN_GROUP)) {
    groups.push(fixedGroup(SDN_GROUP, SDN_VERSION, [startMarkedResource(SECURITY_GROUPS, parts)]));
  }
  return groups;
}
