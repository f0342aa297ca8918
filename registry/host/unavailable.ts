import { unavailable } from '../../apis/status.js';
import { HostError, HostFailure } from './errors.js';

/** Why a call failed, in words that are safe to show and to log. */
export function explain(failure: HostFailure): string {
  if (!(failure instanceof HostError)) return failure.message;
  if (failure.isAccessDenied) {
    return `the cluster denies cozy-apiserver's own service account, not you: ${failure.status.message ?? failure.message}`;
  }
  return failure.isMissingType ? `${failure.message}: that type of object is not installed` : failure.message;
}

/**
 * What a caller is told when a read that its request needs has failed: 503, never the host's own 403 or 404.
 * Any other error passes through.
 */
export function readFailure(what: string, error: unknown): unknown {
  return error instanceof HostFailure ? unavailable(`cannot read ${what}: ${explain(error)}`, { cause: error }) : error;
}
