import type { Json, JsonObject } from '../meta/json.js';
import { resourceType, type Condition, type KubeObject, type ResourceType } from '../meta/types.js';

export const HELM_RELEASES: ResourceType = {
  ...resourceType('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'helmreleases', 'namespaced'),
  statusSubresource: true,
};

/**
 * The annotations by which Flux is asked to reconcile a release now. If `force` or `reset` has the same value as
 * `request`, it also upgrades an unchanged release, or forgets its failures.
 */
export const RECONCILE_ANNOTATIONS = {
  request: 'reconcile.fluxcd.io/requestedAt',
  force: 'reconcile.fluxcd.io/forceAt',
  reset: 'reconcile.fluxcd.io/resetAt',
};

/** The fields of Flux's HelmRelease that we read. All others pass through. */
export type HelmRelease = KubeObject & {
  spec?: JsonObject & { values?: Json; suspend?: boolean };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
    lastAttemptedGeneration?: number;
    lastAttemptedRevision?: string;
    lastAttemptedReleaseAction?: string;
    lastHandledReconcileAt?: string;
    installFailures?: number;
    upgradeFailures?: number;
  };
};
