import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../../apis/meta/json.js';
import { unavailable } from '../../../apis/meta/status.js';
import type { HostClient } from '../../../client/client.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { poll } from '../../../client/concurrency/poll.js';
import { explainToCaller, HostError, HostFailure } from '../../../client/errors.js';
import type { WriteOrigin } from '../../generic/storage/storage.js';
import { UncertainWrite } from '../../generic/store/errors.js';
import type { Write } from '../../generic/store/strategy.js';
import { QuotaClaims, type Claim } from './claims.js';

export interface Quota {
  /** The same on every replica, and valid in the name of a Secret. */
  key: string;
  /** Whose it is, for messages, such as "the parent tenant". */
  holder: string;
  /** `undefined` if the quota does not bound the write. */
  share(): Promise<Share | undefined>;
}

/** What one write asks of a quota. */
export interface Share {
  /** What other writes are told of it. */
  claim: JsonObject;
  /** Throws the caller's refusal if it does not fit beside the stored shares. False if it would fit but for these claims. */
  fits(claims: readonly Claim[]): Promise<boolean>;
}

/** Checks that a write's share fits, and keeps it from other writes on every replica until `send` is done. */
export type ClaimedWrite = <T>(quota: Quota, write: Write, send: () => Promise<T>) => Promise<T>;

const CANNOT_CLAIM = 'the server may not record claims on quota in Secrets of cozy-system';
/** RBAC or admission refuses the Secret, or its namespace is missing. Trying again would not help. */
const REFUSALS = [400, 403, 404, 422];

/** A write's request is given up after 34 s, here and by the host. The rest allows for clocks that differ. */
const CLAIM_MS = 45_000;
/** How long a write waits for the outcome of earlier claims that stand in its way. */
const CLAIM_WAIT = { intervalMs: 100, timeoutMs: 3000 };
const RELEASE_TIMEOUT_MS = 2000;

export function claimedWrites(host: HostClient): ClaimedWrite {
  const claims = new QuotaClaims(host);
  const unclaimedWrites = new KeyLock();
  return async (quota, { context, dryRun }, send) => {
    const { key, holder } = quota;
    const fail = (error: unknown): never => {
      if (!(error instanceof HostFailure)) throw error;
      throw unavailable(`cannot check ${holder}'s quota and its use: ${explainToCaller(error)}`, { cause: error });
    };
    const share = await quota.share().catch(fail);
    // A share that is refused anyway needs no claim.
    await share?.fits([]).catch(fail);
    if (!share || dryRun) return send();

    const release = await claimShare(claims, quota, share, context).catch(fail);
    if (release) return sendAndRelease(send, release);
    // A worker thread does not share this lock with the main thread.
    if (!context.lightOnly)
      throw unavailable(`cannot take from ${holder}'s quota for an object this large: ${CANNOT_CLAIM}`);
    context.warn(`${CANNOT_CLAIM}, so a write through another replica may have taken the same share`);
    return unclaimedWrites.hold(key, () => share.fits([]).then(send, fail));
  };
}

/**
 * Records a claim, and waits until the share fits beside the claims before it. Those are read before the stored
 * objects are, and a claim is removed only after its write, so every share is seen as the one or the other.
 *
 * Returns the function that removes the claim, or `undefined` if the cluster does not let the server record any.
 */
async function claimShare(
  claims: QuotaClaims,
  { key, holder }: Quota,
  share: Share,
  { signal, auditId }: WriteOrigin,
): Promise<(() => Promise<void>) | undefined> {
  const claim = { ...share.claim, id: randomUUID(), expires: Date.now() + CLAIM_MS };
  // This runs even if the caller has left. If it fails, the claim expires.
  const release = (): Promise<void> =>
    claims.remove(key, claim, { signal: AbortSignal.timeout(RELEASE_TIMEOUT_MS), auditId }).catch(() => {});
  let earlier: Claim[] | undefined;
  try {
    earlier = await claims.add(key, claim, { signal, auditId });
  } catch (error) {
    if (error instanceof HostError && REFUSALS.includes(error.code)) return undefined;
    await release();
    throw error;
  }

  const fitsByNow = async (): Promise<boolean> => {
    const counted = earlier?.length;
    earlier = await claims.before(key, claim, signal);
    return earlier !== undefined && earlier.length !== counted && share.fits(earlier);
  };
  try {
    const fits = (await share.fits(earlier)) || (await poll(fitsByNow, { ...CLAIM_WAIT, signal }));
    // The process may have been paused for longer than the claim lasts.
    if (fits && Date.now() < claim.expires) return release;
    const why = `its outcome is not known yet, and will be within ${CLAIM_MS / 1000} s`;
    throw unavailable(`another write has claimed what ${holder} has left; ${why}`);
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
