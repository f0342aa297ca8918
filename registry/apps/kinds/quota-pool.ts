import { applicationKindOf, applicationNameOf, kindSelector, releaseNames } from '../../../apis/apps/release.js';
import { parseJson } from '../../../apis/codec/json-codec.js';
import { splitObject } from '../../../apis/codec/json-scanner.js';
import { HELM_RELEASES } from '../../../apis/helm/types.js';
import { RESOURCE_QUOTAS } from '../../../apis/meta/builtin-types.js';
import type { ResourceType } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { concurrently } from '../../../client/concurrency/concurrently.js';
import type { EncodedObject } from '../../../client/encoded-object.js';
import { listBatches, type HostSelection } from '../../../client/pager.js';
import { HostResource } from '../../../client/resource.js';
import { requireLight } from '../../generic/heavy.js';
import type { RequestContext } from '../../generic/resource.js';
import { amountOf, largestOf, parseQuotas, restrictedTo, sumOf, type Quotas } from './quotas.js';
import { tenantNamespace, tenantOfNamespace } from './tenant.js';

/** How Tenants are stored, and the request that reads them. */
export interface TenantSource {
  host: HostClient;
  kind: string;
  prefix: string;
  context: RequestContext;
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
/** Kubernetes counts the limits of these alone. Of extended resources and huge pages it counts only the requests. */
const LIMIT_KEYS = new Set(['cpu', 'memory', 'ephemeral-storage']);
const DECLARED = ['spec', 'values', 'resourceQuotas'];
const OPEN_OBJECT = 0x7b;
const NAMESPACES_AT_ONCE = 4;

/** The quota of the Tenant whose own namespace this is. Empty if there is no such Tenant. */
export async function quotaOf(ownNamespace: string, source: TenantSource): Promise<Quotas | Error> {
  const { host, kind, prefix, context } = source;
  const tenant = tenantOfNamespace(ownNamespace);
  if (!tenant) return new Map();
  const releases = new HostResource(host, HELM_RELEASES);
  for (const name of releaseNames(tenant.name, prefix)) {
    const release = await releases.getEncoded(tenant.namespace, name, { signal: context.signal });
    if (!release) continue;
    // Without the prefix, only the labels tell the tenant's release from any other of that name.
    const isTenant = name.startsWith(prefix) || applicationKindOf({ metadata: release.metadata }) === kind;
    if (isTenant) return quotasAt(release, DECLARED, context);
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
    const { kind, prefix, context } = this.#source;
    const children: Child[] = [];
    for await (const release of this.#list(HELM_RELEASES, { namespace, labelSelector: kindSelector(kind) })) {
      const { metadata } = release;
      const ownNamespace = tenantNamespace(applicationNameOf({ metadata }, prefix), namespace);
      // The root is stored among its children.
      if (ownNamespace === namespace) continue;
      const quotas = quotasAt(release, DECLARED, context);
      const share = quotas instanceof Error || quotas.size === 0 ? undefined : restrictedTo(this.#asked, quotas);
      children.push({ ownNamespace, resourceVersion: metadata.resourceVersion, share });
    }
    return children;
  }

  /** Each ResourceQuota of a namespace reports the same use, so the largest counts, not the sum. */
  async #usedIn(namespace: string): Promise<Quotas> {
    let largest: Quotas = new Map();
    for await (const quota of this.#list(RESOURCE_QUOTAS, { namespace })) {
      const used = quotasAt(quota, ['status', 'used'], this.#source.context);
      if (used instanceof Error) throw used;
      const asked = new Map([...this.#asked.keys()].map((key) => [key, amountOf(used, usageKey(key))]));
      largest = largestOf([largest, asked]);
    }
    return largest;
  }

  async *#list(type: ResourceType, selection: HostSelection): AsyncGenerator<EncodedObject> {
    const { host, context } = this.#source;
    for await (const batch of listBatches(new HostResource(host, type), selection, context.signal)) yield* batch;
  }
}

/** Parses nothing else of the object, whose size and depth another tenant has chosen. */
function quotasAt({ json }: EncodedObject, path: readonly string[], context: RequestContext): Quotas | Error {
  let value: Buffer | undefined = json;
  for (const key of path) value = value?.[0] === OPEN_OBJECT ? splitObject(value).get(key) : undefined;
  if (!value) return new Map();
  requireLight(context, value);
  return parseQuotas(parseJson(value.toString()));
}

/** The key under which a ResourceQuota reports the use of what a Tenant's `resourceQuotas` call `key`. */
function usageKey(key: string): string {
  if (PLAIN_KEYS.has(key)) return key;
  return LIMIT_KEYS.has(key) ? `limits.${key}` : `requests.${key}`;
}
