import type { PublicHook } from '../apiserver/public-hook.js';
import type { DefinitionCatalog } from '../registry/application/definitions/catalog.js';
import type { HelmRelease } from '../registry/application/release.js';
import { Informer } from '../registry/cache/informer.js';
import type { HostClient } from '../registry/host/client.js';
import { HostResource } from '../registry/host/resource.js';
import { HELM_RELEASES, NAMESPACES } from '../registry/host/types.js';
import { WebhookConfiguration } from '../registry/protection/critical/configuration.js';
import { CriticalGuard } from '../registry/protection/critical/guard.js';
import { CriticalHook } from '../registry/protection/critical/hook.js';
import { StatusWriter } from '../registry/protection/critical/status.js';
import { CRITICAL_RESOURCES } from '../registry/protection/critical/types.js';
import { externalManagerGuard } from '../registry/protection/external-manager-guard.js';
import { ReferencesGuard } from '../registry/protection/references-guard.js';
import { unlessNamespaceTerminates } from '../registry/protection/terminating-namespace.js';
import type { DeleteGuard } from '../registry/store/deletion.js';
import type { Telemetry } from '../registry/telemetry.js';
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
  const configuration = new WebhookConfiguration(parts);
  const status = new StatusWriter({ ...parts, configuration });
  const changes = new Informer(new HostResource(parts.host, CRITICAL_RESOURCES), parts.telemetry, {
    metadataOnly: true,
  });
  changes.onChange((current, previous) => {
    const changed = current ?? previous;
    if (!changed || current?.metadata.generation === previous?.metadata.generation) return;
    configuration.noteChange(changed);
    status.soon();
  });
  changes.start(parts.signal);
  configuration.start();
  return { guard, hook: new CriticalHook({ ...parts, guard, configuration }) };
}
