import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { jsonEqual } from '../../../apis/meta/json.js';
import type { KubeObject, ObjectMeta, UserInfo } from '../../../apis/meta/types.js';
import { filterKeys, sharedMetadata } from '../../backing/marked-metadata.js';
import { isRecord } from '../../backing/records.js';

/** These see every tenant. Nobody else does, whatever a ClusterRoleBinding says. */
const ADMIN_GROUPS = ['system:masters', 'cozystack-cluster-admin'];

type Subject = { kind?: string; name?: string; namespace?: string };
export type RoleBinding = KubeObject & { subjects?: Subject[] };

/** One of the two kinds of object that make up a tenant: its Namespace, or a RoleBinding in it. */
export interface TenantPart {
  tenant: string;
  /** The RoleBinding's name, or empty for the Namespace. */
  key: string;
  version: number;
  /** Only for a Namespace: its metadata, as it is served. */
  metadata?: ObjectMeta;
  /** Only for a RoleBinding: its subjects, as `User:<name>` or `Group:<name>`. */
  subjects?: string[];
}

/** A tenant's Namespace, and who may see it. */
export interface Tenant {
  metadata: ObjectMeta;
  subjects: ReadonlySet<string>;
}

export function namespacePart({ metadata }: KubeObject): TenantPart | undefined {
  const { name: tenant = '', resourceVersion, labels } = metadata;
  if (!tenant.startsWith(TENANT_PREFIX)) return undefined;
  const annotations = filterKeys(metadata.annotations, (key) => !isRecord(key));
  const shown = { ...sharedMetadata(metadata), labels, annotations };
  return { tenant, key: '', version: Number(resourceVersion), metadata: shown };
}

export function bindingPart({ metadata, subjects }: RoleBinding): TenantPart | undefined {
  const { namespace: tenant = '', name: key = '', resourceVersion } = metadata;
  if (!tenant.startsWith(TENANT_PREFIX)) return undefined;
  const named = (subjects ?? []).flatMap(({ kind, name = '', namespace }) => {
    if (kind === 'ServiceAccount') return `User:system:serviceaccount:${namespace || tenant}:${name}`;
    return kind === 'User' || kind === 'Group' ? `${kind}:${name}` : [];
  });
  return { tenant, key, version: Number(resourceVersion), subjects: named };
}

export function subjectsOf(parts: readonly (TenantPart | undefined)[]): Set<string> {
  return new Set(parts.flatMap((part) => part?.subjects ?? []));
}

/** `undefined` while there is no Namespace. */
export function assembleTenant(parts: ReadonlyMap<string, TenantPart> | undefined): Tenant | undefined {
  const metadata = parts?.get('')?.metadata;
  return parts && metadata && { metadata, subjects: subjectsOf([...parts.values()]) };
}

export function isSameTenant(a: Tenant | undefined, b: Tenant | undefined): boolean {
  if (!a || !b) return a === b;
  const sameSubjects = a.subjects.size === b.subjects.size && [...a.subjects].every((one) => b.subjects.has(one));
  return sameSubjects && jsonEqual(a.metadata, b.metadata);
}

/** Returns a test of whether a user is one of some subjects. An administrator passes even if there are none. */
export function subjectMatcher({ username, groups }: UserInfo): (subjects: ReadonlySet<string>) => boolean {
  if (groups.some((group) => ADMIN_GROUPS.includes(group))) return () => true;
  const names = [`User:${username}`, ...groups.map((group) => `Group:${group}`)];
  return (subjects) => names.some((name) => subjects.has(name));
}
