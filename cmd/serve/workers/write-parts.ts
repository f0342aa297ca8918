import { startAdmission } from '../../../apiserver/admission/chain.js';
import type { Authorizer } from '../../../apiserver/authorization/authorizer.js';
import type { HostClient } from '../../../client/client.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { DefinitionCatalog } from '../../../registry/apps/definitions/catalog.js';
import type { ReleaseFlags } from '../../../registry/apps/definitions/release-settings.js';
import { tenantQuota } from '../../../registry/apps/kinds/tenant-quota.js';
import { PlatformDefaulter } from '../../../registry/apps/platform-defaults/defaulter.js';
import { readPlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import type { SpecPolicy } from '../../../registry/apps/spec-rules.js';
import type { ApplicationParts } from '../../../registry/apps/strategy.js';
import { startCountQuota } from '../../../registry/backing/quota/count-quota.js';
import type { ReadinessCheck } from '../../../registry/generic/resource.js';
import type { StoreOptions } from '../../../registry/generic/store/pipeline.js';
import { OWN_GROUPS } from '../../../registry/groups.js';
import { deleteGuards } from '../../../registry/protection/guards/delete-guards.js';

/** The parts of a write, which the main thread and the worker threads must put together in the same way. */

/** The flags of `serve` that a write depends on. */
export interface WriteFlags extends SpecPolicy, ReleaseFlags {
  allowOwnerReferences: boolean;
  criticalResources: boolean;
  historyLimit: number;
  maxNamespaceBytes: number;
}

interface CheckParts {
  host: HostClient;
  catalog: DefinitionCatalog;
  authorizer: Authorizer;
  telemetry: Telemetry;
  signal: AbortSignal;
}

/** Admission, quotas on counts and the guards of a delete. */
export function startWriteChecks(
  { catalog, ...parts }: CheckParts,
  flags: WriteFlags,
): StoreOptions & { admission: { readiness: ReadinessCheck } } {
  return {
    admission: startAdmission({ ...parts, groups: OWN_GROUPS }),
    guards: deleteGuards({ host: parts.host, catalog }, flags),
    countQuota: startCountQuota(parts.host, parts.telemetry, parts.signal),
    allowOwnerReferences: flags.allowOwnerReferences,
  };
}

export function applicationParts(
  host: HostClient,
  flags: WriteFlags,
  { log, metrics }: Telemetry,
  readValues = readPlatformValues,
): ApplicationParts {
  const defaulter = new PlatformDefaulter((limit) => readValues(host, limit), flags, metrics);
  return { defaulter, quota: tenantQuota(host), policy: flags, historyLimit: flags.historyLimit, log };
}
