import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostFailure } from '../../../client/errors.js';
import { BUILT_IN_NAMESPACES, rulesAllow, type AccessReview, type PolicyRule } from '../../permissions.js';

const RULES_REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
const TIMEOUT_MS = 10_000;

/** The rules that hold for an account in one namespace. They are `incomplete` if a webhook authorizer may add more. */
type NamespaceRules = { namespace: string; rules: PolicyRule[]; incomplete: boolean };

/** Whether an access is allowed, or `undefined` if only a review of that access can tell. */
export type Verdicts = (review: AccessReview) => boolean | undefined;

/** Settles most permissions with two SelfSubjectRulesReviews, where access reviews take one call for each verb. */
export async function reviewRules(host: HostClient, signal: AbortSignal): Promise<Verdicts> {
  const known = await Promise.all(BUILT_IN_NAMESPACES.map((namespace) => rulesIn(host, namespace, signal)));
  return ({ permission, verb }) => {
    // A review does not say which of its rules hold cluster-wide, so those that both namespaces have count as such.
    const own = known.filter(({ namespace }) => namespace === permission.namespace);
    const deciding = own.length ? own : known;
    if (deciding.every(({ rules }) => rulesAllow(rules, permission, verb))) return true;
    const mayHaveOwnRole = permission.namespace !== undefined && own.length === 0;
    return mayHaveOwnRole || deciding.some(({ incomplete }) => incomplete) ? undefined : false;
  };
}

/** A review that fails settles nothing, which leaves every permission to an access review. */
async function rulesIn(host: HostClient, namespace: string, signal: AbortSignal): Promise<NamespaceRules> {
  type Answer = { status?: { resourceRules?: PolicyRule[]; incomplete?: boolean } } | null;
  const request = { method: 'POST', path: RULES_REVIEWS, body: { spec: { namespace } }, repeatable: true } as const;
  const answer = await withTimeout(signal, TIMEOUT_MS, (limit) =>
    host.request<Answer>({ ...request, signal: limit }),
  ).catch((error: unknown) => {
    if (!(error instanceof HostFailure)) throw error;
  });
  return { namespace, rules: answer?.status?.resourceRules ?? [], incomplete: answer?.status?.incomplete ?? true };
}
