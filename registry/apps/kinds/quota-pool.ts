import { applicationKindOf, applicationNameOf, kindSelector, releaseNames } from '../../../apis/apps/release.js';
import { HELM_RELEASES, type HelmRelease } from '../../../apis/helm/types.js';
import { RESOURCE_QUOTAS } from '../../../apis/meta/builtin-types.js';
import { getPath } from '../../../apis/meta/json.js';
import type { HostClient } from '../../../client/client.js';
import { concurrently } from '../../../client/concurrency/concurrently.js';
import { listObjects } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import { amountOf, largestOf, parseQuotas, restrictedTo, sumOf, type Quotas } from './quotas.js';
import { tenantNamespace, tenantOfNamespace } from './tenant.js';

/** How Tenants are stored, and the signal of the request that reads them. */
export interface TenantSource {
  host: HostClient;
  kind: string;
  prefix: string;
  signal: AbortSignal;
}

/** What a check keeps of a Tenant. */
export interface Child {
  ownNamespace: string;
  resourceVersion?: string;
  /** Absent if it has no quota of its own, and so draws on its parent's. */
  share?: Quotas;
}

/** Keys that the tenant chart puts into a ResourceQuota as they are. */
const PLAIN_KEYS = new Set([
  ...['pods', 'services', 'services.loadbalancers', 'services.nodeports', 'services.clusterip'],
  ...['configmaps', 'secrets', 'persistentvolumeclaims', 'replicationcontrollers', 'resourcequotas'],
]);
const NAMESPACES_AT_ONCE = 4;

/** The quota of the Tenant whose own namespace this is. Empty if there is no such Tenant. */
export async function quotaOf(ownNamespace: string, source: TenantSource): Promise<Quotas | Error> {
  const { host, kind, prefix, signal } = source;
  const tenant = tenantOfNamespace(ownNamespace);
  if (!tenant) return new Map();
  for (const name of releaseNames(tenant.name, prefix)) {
    const release = await new HostResource<HelmRelease>(host, HELM_RELEASES).get(tenant.namespace, name, { signal });
    // Without the prefix, only the labels tell the tenant's release from any other of that name.
    if (release && (name.startsWith(prefix) || applicationKindOf(release) === kind)) return declaredIn(release);
  }
  return new Map();
}

/**
 * Reads, for one request, who draws on a parent's quota. It reads nothing outside the parent or below a tenant that has
 * a quota of its own, and keeps only the amounts of the resources that are asked for.
 */
export class QuotaPool {
  readonly #parent: string;
  readonly #asked: Quotas;
  readonly #source: TenantSource;
  readonly #members = new Map<string, { used: Quotas; children: Child[] }>();

  constructor(parent: string, asked: Quotas, source: TenantSource) {
    this.#parent = parent;
    this.#asked = asked;
    this.#source = source;
  }

  /** The parent's children, read anew at each call. */
  children(): Promise<Child[]> {
    return this.#childrenIn(this.#parent);
  }

  /** What is in use in the parent's namespace, and in those of these children and their descendants that draw on it. */
  async used(children: readonly Child[]): Promise<Quotas> {
    const pool = new Set<string>();
    for (let level = [this.#parent]; level.length;) {
      for (const namespace of level) pool.add(namespace);
      await concurrently(level, NAMESPACES_AT_ONCE, (namespace) => this.#readOnce(namespace));
      const below = level.flatMap((one) =>
        one === this.#parent ? children : (this.#members.get(one)?.children ?? []),
      );
      const drawing = new Set(below.filter(({ share }) => !share).map(({ ownNamespace }) => ownNamespace));
      level = [...drawing].filter((namespace) => !pool.has(namespace));
    }
    return sumOf([...pool].flatMap((namespace) => this.#members.get(namespace)?.used ?? []));
  }

  async #readOnce(namespace: string): Promise<void> {
    if (this.#members.has(namespace)) return;
    const [used, children] = await Promise.all([
      this.#usedIn(namespace),
      namespace === this.#parent ? [] : this.#childrenIn(namespace),
    ]);
    this.#members.set(namespace, { used, children });
  }

  async #childrenIn(namespace: string): Promise<Child[]> {
    const { host, kind, prefix, signal } = this.#source;
    const releases = new HostResource<HelmRelease>(host, HELM_RELEASES);
    const children: Child[] = [];
    for await (const release of listObjects(releases, { namespace, labelSelector: kindSelector(kind) }, signal)) {
      const ownNamespace = tenantNamespace(applicationNameOf(release, prefix), namespace);
      // The root is stored among its children.
      if (ownNamespace === namespace) continue;
      const quotas = declaredIn(release);
      const share = quotas instanceof Error || quotas.size === 0 ? undefined : restrictedTo(this.#asked, quotas);
      children.push({ ownNamespace, resourceVersion: release.metadata.resourceVersion, share });
    }
    return children;
  }

  /** Each ResourceQuota of a namespace reports the same use, so the largest counts, not the sum. */
  async #usedIn(namespace: string): Promise<Quotas> {
    const { host, signal } = this.#source;
    let largest: Quotas = new Map();
    for await (const quota of listObjects(new HostResource(host, RESOURCE_QUOTAS), { namespace }, signal)) {
      const used = parseQuotas(getPath(quota, ['status', 'used']));
      if (used instanceof Error) throw used;
      const asked = new Map([...this.#asked.keys()].map((key) => [key, amountOf(used, usageKey(key))]));
      largest = largestOf([largest, asked]);
    }
    return largest;
  }
}

function declaredIn(release: HelmRelease): Quotas | Error {
  return parseQuotas(getPath(release.spec?.values, ['resourceQuotas']));
}

function usageKey(key: string): string {
  if (key === 'storage') return 'requests.storage';
  return PLAIN_KEYS.has(key) ? key : `limits.${key}`;
}
