import type { Json, JsonObject } from '../meta/json.js';
import { resourceType, type Condition, type KubeObject, type ResourceType } from '../meta/types.js';

export const HELM_RELEASES: ResourceType = {
  ...resourceType('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'helmreleases', 'namespaced'),
  statusSubresource: true,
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
    installFailures?: number;
    upgradeFailures?: number;
  };
};
