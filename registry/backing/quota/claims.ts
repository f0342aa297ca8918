import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { isObject, type JsonObject } from '../../../apis/meta/json.js';
import { unavailable } from '../../../apis/meta/status.js';
import { apiVersionOf, withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { hostAnswered, HostError } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import { readRecord, RECORD_PREFIX } from '../records.js';

/** A share of a quota that a write is about to take, or may have taken. Its other fields say which. */
export interface Claim extends JsonObject {
  id: string;
  /** In milliseconds since 1970. */
  expires: number;
}

const { namespace: NAMESPACE } = VALUES_SECRET;
const CLAIMS_RECORD = `${RECORD_PREFIX}quota-claims`;

/**
 * The claims on one quota, oldest first, which all replicas share. They are kept on a Secret in the platform's namespace,
 * which exists only while there are claims. The Go server's role may write Secrets, and no tenant reaches that one. It
 * may not write a ResourceQuota's status, and a record on a Tenant's release would give a 409 to whoever edits that.
 */
export class QuotaClaims {
  readonly #secrets: HostResource;
  readonly #name: string;
  readonly #auditId: string | undefined;

  constructor(host: HostClient, quota: string, auditId: string | undefined) {
    this.#auditId = auditId;
    this.#secrets = new HostResource(host, SECRETS);
    this.#name = `quota-claims.${quota}`;
  }

  /** Returns the claims that came before this one. */
  async add(claim: Claim, signal: AbortSignal): Promise<Claim[]> {
    return (await this.#update((claims) => [...claims, claim], signal)).slice(0, -1);
  }

  /** The claims that are still before this one, or `undefined` if it is gone itself. */
  async before({ id }: Claim, signal: AbortSignal): Promise<Claim[] | undefined> {
    const claims = claimsOn(await this.#secrets.get(NAMESPACE, this.#name, { signal }));
    const index = claims.findIndex((claim) => claim.id === id);
    return index < 0 ? undefined : claims.slice(0, index);
  }

  async remove({ id }: Claim, signal: AbortSignal): Promise<void> {
    await this.#update((claims) => claims.filter((claim) => claim.id !== id), signal);
  }

  async #update(change: (claims: Claim[]) => Claim[], signal: AbortSignal): Promise<Claim[]> {
    for (;;) {
      const secret = await this.#secrets.get(NAMESPACE, this.#name, { signal });
      const claims = change(claimsOn(secret));
      try {
        await this.#store(secret, claims, signal);
        return claims;
      } catch (error) {
        const cameSecond = hostAnswered(error, 409) || (secret && hostAnswered(error, 404));
        if (cameSecond) continue;
        // Claims are in use, so a refusal of this one, perhaps for its size, must not pass for a lack of permission.
        if (error instanceof HostError && claimsOn(secret).length) {
          throw unavailable(`cannot record a claim on quota in the Secret ${NAMESPACE}/${this.#name}: ${error.why}`, {
            cause: error,
          });
        }
        throw error;
      }
    }
  }

  async #store(secret: KubeObject | undefined, claims: Claim[], signal: AbortSignal): Promise<void> {
    const options = { signal, auditId: this.#auditId };
    const annotations = { [CLAIMS_RECORD]: JSON.stringify(claims) };
    if (secret && claims.length) {
      await this.#secrets.update(withAnnotations(secret, annotations), options);
    } else if (secret) {
      const { uid, resourceVersion } = secret.metadata;
      await this.#secrets.delete(NAMESPACE, this.#name, { preconditions: { uid, resourceVersion } }, options);
    } else if (claims.length) {
      const metadata = { namespace: NAMESPACE, name: this.#name, annotations };
      await this.#secrets.create({ apiVersion: apiVersionOf(SECRETS), kind: SECRETS.kind, metadata }, options);
    }
  }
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
