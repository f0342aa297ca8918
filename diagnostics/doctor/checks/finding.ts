import { HostError, HostFailure } from '../../../client/errors.js';
import type { PolicyRule } from '../../permissions.js';

/** What a check has to say about one subject. No text in it may quote a Secret or a spec. */
export type CheckResult = {
  /** `failed` means that some request would fail. Whatever could not be found out is a `warning`. */
  status: 'ok' | 'warning' | 'failed';
  /**
   * RBAC has `denied` the server's account, admission has `refused` a write, a failed call left it `unknown`, or the
   * server's priority level is `shared`.
   */
  cause?: 'denied' | 'unknown' | 'absent' | 'refused' | 'invalid' | 'shared';
  subject: string;
  message: string;
  cure?: string;
  /** What to add to the server's ClusterRole. */
  rule?: PolicyRule;
};

export type Problem = CheckResult & Required<Pick<CheckResult, 'cause'>> & { status: 'warning' | 'failed' };

/** A result as it is reported: with the name of its check. */
export type Finding = { check: string } & CheckResult;

export function severity(failsRequests: boolean): Problem['status'] {
  return failsRequests ? 'failed' : 'warning';
}

/** The problems or, if there are none, one `ok` result with this subject and message. */
export function problemsOrOk(problems: Problem[], subject: string, message: string): CheckResult[] {
  return problems.length ? problems : [{ status: 'ok', subject, message }];
}

/** The warning for a failed call to the cluster. Any other error is a bug, and is thrown again. */
export function couldNotAsk(subject: string, error: unknown): Problem {
  if (!(error instanceof HostFailure)) throw error;
  const problem = { status: 'warning', cause: 'unknown', subject } as const;
  if (error instanceof HostError && error.code === 403) {
    return { ...problem, message: `may not look: ${error.status.message ?? error.message}` };
  }
  return { ...problem, message: `could not ask: ${error.message}` };
}

/** "1 kind", "3 kinds". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
