import { applicationKindOf, applicationNameOf, kindSelector, releaseNames } from '../../../apis/apps/release.js';
import { HELM_RELEASES, type HelmRelease } from '../../../apis/helm/types.js';
import { RESOURCE_QUOTAS } from '../../../apis/meta/builtin-types.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { entriesOf, getPath, isNumber, isObject, jsonEqual, stringify, type Json } from '../../../apis/meta/json.js';
import { Quantity } from '../../../apis/meta/quantity.js';
import { invalid, messageOf } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { readFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import type { Write } from '../../generic/store/strategy.js';
import { tenantNamespace, tenantOfNamespace } from './tenant.js';

type Quotas = Map<string, Quantity>;

interface TenantShare {
  namespace: string;
  ownNamespace: string;
  quotas: Quotas | Error;
}

const FIELD = 'spec.resourceQuotas';

/** Keys that the tenant chart puts into a ResourceQuota as they are. */
const PLAIN_KEYS = new Set([
  ...['pods', 'services', 'services.loadbalancers', 'services.nodeports', 'services.clusterip'],
  ...['configmaps', 'secrets', 'persistentvolumeclaims', 'replicationcontrollers', 'resourcequotas'],
]);

/** Checks the quotas that a write raises. Siblings wait until `send` is done, or two could both take what is left. */
export type TenantQuota = <T>(type: ResourceType, prefix: string, write: Write, send: () => Promise<T>) => Promise<T>;

/** Keeps a tenant from being promised more than its parent has left. */
export function tenantQuota(host: HostClient): TenantQuota {
  const parents = new KeyLock();
  return async (type, prefix, write, send) => {
    const { name = '', namespace = '' } = write.object.metadata;
    const raised = raisedBy(write);
    if (raised instanceof Error) throw invalid(type, name, [field.invalid(FIELD, {}, raised.message)]);
    const own = tenantNamespace(name, namespace);
    // The root lives in its own namespace, and has no parent.
    if (raised.size === 0 || own === namespace || !tenantOfNamespace(namespace)) return send();

    return parents.hold(namespace, async () => {
      const errors = await validateShare(host, type.kind, prefix, write, raised).catch((error: unknown) => {
        throw readFailure("the parent tenant's quota and its use", error);
      });
      if (errors.length) throw invalid(type, name, errors);
      return send();
    });
  };
}

async function validateShare(
  host: HostClient,
  kind: string,
  prefix: string,
  { context, object }: Write,
  raised: Quotas,
): Promise<FieldError[]> {
  const { namespace, signal } = context;
  const own = tenantNamespace(object.metadata.name ?? '', namespace);
  const releases = new HostResource<HelmRelease>(host, HELM_RELEASES);
  const parent = await releaseOfTenant(releases, kind, prefix, namespace, signal);
  const limits = parseQuotas(getPath(parent?.spec?.values, ['resourceQuotas']));
  if (limits instanceof Error) return [field.internal(FIELD, "the parent tenant's quota cannot be parsed")];
  const keys = [...raised.keys()].filter((key) => limits.has(key)).sort();
  if (keys.length === 0) return [];

  const { items } = await releases.list('', { signal, query: { labelSelector: kindSelector(kind) } });
  const tenants = items.map((release) => shareOf(release, prefix));
  const others = tenants.filter(({ ownNamespace }) => ownNamespace !== own && ownNamespace !== namespace);
  const siblings = others.filter((tenant) => tenant.namespace === namespace).map(({ quotas }) => quotas);
  const usage = await Promise.all(poolOf(namespace, others).map((member) => usageIn(host, member, signal)));

  return keys.flatMap((key) => {
    const [requested = Quantity.ZERO, limit = Quantity.ZERO] = [raised.get(key), limits.get(key)];
    const [allocated, used] = [sum(siblings, key), sum(usage, usageKey(key))];
    const left = limit.subtract(allocated).subtract(used);
    if (requested.compare(left) <= 0) return [];
    const [asked, rest, all, shares, use] = [requested, left, limit, allocated, used].map(String);
    const why = `requested ${asked}, but the parent tenant has ${rest} left: of its ${all}, other tenants hold ${shares} and ${use} is in use`;
    return field.forbidden(`${FIELD}[${key}]`, why);
  });
}

/** The release of the Tenant whose own namespace this is. */
async function releaseOfTenant(
  releases: HostResource<HelmRelease>,
  kind: string,
  prefix: string,
  ownNamespace: string,
  signal: AbortSignal,
): Promise<HelmRelease | undefined> {
  const tenant = tenantOfNamespace(ownNamespace);
  if (!tenant) return undefined;
  for (const name of releaseNames(tenant.name, prefix)) {
    const release = await releases.get(tenant.namespace, name, { signal });
    // Without the prefix, only the labels tell the tenant's release from any other of that name.
    if (release && (name.startsWith(prefix) || applicationKindOf(release) === kind)) return release;
  }
  return undefined;
}

/** Each ResourceQuota of a namespace reports the same use, so the largest counts, not the sum. */
async function usageIn(host: HostClient, namespace: string, signal: AbortSignal): Promise<Quotas> {
  const { items } = await new HostResource(host, RESOURCE_QUOTAS).list(namespace, { signal });
  const usage: Quotas = new Map();
  for (const item of items) {
    const used = parseQuotas(getPath(item, ['status', 'used']));
    if (used instanceof Error) throw used;
    for (const [key, amount] of used) if (amount.compare(usage.get(key) ?? Quantity.ZERO) > 0) usage.set(key, amount);
  }
  return usage;
}

function declaredBy(object: KubeObject | undefined): Json | undefined {
  return getPath(object, ['spec', 'resourceQuotas']);
}

/** The quotas that are new or higher. What a tenant already holds is not checked again. */
function raisedBy({ object, previous }: Write): Quotas | Error {
  if (jsonEqual(declaredBy(object), declaredBy(previous))) return new Map();
  const [wanted, held] = [parseQuotas(declaredBy(object)), parseQuotas(declaredBy(previous))];
  if (wanted instanceof Error) return wanted;
  const raised = [...wanted].filter(([key, amount]) => {
    const before = held instanceof Error ? undefined : held.get(key);
    return !before || amount.compare(before) > 0 || (amount.sign() < 0 && amount.compare(before) !== 0);
  });
  // A negative share would add to what the parent has left for the others.
  const negative = raised.find(([, amount]) => amount.sign() < 0);
  return negative ? new Error(`${JSON.stringify(negative[0])} may not be negative`) : new Map(raised);
}

function parseQuotas(value: Json | undefined): Quotas | Error {
  const quotas: Quotas = new Map();
  if (value === undefined || value === null) return quotas;
  if (!isObject(value)) return new Error('must map resources to quantities');
  for (const [key, amount] of entriesOf(value)) {
    try {
      const text = typeof amount === 'string' ? amount.trim() : isNumber(amount) ? stringify(amount) : '';
      quotas.set(key, amount === null ? Quantity.ZERO : Quantity.parse(text));
    } catch (error) {
      return new Error(`${JSON.stringify(key)}: ${messageOf(error)}`);
    }
  }
  return quotas;
}

function shareOf(release: HelmRelease, prefix: string): TenantShare {
  const { namespace = '' } = release.metadata;
  const quotas = parseQuotas(getPath(release.spec?.values, ['resourceQuotas']));
  return { namespace, ownNamespace: tenantNamespace(applicationNameOf(release, prefix), namespace), quotas };
}

/** The parent's namespace, and those below it that have no quota of their own and so draw on the parent's. */
function poolOf(parent: string, tenants: readonly TenantShare[]): string[] {
  const pool = new Set([parent]);
  for (const member of pool) {
    for (const { namespace, ownNamespace, quotas } of tenants) {
      if (namespace === member && (quotas instanceof Error || quotas.size === 0)) pool.add(ownNamespace);
    }
  }
  return [...pool];
}

function usageKey(key: string): string {
  if (key === 'storage') return 'requests.storage';
  return PLAIN_KEYS.has(key) ? key : `limits.${key}`;
}

function sum(all: readonly (Quotas | Error)[], key: string): Quantity {
  const amounts = all.flatMap((quotas) => (quotas instanceof Error ? [] : (quotas.get(key) ?? [])));
  return amounts.filter((amount) => amount.sign() > 0).reduce((total, amount) => total.add(amount), Quantity.ZERO);
}
