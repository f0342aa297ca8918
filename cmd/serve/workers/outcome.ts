import { StatusError } from '../../../apis/meta/status.js';
import { stackOf } from '../../../apiserver/filters/request-log.js';
import { explain, HostFailure, HostUnreachable, readFailure } from '../../../client/errors.js';
import { DeleteProtected } from '../../../registry/generic/store/deletion.js';

/** An error loses its class and its fields on the way to another thread, so it travels as data. */
export type Outcome<T> = { value: T } | { error: PlainError };

interface PlainError {
  /** Absent for an unexpected error. */
  status?: Pick<StatusError, 'code' | 'reason' | 'message' | 'details'>;
  deleteProtected?: boolean;
  /** For the log: the call to the host that failed, or the stack of an unexpected error. */
  hostFailure?: string;
  stack?: string;
}

export async function outcomeOf<T>(work: () => Promise<T>): Promise<Outcome<T>> {
  try {
    return { value: await work() };
  } catch (thrown) {
    const error = readFailure('from the cluster', thrown);
    if (!(error instanceof StatusError)) return { error: { stack: stackOf(error) } };
    const { code, reason, message, details, cause } = error;
    return {
      error: {
        status: { code, reason, message, details },
        deleteProtected: error instanceof DeleteProtected,
        ...(cause instanceof HostFailure ? { hostFailure: explain(cause) } : { stack: stackOf(cause) }),
      },
    };
  }
}

/** Returns the value, or throws the error. */
export function settle<T>(outcome: Outcome<T>): T {
  if ('value' in outcome) return outcome.value;
  const { status, deleteProtected, hostFailure, stack } = outcome.error;
  const unexpected = Object.assign(new Error(), { stack });
  if (!status) throw unexpected;
  const cause = hostFailure ? new HostUnreachable('in another thread', hostFailure, true) : unexpected;
  const Class = deleteProtected ? DeleteProtected : StatusError;
  throw new Class(status.code, status.reason, status.message, { details: status.details, cause });
}
