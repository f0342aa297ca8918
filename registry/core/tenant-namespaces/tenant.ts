import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { jsonEqual } from '../../../apis/meta/json.js';
import type { KubeObject, ObjectMeta, UserInfo } from '../../../apis/meta/types.js';
import { filterKeys, identityOf } from '../../backing/marked-metadata.js';
import { isRecord } from '../../backing/records.js';

/** These see every tenant. Nobody else does, whatever a ClusterRoleBinding says. */
const ADMIN_GROUPS = ['system:masters', 'cozystack-cluster-admin'];

type Subject = { kind?: string; name?: string; namespace?: string };
export type RoleBinding = KubeObject & { subjects?: Subject[] };

/** What one object of the host says about a tenant: its Namespace, or one of the RoleBindings in it. */
export interface Fact {
  tenant: string;
  /** Tells the objects of one tenant apart. */
  key: string;
  version: number;
  /** Of the Namespace, as it is served. */
  metadata?: ObjectMeta;
  /** Those whom the RoleBinding names. */
  audience?: string[];
}

/** A tenant's Namespace, and who may see it. */
export interface Tenant {
  metadata: ObjectMeta;
  audience: ReadonlySet<string>;
}

export function namespaceFact({ metadata }: KubeObject): Fact | undefined {
  const { name: tenant = '', resourceVersion, labels } = metadata;
  if (!tenant.startsWith(TENANT_PREFIX)) return undefined;
  const annotations = filterKeys(metadata.annotations, (key) => !isRecord(key));
  const shown = { ...identityOf(metadata), labels, annotations };
  return { tenant, key: '', version: Number(resourceVersion), metadata: shown };
}

export function bindingFact({ metadata, subjects }: RoleBinding): Fact | undefined {
  const { namespace: tenant = '', name: key = '', resourceVersion } = metadata;
  if (!tenant.startsWith(TENANT_PREFIX)) return undefined;
  const audience = (subjects ?? []).flatMap(({ kind, name = '', namespace }) => {
    if (kind === 'ServiceAccount') return `User:system:serviceaccount:${namespace || tenant}:${name}`;
    return kind === 'User' || kind === 'Group' ? `${kind}:${name}` : [];
  });
  return { tenant, key, version: Number(resourceVersion), audience };
}

export function audienceOf(facts: readonly (Fact | undefined)[]): Set<string> {
  return new Set(facts.flatMap((fact) => fact?.audience ?? []));
}

/** `undefined` while there is no Namespace. */
export function tenantOf(facts: ReadonlyMap<string, Fact> | undefined): Tenant | undefined {
  const metadata = facts?.get('')?.metadata;
  return facts && metadata && { metadata, audience: audienceOf([...facts.values()]) };
}

export function isSameTenant(a: Tenant | undefined, b: Tenant | undefined): boolean {
  if (!a || !b) return a === b;
  const sameAudience = a.audience.size === b.audience.size && [...a.audience].every((one) => b.audience.has(one));
  return sameAudience && jsonEqual(a.metadata, b.metadata);
}

/** A test of whether a caller is in an audience. */
export function membership({ username, groups }: UserInfo): (audience: ReadonlySet<string>) => boolean {
  if (groups.some((group) => ADMIN_GROUPS.includes(group))) return () => true;
  const names = [`User:${username}`, ...groups.map((group) => `Group:${group}`)];
  return (audience) => names.some((name) => audience.has(name));
}
