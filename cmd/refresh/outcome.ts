/** What became of one application. */
export interface Outcome {
  /** `interrupted` is for one that was under way at Ctrl-C, and `pending` for one that was not started. */
  outcome: 'ready' | 'skipped' | 'failed' | 'timed-out' | 'interrupted' | 'pending';
  message?: string;
}

export const PENDING: Outcome = { outcome: 'pending' };
export const DELETED: Outcome = { outcome: 'skipped', message: 'it has been deleted' };

export const skipped = (message: string | undefined): Outcome => ({ outcome: 'skipped', message });
export const failed = (message: string | undefined): Outcome => ({ outcome: 'failed', message });

export function isFailure({ outcome }: Outcome): boolean {
  return outcome === 'failed' || outcome === 'timed-out';
}
