import { stringify } from '../../../apis/meta/json.js';
import { qualifiedName } from '../../../apis/meta/status.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostUnreachable } from '../../../client/errors.js';
import { rbacRules, type Permission } from '../../permissions.js';
import { couldNotAsk, counted, problemsOrOk, severity, type Finding, type Problem } from './finding.js';

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const TIMEOUT_MS = 10_000;
const CONCURRENT_REVIEWS = 4;

/** One verb of one permission. `allowed` stays undefined if the host gave no verdict. */
export interface AccessReview {
  permission: Permission;
  verb: string;
  allowed?: boolean;
}

export interface AccessReviews {
  reviews: AccessReview[];
  /** Why some reviews have no verdict. */
  failure?: unknown;
}

/** Asks the host about each verb, a few at a time, and leaves it alone once it fails to answer. */
export async function reviewAccess(
  host: HostClient,
  permissions: readonly Permission[],
  signal: AbortSignal,
): Promise<AccessReviews> {
  const access: AccessReviews = {
    reviews: permissions.flatMap((permission) => permission.verbs.map((verb) => ({ permission, verb }))),
  };
  const queue = access.reviews.values();
  const work = async (): Promise<void> => {
    for (const review of queue) {
      if (access.failure) return;
      try {
        review.allowed = await withTimeout(signal, TIMEOUT_MS, (limit) => isAllowed(host, review, limit));
      } catch (error) {
        access.failure ??= error;
      }
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT_REVIEWS }, work));
  return access;
}

async function isAllowed(host: HostClient, { permission, verb }: AccessReview, signal: AbortSignal): Promise<boolean> {
  const { namespace, name } = permission;
  const { group, plural } = permission.resource;
  const [resource, subresource] = plural.split('/');
  const body = { spec: { resourceAttributes: { verb, group, resource, subresource, namespace, name } } };
  type Answer = { status?: { allowed?: boolean } } | null;
  const answer = await host.request<Answer>({ method: 'POST', path: REVIEWS, body, signal, repeatable: true });
  if (!answer?.status) throw new HostUnreachable(`POST ${REVIEWS}`, 'the answer holds no verdict', true);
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

export function accessFindings(access: AccessReviews): Finding[] {
  return problemsOrOk(
    'permissions',
    accessProblems(access),
    counted(access.reviews.length, 'permission'),
    'all granted',
  );
}

/** The server lacks this permission. */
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
