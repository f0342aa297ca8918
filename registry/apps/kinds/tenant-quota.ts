import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, jsonEqual, type Json } from '../../../apis/meta/json.js';
import { invalid } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { claimedWrites, type Share } from '../../backing/quota/claimed-write.js';
import type { Claim } from '../../backing/quota/claims.js';
import type { Write } from '../../generic/store/strategy.js';
import { quotaOf, QuotaPool, type Child } from './quota-pool.js';
import { amountOf, largestOf, parseQuotas, restrictedTo, sumOf, type Quotas } from './quotas.js';
import { tenantNamespace, tenantOfNamespace } from './tenant.js';

/** What the write of a Tenant has claimed of its parent's quota. */
interface TenantClaim {
  /** The namespace of the Tenant that is written. */
  ownNamespace: string;
  /** The version that the write replaces. Absent for a create. */
  resourceVersion?: string;
  quotas: Quotas;
}

const FIELD = 'spec.resourceQuotas';
/** Siblings take turns on one replica, so that most need not wait for a claim. One that hangs holds up nobody. */
const MAX_TURN_MS = 250;

/** Checks the quotas that a write raises, and keeps them from its siblings on every replica until `send` is done. */
export type TenantQuota = <T>(type: ResourceType, prefix: string, write: Write, send: () => Promise<T>) => Promise<T>;

/** Keeps a tenant from being promised more than its parent has left. */
export function tenantQuota(host: HostClient): TenantQuota {
  const claimed = claimedWrites(host);
  const turns = new KeyLock(MAX_TURN_MS);
  return async (type, prefix, write, send) => {
    const { name = '', namespace = '' } = write.object.metadata;
    const raised = raisedBy(write);
    if (raised instanceof Error) throw invalid(type, name, [field.invalid(FIELD, {}, raised.message)]);
    // The root lives in its own namespace, and has no parent.
    const hasParent = tenantNamespace(name, namespace) !== namespace && tenantOfNamespace(namespace);
    if (raised.size === 0 || !hasParent) return send();

    const share = (): Promise<Share | undefined> => shareOf(host, type, prefix, write, raised);
    return turns.hold(namespace, () => claimed({ key: namespace, holder: 'the parent tenant', share }, write, send));
  };
}

/** `undefined` if the parent bounds none of the resources that the write raises. */
async function shareOf(
  host: HostClient,
  type: ResourceType,
  prefix: string,
  { context, object, previous }: Write,
  raised: Quotas,
): Promise<Share | undefined> {
  const { name = '', namespace = '' } = object.metadata;
  const source = { host, kind: type.kind, prefix, context };
  const limits = await quotaOf(namespace, source);
  if (limits instanceof Error) {
    throw invalid(type, name, [field.internal(FIELD, "the parent tenant's quota cannot be parsed")]);
  }
  const quotas = restrictedTo(limits, raised);
  if (quotas.size === 0) return undefined;
  const ownNamespace = tenantNamespace(name, namespace);
  const isOther = (tenant: Child | TenantClaim): boolean => tenant.ownNamespace !== ownNamespace;
  const pool = new QuotaPool(namespace, quotas, source);

  const fits = async (claims: readonly Claim[]): Promise<boolean> => {
    const siblings = (await pool.children()).filter(isOther);
    const amounts = { quotas, limits, used: await pool.used(siblings) };
    const errors = excesses({ ...amounts, held: heldBy(siblings, []) });
    if (errors.length) throw invalid(type, name, errors);
    return excesses({ ...amounts, held: heldBy(siblings, claims.flatMap(decodeClaim).filter(isOther)) }).length === 0;
  };
  const amounts = Object.fromEntries([...quotas].map(([key, amount]) => [key, String(amount)]));
  return { claim: { ownNamespace, resourceVersion: previous?.metadata.resourceVersion, quotas: amounts }, fits };
}

/** Empty if the claim is damaged. */
function decodeClaim(claim: Claim): TenantClaim[] {
  const { ownNamespace, resourceVersion } = claim;
  const quotas = parseQuotas(claim['quotas']);
  if (typeof ownNamespace !== 'string' || quotas instanceof Error) return [];
  return [{ ownNamespace, resourceVersion: typeof resourceVersion === 'string' ? resourceVersion : undefined, quotas }];
}

/** Each tenant counts once, with the most that it holds or has claimed. */
function heldBy(siblings: readonly Child[], claims: readonly TenantClaim[]): Quotas {
  const shares = new Map<string, Quotas>();
  const count = (tenant: string, quotas: Quotas, merge: typeof sumOf): unknown =>
    shares.set(tenant, merge([quotas, shares.get(tenant) ?? new Map()]));
  for (const { ownNamespace, share } of siblings) if (share) count(ownNamespace, share, sumOf);
  const versions = new Set(siblings.map(({ resourceVersion }) => resourceVersion));
  for (const { ownNamespace, resourceVersion, quotas } of claims) {
    // An update of a version that is gone has been stored already, or never will be.
    if (!resourceVersion || versions.has(resourceVersion)) count(ownNamespace, quotas, largestOf);
  }
  return sumOf(shares.values());
}

function excesses({ quotas, limits, held, used }: Record<'quotas' | 'limits' | 'held' | 'used', Quotas>): FieldError[] {
  return [...quotas.keys()].sort().flatMap((key) => {
    const [asked, all] = [amountOf(quotas, key), amountOf(limits, key)];
    const [shares, use] = [amountOf(held, key), amountOf(used, key)];
    const left = all.subtract(shares).subtract(use);
    if (asked.compare(left) <= 0) return [];
    const why =
      `requested ${String(asked)}, but the parent tenant has ${String(left)} left: ` +
      `of its ${String(all)}, other tenants hold ${String(shares)} and ${String(use)} is in use`;
    return field.forbidden(`${FIELD}[${key}]`, why);
  });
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
