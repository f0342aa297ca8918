import { CORE_GROUP, CORE_VERSION } from '../../apis/core/types.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { getPath } from '../../apis/meta/json.js';
import type { ResourceInfo } from '../../apis/meta/resource-info.js';
import { apiVersionOf, type KubeObject } from '../../apis/meta/types.js';
import { READY_COLUMN, VERSION_COLUMN } from '../apps/columns.js';
import { CONDITIONS_SCHEMA } from '../apps/info.js';
import { fluxStatus, notApplied } from '../apps/status/flux.js';
import { MarkedMetadata } from '../backing/marked-metadata.js';
import { markedView, READ_VERBS, unpaged } from '../backing/marked-resource.js';
import { CachedReader } from '../generic/cacher/reader.js';
import type { WatchCache } from '../generic/cacher/watch-cache.js';
import { AGE_COLUMN, NAME_COLUMN } from '../generic/columns.js';
import { LAST_APPLIED } from '../generic/fieldmanager/last-applied.js';
import type { Resource } from '../generic/resource.js';

/** kubectl's copy holds the release's values, whether it is the release's own or, under a prefix, an application's. */
const METADATA = new MarkedMetadata('internal.cozystack.io/tenantmodule', (key) => key.endsWith(LAST_APPLIED));
const VIEW = markedView(METADATA);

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
export function modulePartitions(release: HelmRelease): string[] {
  return METADATA.marks(release) ? [VIEW.partition] : [];
}

export function tenantModules(cache: WatchCache<HelmRelease>): Resource {
  return { info: INFO, reader: unpaged(new CachedReader(cache, { ...VIEW, info: INFO, present: toModule })) };
}

function toModule(release: HelmRelease): KubeObject {
  const flux = fluxStatus(release);
  const shown = flux.conditions.filter(({ type }) => type === 'Ready' || type === 'Released');
  // A module has no generation, so Ready alone can tell kstatus that Flux has yet to see the release.
  if (!shown.some(({ type }) => type === 'Ready')) shown.push(notApplied(release));
  const conditions = shown.map(({ type, status, lastTransitionTime, reason, message }) => ({
    type,
    status,
    lastTransitionTime,
    reason,
    message,
  }));
  return {
    apiVersion: apiVersionOf(INFO),
    kind: INFO.kind,
    metadata: { ...METADATA.shown(release), deletionTimestamp: release.metadata.deletionTimestamp },
    appVersion: getPath(release, ['spec', 'chart', 'spec', 'version']) || undefined,
    status: {
      version: flux.version,
      conditions,
    },
  };
}
