import { VALUES_SECRET } from '../../../apis/cozystack/types.js';
import { SECRETS } from '../../../apis/meta/builtin-types.js';
import { getPath, isObject } from '../../../apis/meta/json.js';
import { unavailable } from '../../../apis/meta/status.js';
import { apiVersionOf, withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import type { HostClient } from '../../../client/client.js';
import { hostAnswered, HostError } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import { readRecord, RECORD_PREFIX } from '../../backing/records.js';
import { parseQuotas, type Quotas } from './quotas.js';

/** A share that a write is about to take, or may have taken. */
export interface Claim {
  id: string;
  /** The namespace of the Tenant that is written. */
  ownNamespace: string;
  /** The version that the write replaces. Absent for a create. */
  resourceVersion?: string;
  quotas: Quotas;
  /** In milliseconds since 1970. */
  expires: number;
}

const { namespace: NAMESPACE } = VALUES_SECRET;
const CLAIMS_RECORD = `${RECORD_PREFIX}quota-claims`;

/**
 * The claims on one parent's quota, oldest first, which all replicas share. They are kept on a Secret in the platform's
 * namespace, which exists only while there are claims. The Go server's role may write Secrets, and no tenant reaches
 * that one. A record on the parent's own release would move its resourceVersion, and give a 409 to whoever edits it.
 */
export class QuotaClaims {
  readonly #secrets: HostResource;
  readonly #name: string;

  constructor(host: HostClient, parent: string) {
    this.#secrets = new HostResource(host, SECRETS);
    this.#name = `quota-claims.${parent}`;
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
    const annotations = { [CLAIMS_RECORD]: JSON.stringify(claims.map(encode)) };
    if (secret && claims.length) {
      await this.#secrets.update(withAnnotations(secret, annotations), { signal });
    } else if (secret) {
      const { uid, resourceVersion } = secret.metadata;
      await this.#secrets.delete(NAMESPACE, this.#name, { preconditions: { uid, resourceVersion } }, { signal });
    } else if (claims.length) {
      const metadata = { namespace: NAMESPACE, name: this.#name, annotations };
      await this.#secrets.create({ apiVersion: apiVersionOf(SECRETS), kind: SECRETS.kind, metadata }, { signal });
    }
  }
}

function encode(claim: Claim): object {
  return { ...claim, quotas: Object.fromEntries([...claim.quotas].map(([key, amount]) => [key, String(amount)])) };
}

/** Without those that have expired or are damaged. */
function claimsOn(secret: KubeObject | undefined): Claim[] {
  const record = secret && readRecord(secret, CLAIMS_RECORD);
  return (Array.isArray(record) ? record : []).filter(isObject).flatMap((entry) => {
    const { id, ownNamespace, resourceVersion, expires } = entry;
    const quotas = parseQuotas(getPath(entry, ['quotas']));
    if (typeof id !== 'string' || typeof ownNamespace !== 'string' || quotas instanceof Error) return [];
    if (typeof expires !== 'number' || expires <= Date.now()) return [];
    const replaced = typeof resourceVersion === 'string' ? resourceVersion : undefined;
    return { id, ownNamespace, resourceVersion: replaced, quotas, expires };
  });
}
