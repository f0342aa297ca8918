import { HostError, HostFailure } from '../../../client/errors.js';
import type { PolicyRule } from '../../permissions.js';

/** `failed` means that some request would fail. Whatever could not be found out is a `warning`. */
export type FindingStatus = 'ok' | 'warning' | 'failed';

/** `denied` is the cluster's no to the server's account. `unknown` is no verdict: the check could not ask or look. */
export type Cause = 'denied' | 'unknown' | 'absent' | 'refused' | 'invalid';

/** What one check makes of one subject. No text in it quotes a Secret or a spec. */
export type Finding = {
  check: string;
  status: FindingStatus;
  cause?: Cause;
  subject: string;
  message: string;
  cure?: string;
  /** What to add to the server's ClusterRole. */
  rule?: PolicyRule;
};

export type Problem = Omit<Finding, 'check'> & { status: 'warning' | 'failed'; cause: Cause };

export function severity(failsRequests: boolean): Problem['status'] {
  return failsRequests ? 'failed' : 'warning';
}

/** A check's problems, or one finding that says what was in order. */
export function problemsOrOk(check: string, problems: readonly Problem[], subject: string, message: string): Finding[] {
  if (problems.length === 0) return [{ check, status: 'ok', subject, message }];
  return problems.map((problem) => ({ check, ...problem }));
}

/** A call that a check needed has failed. Any other error is a fault of ours, and is thrown. */
export function couldNotAsk(subject: string, error: unknown): Problem {
  if (!(error instanceof HostFailure)) throw error;
  const problem = { status: 'warning', cause: 'unknown', subject } as const;
  if (error instanceof HostError && error.code === 403) {
    return { ...problem, message: `may not look: ${error.status.message ?? error.message}` };
  }
  return { ...problem, message: `could not ask: ${error.message}` };
}

/** "1 kind", "3 kinds". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}
