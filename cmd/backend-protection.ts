import type { PublicHook } from '../apiserver/public-hook.js';
import type { DefinitionCatalog } from '../registry/application/definitions/catalog.js';
import type { HelmRelease } from '../registry/application/release.js';
import type { HostClient } from '../registry/host/client.js';
import { HostResource } from '../registry/host/resource.js';
import { HELM_RELEASES, NAMESPACES } from '../registry/host/types.js';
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
  const { host, catalog } = parts;
  const namespaces = new HostResource(host, NAMESPACES);
  const references = new ReferencesGuard(catalog, new HostResource<HelmRelease>(host, HELM_RELEASES));
  const guards = [externalManagerGuard, references].map((guard) => unlessNamespaceTerminates(guard, namespaces));
  return { guards, hooks: [] };
}
