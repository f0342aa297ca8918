import pino from 'pino';
import { HELM_RELEASES, type HelmRelease } from '../../apis/helm/types.js';
import type { JsonObject } from '../../apis/meta/json.js';
import type { HostClient } from '../../client/client.js';
import { HostResource } from '../../client/resource.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import { TenantQuota } from '../../registry/apps/kinds/tenant-quota.js';
import { readClusterValues } from '../../registry/apps/platform-defaults/source.js';
import type { SpecPolicy } from '../../registry/apps/spec-rules.js';
import { standaloneStore } from '../../registry/apps/standalone.js';
import { HostStorage } from '../../registry/generic/storage/host.js';
import type { Kinds } from './checks/dry-run.js';

export function standaloneKinds(host: HostClient, definitions: readonly Definition[], policy: SpecPolicy): Kinds {
  const storage = new HostStorage(new HostResource<HelmRelease>(host, HELM_RELEASES));
  const readValues = (signal: AbortSignal): Promise<JsonObject> => readClusterValues(host, signal);
  const parts = { storage, readValues, policy, quota: new TenantQuota(host) };
  return { definitions, writerOf: (definition) => Promise.resolve(standaloneStore(definition, parts) as never) };
}
