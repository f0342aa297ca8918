import pino from 'pino';
import { Registry } from 'prom-client';
import { applicationPartitions } from '../../apis/apps/release.js';
import { HELM_RELEASES, type HelmRelease } from '../../apis/helm/types.js';
import type { HostClient } from '../../client/client.js';
import { HostResource } from '../../client/resource.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import { TenantQuota } from '../../registry/apps/kinds/tenant-quota.js';
import { PlatformFiller } from '../../registry/apps/platform-defaults/defaulter.js';
import type { SpecPolicy } from '../../registry/apps/spec-rules.js';
import { applicationStrategy } from '../../registry/apps/strategy.js';
import type { Admission } from '../../registry/generic/admission.js';
import { CachedReader } from '../../registry/generic/cacher/reader.js';
import { WatchCache } from '../../registry/generic/cacher/watch-cache.js';
import { viewOf } from '../../registry/generic/store/forms.js';
import { Store } from '../../registry/generic/store/store.js';
import type { Kinds } from './checks/dry-run.js';

/** Webhooks cannot be reached from outside the cluster, so doctor reads the admission configuration instead. */
const NO_ADMISSION: Admission = {
  mutate: ({ object }) => Promise.resolve(object),
  validate: () => Promise.resolve(),
};

/** The server's stores, for a dry run from outside it. A create reads no cache, so that is never started. */
export function standaloneKinds(host: HostClient, definitions: readonly Definition[], specPolicy: SpecPolicy): Kinds {
  const telemetry = { log: pino({ enabled: false }), metrics: new Registry() };
  const source = new HostResource<HelmRelease>(host, HELM_RELEASES);
  const cache = new WatchCache(source, telemetry, { partitionsOf: applicationPartitions });
  const [filler, quota] = [new PlatformFiller(host, telemetry), new TenantQuota(host)];
  const policy = { admission: NO_ADMISSION, guards: [], allowOwnerReferences: false };
  return {
    definitions,
    writerOf(definition) {
      const strategy = applicationStrategy(definition, { filler, quota, policy: specPolicy, log: telemetry.log });
      const cachedReader = new CachedReader(cache, viewOf(strategy));
      return Promise.resolve(new Store({ strategy, source, cache, cachedReader, policy }));
    },
  };
}
