import { stringify } from '../../../apis/meta/json.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import type { HostClient } from '../../../client/client.js';
import { concurrently } from '../../../client/concurrency/concurrently.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostUnreachable } from '../../../client/errors.js';
import { permissionsFor, rbacRules, type AccessReview, type Permission } from '../../permissions.js';
import type { CheckContext } from './context.js';
import { couldNotAsk, counted, problemsOrOk, severity, type CheckResult, type Problem } from './finding.js';
import { reviewRules, type Verdicts } from './rules-review.js';

export const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const TIMEOUT_MS = 10_000;
const CONCURRENT_REVIEWS = 4;

interface AccessReviews {
  reviews: AccessReview[];
  /** Why some reviews have no verdict. */
  failure?: unknown;
}

/** Checks that the server's account has every permission that the server uses with its flags. */
export async function checkPermissions(context: CheckContext): Promise<CheckResult[]> {
  const { server, features, trustsRules, signal } = context;
  const byRules = trustsRules && (await reviewRules(server, signal));
  const known: Verdicts = (review) => (trustsRules?.(review) ? byRules?.(review) : undefined);
  const access = await reviewAccess(server, permissionsFor(features), signal, known);
  context.onAccessReviews?.(access.reviews);
  const later = access.reviews.filter(({ permission }) => permission.since);
  const lacksLater = later.length > 0 && later.every(({ allowed }) => allowed === false);
  const problems = lacksLater
    ? [
        ...accessProblems({ ...access, reviews: access.reviews.filter((one) => !later.includes(one)) }),
        laterProblem(later),
      ]
    : accessProblems(access);
  return problemsOrOk(problems, counted(access.reviews.length, 'permission'), 'all granted');
}

/** Cozystack 1.6 grants none of these, and has no use for them, so they share one warning. */
function laterProblem(reviews: readonly AccessReview[]): Problem {
  const rules = rbacRules(reviews.map(({ permission }) => permission));
  return {
    status: 'warning',
    cause: 'denied',
    subject: 'the rights for taps and for the options of VM imports',
    message: 'denied; optional, and of use only from Cozystack 1.7 on',
    cure: `on 1.7 or later, add to the server's ClusterRole: ${stringify(rules)}`,
  };
}

/** Sends a SelfSubjectAccessReview for each verb that is not `known`, a few at a time, until one call fails. */
export async function reviewAccess(
  host: HostClient,
  permissions: readonly Permission[],
  signal: AbortSignal,
  known?: Verdicts,
): Promise<AccessReviews> {
  const access: AccessReviews = {
    reviews: permissions.flatMap((permission) => permission.verbs.map((verb) => ({ permission, verb }))),
  };
  await concurrently(access.reviews, CONCURRENT_REVIEWS, async (review) => {
    review.allowed = known?.(review);
    if (review.allowed !== undefined || access.failure) return;
    try {
      review.allowed = await withTimeout(signal, TIMEOUT_MS, (limit) => isAllowed(host, review, limit));
    } catch (error) {
      access.failure ??= error;
    }
  });
  return access;
}

async function isAllowed(host: HostClient, { permission, verb }: AccessReview, signal: AbortSignal): Promise<boolean> {
  const { namespace, name } = permission;
  const { group, plural } = permission.resource;
  const [resource, subresource] = plural.split('/');
  const body = { spec: { resourceAttributes: { verb, group, resource, subresource, namespace, name } } };
  type Answer = { status?: { allowed?: boolean } } | null;
  const answer = await host.request<Answer>({ method: 'POST', path: ACCESS_REVIEWS, body, signal, repeatable: true });
  if (!answer?.status) throw new HostUnreachable(`POST ${ACCESS_REVIEWS}`, 'the answer holds no verdict', true);
  return answer.status.allowed === true;
}

export function accessProblems({ reviews, failure }: AccessReviews): Problem[] {
  const denied = reviews.filter(({ allowed }) => allowed === false);
  const problems = [...new Set(denied.map(({ permission }) => permission))].map((permission) =>
    deniedProblem({
      ...permission,
      verbs: denied.filter((one) => one.permission === permission).map(({ verb }) => verb),
    }),
  );
  return failure ? [...problems, couldNotAsk("the server's permissions", failure)] : problems;
}

/** Reports that the server lacks this permission, with the RBAC rule that would grant it. */
export function deniedProblem(permission: Permission): Problem {
  const { resource, verbs, namespace, name, purpose, optional } = permission;
  const [rule] = rbacRules([permission]);
  return {
    status: severity(!optional),
    cause: 'denied',
    subject: [verbs.join(','), qualifiedName(resource), name, namespace && `in ${namespace}`].filter(Boolean).join(' '),
    message: `denied; ${optional ? 'optional, used' : 'needed'} to ${purpose}`,
    cure: `add to the server's ClusterRole: ${stringify(rule)}`,
    rule,
  };
}
