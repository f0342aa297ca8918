import { findCondition, type Condition, type ObjectMeta } from '../../../apis/meta/types.js';
import { awaitsFlux } from './flux.js';

export type ApplicationState = {
  ready: 'True' | 'False' | 'Unknown';
  /** Flux's own, or `Terminating`, `Suspended` or `Pending`. */
  reason: string;
  /** May be long and span lines, as Flux's messages do. */
  message: string;
};

/** What is going on with an application, in one reason and one message. */
export function applicationState(application: {
  metadata: ObjectMeta;
  status?: { conditions?: readonly Condition[] };
}): ApplicationState {
  const condition = findCondition(application, 'Ready');
  const { status, reason = '' } = condition ?? {};
  const ready = status === 'True' || status === 'False' ? status : 'Unknown';
  const message = condition?.message || reason;
  const headed = (heading: string, withMessage: boolean): ApplicationState => {
    return { ready, reason: heading, message: withMessage && message ? `${heading}: ${message}` : heading };
  };
  // Any other failure is from before the delete, and is not what holds it up.
  if (application.metadata.deletionTimestamp) return headed('Terminating', reason === 'UninstallFailed');
  if (findCondition(application, 'Suspended')?.status === 'True') return headed('Suspended', ready === 'False');
  if (!condition || awaitsFlux(condition)) return { ready, reason: 'Pending', message: 'Waiting for Flux' };
  return { ready, reason, message };
}
