import { messageOf, unavailable } from '../apis/meta/status.js';
import { HostError, HostFailure } from './errors.js';

const DENIED = "the cluster denies cozy-apiserver's own service account, not you";

/**
 * Names the call to the host that failed, and why. It never quotes an object, so it is safe to show and to log.
 * Any other error gives its own message.
 */
export function explain(failure: unknown): string {
  if (!(failure instanceof HostError)) return messageOf(failure);
  if (failure.isAccessDenied) return `${DENIED}: ${failure.status.message ?? failure.message}`;
  return failure.isMissingType ? `${failure.message}: that type of object is not installed` : failure.message;
}

/** As `explain`, but without the request's path, which names a backing object that the caller does not know. */
export function explainToCaller(failure: HostFailure): string {
  if (!(failure instanceof HostError)) return failure.why;
  if (failure.isAccessDenied) return `${DENIED}; "cozy-apiserver doctor" names the RBAC permission that it lacks`;
  return failure.isMissingType ? 'the type of object that it is kept in is not installed' : failure.why;
}

/**
 * What a caller is told when a read that its request needs has failed: 503, never the host's own 403 or 404.
 * Any other error passes through.
 */
export function readFailure(what: string, error: unknown): unknown {
  return error instanceof HostFailure
    ? unavailable(`cannot read ${what}: ${explainToCaller(error)}`, { cause: error })
    : error;
}
