import { NAMESPACES } from '../meta/builtin-types.js';
import { qualifiedName } from '../meta/status.js';
import { resourceType, type Condition, type KubeObject, type ResourceType } from '../meta/types.js';

export const CRITICAL_RESOURCES = resourceType(
  'protection.cozystack.io/v1alpha1',
  'CriticalResource',
  'criticalresources',
  'cluster',
);
export const WEBHOOK_CONFIGURATIONS = resourceType(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
  'cluster',
);

/** The name of the ValidatingWebhookConfiguration that this server maintains. */
export const CONFIGURATION_NAME = 'cozy-apiserver-critical-resources';

/** A type of object, in any version. The core group is empty or left out. */
export type TypeRef = { group?: string; resource: string };
export type ObjectRef = TypeRef & { namespace?: string; name: string };
export type FinalizerRef = TypeRef & { finalizerName: string };

export type Blocker =
  { type: 'SpecificResource'; specificResource: ObjectRef } | { type: 'Finalizer'; finalizer: FinalizerRef };

export type CriticalStatus = {
  observedGeneration?: number;
  state?: 'Blocked' | 'Deletable' | 'Absent' | 'Released';
  blockers?: string[];
  blockedBy?: string;
  conditions?: Condition[];
};

export type CriticalResource = KubeObject & {
  spec: { resource: ObjectRef; deletionBlockers?: Blocker[]; released?: boolean };
  status?: CriticalStatus;
};

/** The CRD of CriticalResources. Deleting it deletes them all, and no webhook is called for those deletes. */
export const OWN_CRD = {
  group: 'apiextensions.k8s.io',
  resource: 'customresourcedefinitions',
  name: qualifiedName(CRITICAL_RESOURCES),
} satisfies ObjectRef;

export function refTo(type: Pick<ResourceType, 'group' | 'plural'>, { metadata }: KubeObject): ObjectRef {
  return { group: type.group, resource: type.plural, namespace: metadata.namespace, name: metadata.name ?? '' };
}

export function namespaceOf({ namespace }: ObjectRef): ObjectRef | undefined {
  return namespace ? { resource: NAMESPACES.plural, name: namespace } : undefined;
}

/** Such as `deployments.apps`. */
export function groupResourceName({ group = '', resource }: TypeRef): string {
  return qualifiedName({ group, plural: resource });
}

/** Such as `deployments.apps db-system/db-operator`. It tells objects apart, so it also serves as a key. */
export function objectName(ref: ObjectRef): string {
  return `${groupResourceName(ref)} ${ref.namespace ? `${ref.namespace}/` : ''}${ref.name}`;
}

export function sameObject(a: ObjectRef, b: ObjectRef | undefined): boolean {
  return b !== undefined && objectName(a) === objectName(b);
}

export function inForce({ spec }: CriticalResource): boolean {
  return !spec.released;
}
