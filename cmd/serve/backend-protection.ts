import { HELM_RELEASES, type HelmRelease } from '../../apis/helm/types.js';
import { NAMESPACES } from '../../apis/meta/builtin-types.js';
import { CRITICAL_RESOURCES } from '../../apis/protection/types.js';
import type { PublicHook } from '../../apiserver/endpoints/public-hook.js';
import type { HostClient } from '../../client/client.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { WebhookConfigurationController } from '../../controllers/critical-resources/configuration-controller.js';
import { CriticalHook } from '../../controllers/critical-resources/admission-handler.js';
import { CriticalStatusController } from '../../controllers/critical-resources/status-controller.js';
import type { DefinitionCatalog } from '../../registry/apps/definitions/catalog.js';
import type { DeleteGuard } from '../../registry/generic/store/deletion.js';
import { CriticalGuard } from '../../registry/protection/critical/guard.js';
import { externalManagerGuard } from '../../registry/protection/external-manager-guard.js';
import { ReferencesGuard } from '../../registry/protection/references-guard.js';
import { unlessNamespaceTerminates } from '../../registry/protection/delete-guards.js';
import type { BackendOptions } from './backend-options.js';

export interface ProtectionParts {
  host: HostClient;
  options: BackendOptions;
  catalog: DefinitionCatalog;
  telemetry: Telemetry;
  serving: { certificatePem(): string };
  signal: AbortSignal;
}

export interface Protection {
  guards: DeleteGuard[];
  hooks: PublicHook[];
}

/** Wires up all that keeps an object from being deleted. */
export function startProtection(parts: ProtectionParts): Protection {
  const { host, options, catalog } = parts;
  const namespaces = new HostResource(host, NAMESPACES);
  const references = new ReferencesGuard(catalog, new HostResource<HelmRelease>(host, HELM_RELEASES));
  const guards = [externalManagerGuard, references].map((guard) => unlessNamespaceTerminates(guard, namespaces));
  if (!options.criticalResources) return { guards, hooks: [] };
  const { guard, hook } = startCriticalResources(parts);
  return { guards: [...guards, guard], hooks: [hook] };
}

function startCriticalResources({ options, ...rest }: ProtectionParts): { guard: DeleteGuard; hook: PublicHook } {
  const parts = { ...rest, ownGroups: options.groups };
  const guard = new CriticalGuard(parts);
  const configuration = new WebhookConfigurationController(parts);
  const status = new CriticalStatusController({ ...parts, configuration });
  const changes = new Informer(new HostResource(parts.host, CRITICAL_RESOURCES), parts.telemetry, {
    metadataOnly: true,
  });
  changes.onChange((current, previous) => {
    const changed = current ?? previous;
    if (!changed || current?.metadata.generation === previous?.metadata.generation) return;
    configuration.noteChange(changed);
    status.enqueue();
  });
  changes.start(parts.signal);
  configuration.start();
  return { guard, hook: new CriticalHook({ ...parts, guard, configuration }) };
}
