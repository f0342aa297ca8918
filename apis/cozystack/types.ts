import type { Json } from '../meta/json.js';
import { resourceType, type KubeObject, type StringMap } from '../meta/types.js';

const API_VERSION = 'cozystack.io/v1alpha1';

export const DEFINITIONS = resourceType(API_VERSION, 'ApplicationDefinition', 'applicationdefinitions', 'cluster');
export const WORKLOAD_MONITORS = resourceType(API_VERSION, 'WorkloadMonitor', 'workloadmonitors', 'namespaced');

/** The Secret that holds the platform's values. */
export const VALUES_SECRET = { namespace: 'cozy-system', name: 'cozystack-values' } as const;

/** Starts the name of every tenant's namespace. */
export const TENANT_PREFIX = 'tenant-';

/** Cozystack's ApplicationDefinition, as far as we read it. */
export type ApplicationDefinition = KubeObject & {
  spec?: {
    application?: { kind?: string; plural?: string; singular?: string; openAPISchema?: string };
    release?: {
      prefix?: string;
      labels?: StringMap;
      chartRef?: { kind?: string; name?: string; namespace?: string };
      waitStrategy?: string;
      healthCheckExprs?: Json[];
    };
    dashboard?: { description?: string; category?: string; tags?: string[]; icon?: string };
  };
};
