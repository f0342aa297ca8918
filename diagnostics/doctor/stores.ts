import pino from 'pino';
import { Registry } from 'prom-client';
import type { Admission } from '../../registry/admission.js';
import type { Definition } from '../../registry/application/definitions/definition.js';
import { TenantQuota } from '../../registry/application/kinds/tenant-quota.js';
import { PlatformFiller } from '../../registry/application/platform-defaults/filler.js';
import { applicationPartitions, type HelmRelease } from '../../registry/application/release.js';
import type { SpecPolicy } from '../../registry/application/spec-rules.js';
import { applicationStrategy } from '../../registry/application/strategy.js';
import { CachedReader } from '../../registry/cache/reader.js';
import { WatchCache } from '../../registry/cache/watch-cache.js';
import type { HostClient } from '../../registry/host/client.js';
import { HostResource } from '../../registry/host/resource.js';
import { HELM_RELEASES } from '../../registry/host/types.js';
import type { Kinds } from '../../registry/preflight/dry-run.js';
import { Store } from '../../registry/store/store.js';
import { viewOf } from '../../registry/store/versions.js';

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
