import { setTimeout as sleep } from 'node:timers/promises';
import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { isObject, type JsonObject } from '../../../apis/meta/json.js';
import { unavailable } from '../../../apis/meta/status.js';
import { apiVersionOf, withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { unlessAborted } from '../../../client/concurrency/deadline.js';
import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { hostAnswered, HostError, HostUnreachable } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import type { WriteOrigin } from '../../generic/storage/storage.js';
import { readRecord, RECORD_PREFIX } from '../records.js';

/** A share of a quota that a write is about to take, or may have taken. Its other fields say which. */
export interface Claim extends JsonObject {
  id: string;
  /** In milliseconds since 1970. */
  expires: number;
}

const { namespace: NAMESPACE } = VALUES_SECRET;
const CLAIMS_RECORD = `${RECORD_PREFIX}quota-claims`;

/** Changes that wait for the same write of a Secret. */
interface Batch {
  changes: ((claims: Claim[]) => Claim[])[];
  written: Promise<Claim[]>;
}

const WRITE_TIMEOUT_MS = 10_000;
const MAX_RETRY_PAUSE_MS = 20;

/**
 * The claims on each quota, oldest first, which all replicas share. They are kept on a Secret in the platform's namespace,
 * which exists only while there are claims. The Go server's role may write Secrets there, which no tenant reaches, but not
 * a ResourceQuota's status. A record on a Tenant's release would give a 409 to whoever edits that.
 */
export class QuotaClaims {
  readonly #secrets: HostResource;
  readonly #writes = new KeyLock();
  readonly #waiting = new Map<string, Batch>();

  constructor(host: HostClient) {
    this.#secrets = new HostResource(host, SECRETS);
  }

  /** Returns the claims that came before this one. */
  async add(quota: string, claim: Claim, origin: WriteOrigin): Promise<Claim[]> {
    return claimsBefore(await this.#update(quota, (claims) => [...claims, claim], origin), claim) ?? [];
  }

  /** The claims that are still before this one, or `undefined` if it is gone itself. */
  async before(quota: string, claim: Claim, signal: AbortSignal): Promise<Claim[] | undefined> {
    return claimsBefore(claimsOn(await this.#secrets.get(NAMESPACE, secretName(quota), { signal })), claim);
  }

  async remove(quota: string, { id }: Claim, origin: WriteOrigin): Promise<void> {
    await this.#update(quota, (claims) => claims.filter((claim) => claim.id !== id), origin);
  }

  /**
   * A thread writes each Secret once at a time, with all the changes that have come meanwhile. Written one by one, the
   * claims of a burst of n writes would cost n² attempts. The write goes on if a caller leaves.
   */
  #update(quota: string, change: Batch['changes'][number], { signal, auditId }: WriteOrigin): Promise<Claim[]> {
    let batch = this.#waiting.get(quota);
    if (!batch) {
      const changes: Batch['changes'] = [];
      const write = (): Promise<Claim[]> => {
        this.#waiting.delete(quota);
        return this.#write(secretName(quota), changes, { signal: AbortSignal.timeout(WRITE_TIMEOUT_MS), auditId });
      };
      batch = { changes, written: this.#writes.hold(quota, write) };
      this.#waiting.set(quota, batch);
    }
    batch.changes.push(change);
    return unlessAborted(
      batch.written,
      signal,
      () => new HostUnreachable('a claim', 'it was not recorded in time', true),
    );
  }

  async #write(name: string, changes: Batch['changes'], origin: WriteOrigin): Promise<Claim[]> {
    for (;;) {
      const secret = await this.#secrets.get(NAMESPACE, name, { signal: origin.signal });
      const claims = changes.reduce((all, change) => change(all), claimsOn(secret));
      try {
        await this.#store(name, secret, claims, origin);
        return claims;
      } catch (error) {
        const cameSecond = hostAnswered(error, 409) || (secret && hostAnswered(error, 404));
        if (cameSecond) {
          await sleep(Math.random() * MAX_RETRY_PAUSE_MS);
          continue;
        }
        // Claims are in use, so a refusal of this one, perhaps for its size, must not pass for a lack of permission.
        const isTooLarge = hostAnswered(error, 422) && /too long/i.test(error.status.message ?? '');
        if (error instanceof HostError && (claimsOn(secret).length || isTooLarge)) {
          throw unavailable(`cannot record a claim on quota in the Secret ${NAMESPACE}/${name}: ${error.why}`, {
            cause: error,
          });
        }
        throw error;
      }
    }
  }

  async #store(name: string, secret: KubeObject | undefined, claims: Claim[], options: WriteOrigin): Promise<void> {
    const annotations = { [CLAIMS_RECORD]: JSON.stringify(claims) };
    if (secret && claims.length) {
      await this.#secrets.update(withAnnotations(secret, annotations), options);
    } else if (secret) {
      const { uid, resourceVersion } = secret.metadata;
      await this.#secrets.delete(NAMESPACE, name, { preconditions: { uid, resourceVersion } }, options);
    } else if (claims.length) {
      const metadata = { namespace: NAMESPACE, name, annotations };
      await this.#secrets.create({ apiVersion: apiVersionOf(SECRETS), kind: SECRETS.kind, metadata }, options);
    }
  }
}

function secretName(quota: string): string {
  return `quota-claims.${quota}`;
}

function claimsBefore(claims: Claim[], { id }: Claim): Claim[] | undefined {
  const index = claims.findIndex((claim) => claim.id === id);
  return index < 0 ? undefined : claims.slice(0, index);
}

/** Without those that have expired or are damaged. */
function claimsOn(secret: KubeObject | undefined): Claim[] {
  const record = secret && readRecord(secret, CLAIMS_RECORD);
  return (Array.isArray(record) ? record : [])
    .filter(isObject)
    .filter(
      (entry): entry is Claim =>
        typeof entry.id === 'string' && typeof entry.expires === 'number' && entry.expires > Date.now(),
    );
}
