import { internalError, StatusError } from '../../apis/meta/status.js';
import { HostFailure } from '../../client/errors.js';
import { readFailure } from '../../client/unavailable.js';
import { writeError } from '../endpoints/respond.js';
import type { Call } from '../request/context.js';

/** Answers with the Status for whatever was thrown. The request's log line reports it. */
export function fail(call: Call, thrown: unknown): void {
  // Work that was stopped fails in its own way, which is of no interest.
  if (call.closed || call.error) return;
  const { reason } = call.signal as { reason: unknown };
  call.error = reason instanceof StatusError ? reason : toStatusError(thrown, call.auditId);
  writeError(call.request, call.response, call.error);
}

function toStatusError(thrown: unknown, auditId: string): StatusError {
  if (thrown instanceof StatusError) return thrown;
  if (thrown instanceof HostFailure) return readFailure('from the cluster', thrown) as StatusError;
  // The error's own words might quote anything.
  return internalError(`the server's log has the cause, under the audit ID ${auditId}`, { cause: thrown });
}
