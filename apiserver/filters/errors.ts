import { internalError, StatusError } from '../../apis/meta/status.js';
import { OverBudget } from '../../client/budget.js';
import { HostFailure, readFailure } from '../../client/errors.js';
import { writeError } from '../endpoints/respond.js';
import type { HttpContext } from '../request/context.js';

/** Responds with the Status for whatever was thrown, and keeps it for the request's log line. */
export function failRequest(context: HttpContext, thrown: unknown): void {
  // After a timeout or a disconnect the aborted work throws too. That error is only a consequence, and is ignored.
  if (context.closed || context.error) return;
  const { reason } = context.signal as { reason: unknown };
  context.error = reason instanceof StatusError ? reason : toStatusError(thrown, context.auditId);
  context.terminated ||= context.error instanceof OverBudget;
  writeError(context, context.error);
}

function toStatusError(thrown: unknown, auditId: string): StatusError {
  if (thrown instanceof StatusError) return thrown;
  if (thrown instanceof HostFailure) return readFailure('from the cluster', thrown) as StatusError;
  // An unexpected error's message could quote a secret, so the client does not see it.
  return internalError(`the server's log has the cause, under the audit ID ${auditId}`, { cause: thrown });
}
