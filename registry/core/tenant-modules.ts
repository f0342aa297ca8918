import { CORE_GROUP, CORE_VERSION } from '../../apis/core/types.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { getPath } from '../../apis/meta/json.js';
import { apiVersionOf, type KubeObject, type ResourceInfo } from '../../apis/meta/types.js';
import { READY_COLUMN, VERSION_COLUMN } from '../apps/status/columns.js';
import { fluxStatus } from '../apps/status/flux.js';
import { CONDITIONS_SCHEMA } from '../apps/status/schema.js';
import { MarkedMetadata } from '../backing/marked-metadata.js';
import { markedMapping, READ_VERBS, unpaged } from '../backing/marked-resource.js';
import { CachedReader } from '../generic/cacher/reader.js';
import type { WatchCache } from '../generic/cacher/watch-cache.js';
import { AGE_COLUMN, NAME_COLUMN } from '../generic/columns.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import type { Resource } from '../generic/resource.js';
import { viewOf, type Workers } from '../generic/store/cached-resource.js';

/** kubectl's last-applied copy would reveal the release's values, so it is hidden, with or without a caller's prefix. */
const METADATA = new MarkedMetadata('internal.cozystack.io/tenantmodule', (key) => key.endsWith(LAST_APPLIED));

const INFO: ResourceInfo = {
  group: CORE_GROUP,
  version: CORE_VERSION,
  kind: 'TenantModule',
  plural: 'tenantmodules',
  singular: 'tenantmodule',
  namespaced: true,
  verbs: READ_VERBS,
  columns: [NAME_COLUMN, READY_COLUMN, AGE_COLUMN, VERSION_COLUMN],
  schema: {
    type: 'object',
    description: 'TenantModule is a service that is installed for a tenant, such as its ingress or its monitoring.',
    properties: {
      appVersion: {
        type: 'string',
        description: 'The version of the chart that the release asks for, if it names one.',
      },
      status: {
        type: 'object',
        description: 'What Flux reports of the release.',
        properties: {
          version: { type: 'string', description: 'The revision of the chart that Flux last tried.' },
          conditions: CONDITIONS_SCHEMA,
        },
      },
    },
  },
};

/** For the cache of HelmReleases, which modules share with applications. */
export function modulePartitions(release: KubeObject): string[] {
  return METADATA.marks(release) ? [METADATA.selector] : [];
}

export const MODULE_VIEW = viewOf<HelmRelease>(INFO, markedMapping(METADATA), toModule);

export function tenantModules(cache: WatchCache<HelmRelease>, workers: Workers): Resource {
  return {
    info: INFO,
    reader: unpaged(new CachedReader(cache, { ...MODULE_VIEW, worker: workers.forResource(INFO) })),
  };
}

function toModule(release: HelmRelease): KubeObject {
  // A module has no generation, so only a Ready condition can tell kstatus that Flux has yet to see the release.
  const flux = fluxStatus(release, { requireReady: true });
  const shown = flux.conditions.filter(({ type }) => type === 'Ready' || type === 'Released');
  const conditions = shown.map(({ type, status, lastTransitionTime, reason, message }) => {
    return { type, status, lastTransitionTime, reason, message };
  });
  return {
    apiVersion: apiVersionOf(INFO),
    kind: INFO.kind,
    metadata: { ...METADATA.shown(release), deletionTimestamp: release.metadata.deletionTimestamp },
    appVersion: getPath(release, ['spec', 'chart', 'spec', 'version']) || undefined,
    status: { version: flux.version, conditions },
  };
}
