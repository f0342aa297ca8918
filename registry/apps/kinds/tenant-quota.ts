import { randomUUID } from 'node:crypto';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import { getPath, jsonEqual, type Json } from '../../../apis/meta/json.js';
import { invalid, unavailable } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { poll } from '../../../client/concurrency/poll.js';
import { explainToCaller, HostError, HostFailure } from '../../../client/errors.js';
import { UncertainWrite } from '../../generic/store/errors.js';
import type { Write } from '../../generic/store/strategy.js';
import { QuotaClaims, type Claim } from './quota-claims.js';
import { quotaOf, QuotaPool, type Child } from './quota-pool.js';
import { amountOf, largestOf, parseQuotas, restrictedTo, sumOf, type Quotas } from './quotas.js';
import { tenantNamespace, tenantOfNamespace } from './tenant.js';

/** What one write asks of its parent. */
interface Share extends Pick<Claim, 'ownNamespace' | 'resourceVersion' | 'quotas'> {
  /** Throws a 422 if it does not fit beside the stored shares. False if it would fit but for these claims. */
  fits(claims: readonly Claim[]): Promise<boolean>;
}

const FIELD = 'spec.resourceQuotas';
const CANNOT_CLAIM = 'the server may not record claims on quota in Secrets of cozy-system';
/** RBAC or admission refuses the Secret, or its namespace is missing. Trying again would not help. */
const REFUSALS = [400, 403, 404, 422];

/** A write's request is given up after 34 s, here and by the host. The rest allows for clocks that differ. */
const CLAIM_MS = 45_000;
/** How long a write waits for the outcome of earlier claims that stand in its way. */
const CLAIM_WAIT = { intervalMs: 100, timeoutMs: 3000 };
const RELEASE_TIMEOUT_MS = 2000;
/** Siblings take turns on one replica, so that most need not wait for a claim. One that hangs holds up nobody. */
const MAX_TURN_MS = 250;

/** Checks the quotas that a write raises, and keeps them from its siblings on every replica until `send` is done. */
export type TenantQuota = <T>(type: ResourceType, prefix: string, write: Write, send: () => Promise<T>) => Promise<T>;

/** Keeps a tenant from being promised more than its parent has left. */
export function tenantQuota(host: HostClient): TenantQuota {
  const turns = new KeyLock(MAX_TURN_MS);
  const unclaimedWrites = new KeyLock();
  return async (type, prefix, write, send) => {
    const { name = '', namespace = '' } = write.object.metadata;
    const raised = raisedBy(write);
    if (raised instanceof Error) throw invalid(type, name, [field.invalid(FIELD, {}, raised.message)]);
    // The root lives in its own namespace, and has no parent.
    const hasParent = tenantNamespace(name, namespace) !== namespace && tenantOfNamespace(namespace);
    if (raised.size === 0 || !hasParent) return send();

    return turns.hold(namespace, async () => {
      const share = await shareOf(host, type, prefix, write, raised).catch(fail);
      // A share that is refused anyway needs no claim.
      await share?.fits([]).catch(fail);
      if (!share || write.dryRun) return send();

      const release = await claimShare(new QuotaClaims(host, namespace), share, write.context.signal).catch(fail);
      if (release) return sendAndRelease(send, release);
      // A worker thread does not share this lock with the main thread.
      if (!write.context.lightOnly) throw unavailable(`cannot raise the quota of a Tenant this large: ${CANNOT_CLAIM}`);
      write.context.warn(`${CANNOT_CLAIM}, so a write through another replica may have taken the same share`);
      return unclaimedWrites.hold(namespace, () => share.fits([]).then(send, fail));
    });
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
  const isOther = (tenant: Child | Claim): boolean => tenant.ownNamespace !== ownNamespace;
  const pool = new QuotaPool(namespace, quotas, source);

  const fits = async (claims: readonly Claim[]): Promise<boolean> => {
    const siblings = (await pool.children()).filter(isOther);
    const amounts = { quotas, limits, used: await pool.used(siblings) };
    const errors = excesses({ ...amounts, held: heldBy(siblings, []) });
    if (errors.length) throw invalid(type, name, errors);
    return excesses({ ...amounts, held: heldBy(siblings, claims.filter(isOther)) }).length === 0;
  };
  return { ownNamespace, resourceVersion: previous?.metadata.resourceVersion, quotas, fits };
}

/**
 * Records a claim, and waits until the share fits beside the claims before it. Those are read before the siblings are,
 * and a claim is removed only after its write, so every share is seen as the one or the other.
 *
 * Returns the function that removes the claim, or `undefined` if the cluster does not let the server record any.
 */
async function claimShare(
  claims: QuotaClaims,
  share: Share,
  signal: AbortSignal,
): Promise<(() => Promise<void>) | undefined> {
  const { ownNamespace, resourceVersion, quotas } = share;
  const claim = { id: randomUUID(), ownNamespace, resourceVersion, quotas, expires: Date.now() + CLAIM_MS };
  // This runs even if the caller has left. If it fails, the claim expires.
  const release = (): Promise<void> => claims.remove(claim, AbortSignal.timeout(RELEASE_TIMEOUT_MS)).catch(() => {});
  let earlier: Claim[] | undefined;
  try {
    earlier = await claims.add(claim, signal);
  } catch (error) {
    if (error instanceof HostError && REFUSALS.includes(error.code)) return undefined;
    await release();
    throw error;
  }

  const fitsByNow = async (): Promise<boolean> => {
    const counted = earlier?.length;
    earlier = await claims.before(claim, signal);
    return earlier !== undefined && earlier.length !== counted && share.fits(earlier);
  };
  try {
    const fits = (await share.fits(earlier)) || (await poll(fitsByNow, { ...CLAIM_WAIT, signal }));
    // The process may have been paused for longer than the claim lasts.
    if (fits && Date.now() < claim.expires) return release;
    const why = `its outcome is not known yet, and will be within ${CLAIM_MS / 1000} s`;
    throw unavailable(`another write has claimed what the parent tenant has left; ${why}`);
  } catch (error) {
    await release();
    throw error;
  }
}

/** A write whose outcome is unknown may still be stored, so its claim stays until it expires. */
async function sendAndRelease<T>(send: () => Promise<T>, release: () => Promise<void>): Promise<T> {
  const result = await send().catch(async (error: unknown) => {
    if (!(error instanceof UncertainWrite)) await release();
    throw error;
  });
  await release();
  return result;
}

/** Each tenant counts once, with the most that it holds or has claimed. */
function heldBy(siblings: readonly Child[], claims: readonly Claim[]): Quotas {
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

function fail(error: unknown): never {
  if (!(error instanceof HostFailure)) throw error;
  throw unavailable(`cannot check the parent tenant's quota and its use: ${explainToCaller(error)}`, { cause: error });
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
