import { TENANT_PREFIX } from '../../../apis/cozystack/types.js';
import { flowOf, type Flow } from '../../../apis/flowcontrol/fair-queue.js';
import type { KubeObject, ObjectMeta, UserInfo } from '../../../apis/meta/types.js';
import { filterKeys, sharedMetadata } from '../../backing/marked-metadata.js';
import { isRecord } from '../../backing/records.js';

/** These see every tenant, whatever RBAC says. */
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
  subjects?: ReadonlySet<string>;
}

/** A watch event from the host. The version of a removed part is that of its removal. */
export interface PartEvent {
  part: TenantPart;
  removed: boolean;
}

/** A caller, as RoleBindings name it. */
export interface Viewer {
  flow: Flow;
  subjects: readonly string[];
  seesAll: boolean;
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
  return { tenant, key, version: Number(resourceVersion), subjects: new Set(named) };
}

export function viewerOf(user: UserInfo): Viewer {
  const { username, groups } = user;
  const subjects = [`User:${username}`, ...groups.map((group) => `Group:${group}`)];
  return { flow: flowOf(user), subjects, seesAll: groups.some((group) => ADMIN_GROUPS.includes(group)) };
}

export function namesViewer(part: TenantPart | undefined, { subjects }: Viewer): boolean {
  return subjects.some((subject) => part?.subjects?.has(subject));
}
