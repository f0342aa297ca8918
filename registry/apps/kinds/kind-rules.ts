import type { FieldError } from '../../../apis/meta/field-errors.js';
import type { BuiltInDefaults } from '../platform-defaults/rules.js';
import { kubernetesWarnings, mariaDbWarnings, postgresWarnings, type SpecWrite } from './deprecations.js';
import { WORKER_POOL_DEFAULTS, workerPoolWarnings } from './kubernetes-nodes.js';
import { TENANT_NAME, tenantNamespace, validateTenantName } from './tenant.js';

/** What Cozystack asks of one kind, beyond its ApplicationDefinition. */
export interface KindRules {
  /** Applies unless the schema has `x-cozystack-name`. */
  maxNameLength?: number;
  /** Runs before the general name rules. */
  validateName?(name: string, namespace: string): FieldError[];
  /** What `validateName` asks of a name in any namespace, for a manifest's JSON Schema. */
  namePattern?: RegExp;
  /** The namespace that an application of this kind stands for, and where its workloads run. */
  ownNamespace?(name: string, namespace: string): string;
  /** Its `resourceQuotas` are a share of its parent's. */
  sharesQuota?: boolean;
  platformDefaults?: BuiltInDefaults;
  /** Each becomes a `Warning` header on a create or an update. */
  warnings?(change: SpecWrite): string[];
}

/** By kind. A rule that takes more than a line has a file of its own in this folder. */
const RULES = new Map<string, KindRules>([
  [
    'Tenant',
    { validateName: validateTenantName, namePattern: TENANT_NAME, ownNamespace: tenantNamespace, sharesQuota: true },
  ],
  ['KubernetesNodes', { platformDefaults: WORKER_POOL_DEFAULTS, warnings: workerPoolWarnings }],
  // These charts add suffixes to the release's name, which must still fit Helm's and Kubernetes' limits.
  ['Kubernetes', { maxNameLength: 32, warnings: kubernetesWarnings }],
  ['Kafka', { maxNameLength: 44 }],
  ['Postgres', { warnings: postgresWarnings }],
  ['MariaDB', { warnings: mariaDbWarnings }],
]);

const NONE: KindRules = {};

export function rulesForKind(kind: string): KindRules {
  return RULES.get(kind) ?? NONE;
}
