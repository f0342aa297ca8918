import { APPS_GROUP, APPS_VERSION } from '../apis/apps/release.js';
import { OCI_REPOSITORIES, PACKAGE_SOURCES, PACKAGES, SOURCE_NAMESPACE } from '../apis/core/taps.js';
import { CORE_GROUP } from '../apis/core/types.js';
import { DEFINITIONS, VALUES_SECRET, WORKLOAD_MONITORS } from '../apis/cozystack/types.js';
import { HELM_RELEASES } from '../apis/helm/types.js';
import {
  API_SERVICES,
  CONFIG_MAPS,
  EVENTS,
  NAMESPACES,
  RESOURCE_QUOTAS,
  ROLE_BINDINGS,
  SECRETS,
  SERVICES,
} from '../apis/meta/builtin-types.js';
import { getOwn } from '../apis/meta/json.js';
import type { ResourceType } from '../apis/meta/types.js';
import { CONFIGURATION_NAME, CRITICAL_RESOURCES, OWN_CRD, WEBHOOK_CONFIGURATIONS } from '../apis/protection/types.js';
import { CILIUM_POLICIES, SDN_GROUP } from '../apis/sdn/types.js';
import { OPTION_FAMILIES, OPTION_SOURCES, type Listing } from '../registry/core/options/sources.js';
import { FLOW_SCHEMAS, PRIORITY_LEVELS } from './flow-control-types.js';

/** Something that the server does on the host with its own account. */
export interface Permission {
  /** A subresource follows the plural after a slash. */
  resource: Pick<ResourceType, 'group' | 'plural'>;
  verbs: readonly string[];
  /** Set if it is used in one namespace alone. */
  namespace?: string;
  /** Set if it is used on one object alone. */
  name?: string;
  /** Completes "needed to ...". */
  purpose: string;
  /** The server carries on without it. */
  optional?: boolean;
  /** It serves a feature that came with this release of Cozystack. An older one neither grants nor needs it. */
  since?: '1.7';
}

/** Access that an account has, for whatever purpose. */
export type Grant = Omit<Permission, 'purpose'>;

/** A SelfSubjectAccessReview of one verb of a permission. `allowed` is undefined if the cluster gave no answer. */
export type AccessReview = { permission: Permission; verb: string; allowed?: boolean };

/** The flags that decide which permissions are used. */
export interface Features {
  groups: readonly string[];
  criticalResources: boolean;
}

export type PolicyRule = {
  verbs: string[];
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  nonResourceURLs?: string[];
};

/** The namespaces of the table that every cluster has. */
export const BUILT_IN_NAMESPACES = ['default', 'kube-system'];

const WATCH = ['list', 'watch'];
const READ = ['get', ...WATCH];
const WRITE = ['create', 'update', 'delete'];

const ADMISSION_CONFIGURATION = [
  'mutatingwebhookconfigurations',
  'validatingwebhookconfigurations',
  'validatingadmissionpolicies',
  'validatingadmissionpolicybindings',
];

export const VALUES_PERMISSION: Permission = {
  resource: SECRETS,
  verbs: ['get'],
  ...VALUES_SECRET,
  purpose: 'create or refresh a kind that has platform defaults, and with --application-defaults any kind',
};

export const QUOTA_CLAIMS_PERMISSION: Permission = {
  resource: SECRETS,
  verbs: ['get', ...WRITE],
  namespace: VALUES_SECRET.namespace,
  purpose: 'keep two replicas from giving away the same share of a quota',
  optional: true,
};

const ALWAYS: readonly Permission[] = [
  {
    resource: CONFIG_MAPS,
    verbs: WATCH,
    namespace: 'kube-system',
    name: 'extension-apiserver-authentication',
    purpose: "verify kube-apiserver's and callers' certificates",
  },
  {
    resource: { group: 'authentication.k8s.io', plural: 'tokenreviews' },
    verbs: ['create'],
    purpose: "verify callers' tokens",
  },
  {
    resource: { group: 'authorization.k8s.io', plural: 'subjectaccessreviews' },
    verbs: ['create'],
    purpose: 'authorize callers',
  },
  { resource: DEFINITIONS, verbs: WATCH, purpose: 'know the kinds of application' },
  { resource: HELM_RELEASES, verbs: READ, purpose: 'read applications and tenant modules' },
  { resource: NAMESPACES, verbs: READ, purpose: "admit writes by their namespace, and show tenants' namespaces" },
  ...ADMISSION_CONFIGURATION.map((plural) => ({
    resource: { group: 'admissionregistration.k8s.io', plural },
    verbs: WATCH,
    purpose: "apply the cluster's admission to writes",
  })),
  ...['mutatingadmissionpolicies', 'mutatingadmissionpolicybindings'].map((plural) => ({
    resource: { group: 'admissionregistration.k8s.io', plural },
    verbs: WATCH,
    purpose: 'apply MutatingAdmissionPolicies to writes',
    optional: true,
  })),
  { resource: RESOURCE_QUOTAS, verbs: WATCH, purpose: 'enforce quotas on the count of a kind' },
  { resource: SERVICES, verbs: ['get'], purpose: 'reach webhooks behind an ExternalName Service', optional: true },
  { resource: EVENTS, verbs: ['create'], namespace: 'default', purpose: 'report problems as Events', optional: true },
  ...['selfsubjectaccessreviews', 'selfsubjectrulesreviews'].map((plural) => ({
    resource: { group: 'authorization.k8s.io', plural },
    verbs: ['create'],
    purpose: 'check its own permissions',
    optional: true,
  })),
  ...[FLOW_SCHEMAS, PRIORITY_LEVELS].map((resource) => ({
    resource,
    verbs: ['list'],
    purpose: 'check that it shares no priority level with its callers',
    optional: true,
  })),
];

const FOR_TAPS = { optional: true, since: '1.7' } as const;
const TAP_SOURCES = { resource: OCI_REPOSITORIES, namespace: SOURCE_NAMESPACE };

const TAP_PERMISSIONS: readonly Permission[] = [
  { resource: PACKAGE_SOURCES, verbs: WATCH, purpose: 'show taps', optional: true },
  { ...TAP_SOURCES, verbs: WATCH, purpose: 'show pending taps', ...FOR_TAPS },
  { ...TAP_SOURCES, verbs: ['get', ...WRITE], purpose: 'create and delete taps', ...FOR_TAPS },
  { resource: PACKAGE_SOURCES, verbs: ['delete'], purpose: 'delete taps', ...FOR_TAPS },
  { resource: PACKAGES, verbs: ['get'], purpose: 'delete taps', optional: true },
  { resource: PACKAGES, verbs: ['delete'], purpose: 'delete taps', ...FOR_TAPS },
];

const BY_GROUP: Record<string, readonly Permission[]> = {
  [APPS_GROUP]: [
    { resource: HELM_RELEASES, verbs: WRITE, purpose: 'store applications' },
    VALUES_PERMISSION,
    { resource: RESOURCE_QUOTAS, verbs: ['list'], purpose: "check a Tenant's quota against its parent's" },
    QUOTA_CLAIMS_PERMISSION,
    { resource: HELM_RELEASES, verbs: ['patch'], purpose: 'record the status of workloads', optional: true },
    { resource: EVENTS, verbs: ['create'], purpose: 'post Events on applications', optional: true },
    { resource: WORKLOAD_MONITORS, verbs: WATCH, purpose: 'show the WorkloadsReady condition', optional: true },
    { resource: SERVICES, verbs: WATCH, purpose: "count a Tenant's external IPs", optional: true },
    {
      resource: API_SERVICES,
      verbs: ['patch'],
      name: `${APPS_VERSION}.${APPS_GROUP}`,
      purpose: 'show a new kind in discovery at once, not after a minute',
      optional: true,
    },
  ],
  [CORE_GROUP]: [
    { resource: SECRETS, verbs: [...READ, ...WRITE], purpose: 'serve tenantsecrets' },
    { resource: ROLE_BINDINGS, verbs: WATCH, purpose: 'tell who may see a tenant namespace' },
    ...TAP_PERMISSIONS,
  ],
  [SDN_GROUP]: [{ resource: CILIUM_POLICIES, verbs: [...READ, ...WRITE], purpose: 'serve securitygroups' }],
};

/**
 * What `--critical-resources` uses. An administrator must add `get` on each other type that a CriticalResource names,
 * and `list` on the type of each Finalizer blocker.
 */
export const PROTECTION_PERMISSIONS: readonly Permission[] = [
  { resource: CRITICAL_RESOURCES, verbs: ['list', 'watch'], purpose: 'know what CriticalResources protect' },
  {
    resource: { group: CRITICAL_RESOURCES.group, plural: `${CRITICAL_RESOURCES.plural}/status` },
    verbs: ['update'],
    purpose: 'show what blocks a CriticalResource',
    optional: true,
  },
  { resource: API_SERVICES, verbs: ['list', 'watch'], purpose: "find its own webhook's address" },
  // RBAC cannot narrow a create to a name.
  { resource: WEBHOOK_CONFIGURATIONS, verbs: ['create'], purpose: 'register its own webhook' },
  {
    resource: WEBHOOK_CONFIGURATIONS,
    verbs: ['get', 'list', 'watch', 'update'],
    name: CONFIGURATION_NAME,
    purpose: 'keep its own webhook up to date',
  },
  {
    resource: { group: 'apps', plural: 'deployments' },
    verbs: ['get'],
    purpose: 'tell whether a Deployment that a CriticalResource names exists',
    optional: true,
  },
  {
    resource: { group: OWN_CRD.group, plural: OWN_CRD.resource },
    verbs: ['get'],
    purpose: 'tell whether a CRD that a CriticalResource names exists',
    optional: true,
  },
];

/**
 * Every permission that the server uses with these flags. A cluster's own setup can require more: `get`, `list` and
 * `watch` on the `paramKind` of each policy that matches our resources, and reads of what CriticalResources name.
 */
export function permissionsFor({ groups, criticalResources }: Features): Permission[] {
  return [
    ...ALWAYS,
    ...groups.flatMap((group) => getOwn(BY_GROUP, group) ?? []),
    ...(groups.includes(CORE_GROUP) ? optionPermissions(groups) : []),
    ...(criticalResources ? PROTECTION_PERMISSIONS : []),
  ];
}

/** The reads behind options. A type that this server serves is listed from its cache, and needs no permission. */
function optionPermissions(served: readonly string[]): Permission[] {
  const permission = (option: string, verb: string, { type, namespace, dispensable, since }: Listing): Permission => ({
    resource: type,
    verbs: [verb],
    namespace,
    purpose: dispensable ? `leave unusable choices out of the option ${option}` : `offer the option ${option}`,
    optional: true,
    since,
  });
  return [
    ...OPTION_SOURCES.flatMap(({ name, listings }) =>
      listings.filter(({ type }) => !served.includes(type.group)).map((listing) => permission(name, 'list', listing)),
    ),
    ...OPTION_FAMILIES.map(({ name, listing }) => permission(name, 'get', listing)),
  ];
}

/** Whether one of these rules allows a verb of the permission, as RBAC decides it. */
export function rulesAllow(rules: readonly PolicyRule[], { resource, name }: Grant, verb: string): boolean {
  const [, subresource] = resource.plural.split('/');
  const spellings = subresource ? [resource.plural, `*/${subresource}`] : [resource.plural];
  const covers = (listed: readonly string[] | undefined, ...wanted: string[]): boolean =>
    listed?.some((one) => one === '*' || wanted.includes(one)) ?? false;
  return rules.some(
    ({ verbs, apiGroups, resources, resourceNames }) =>
      covers(verbs, verb) &&
      covers(apiGroups, resource.group) &&
      covers(resources, ...spellings) &&
      (!resourceNames?.length || resourceNames.includes(name ?? '')),
  );
}

/** The rules of a ClusterRole that grants these permissions. Resources with the same verbs share a rule. */
export function rbacRules(permissions: readonly Grant[]): PolicyRule[] {
  const verbsOn = ({ resource: { group, plural } }: Grant, name: string | undefined): string[] =>
    permissions
      .filter((one) => one.resource.group === group && one.resource.plural === plural && one.name === name)
      .flatMap(({ verbs }) => verbs);

  const rules = new Map<string, PolicyRule & { resources: string[] }>();
  for (const permission of permissions) {
    const { resource, name } = permission;
    const grantedOnAll = name ? verbsOn(permission, undefined) : [];
    const verbs = [...new Set(verbsOn(permission, name))].filter((verb) => !grantedOnAll.includes(verb)).sort();
    if (verbs.length === 0) continue;
    const key = JSON.stringify([resource.group, name, verbs]);
    const rule = rules.get(key) ?? {
      apiGroups: [resource.group],
      resources: [],
      ...(name && { resourceNames: [name] }),
      verbs,
    };
    if (!rule.resources.includes(resource.plural)) rule.resources.push(resource.plural);
    rules.set(key, rule);
  }
  return [...rules.values()];
}
