import { findCondition, type Condition } from '../../apis/meta/types.js';
import type { Application } from '../../registry/apps/mapping.js';

export interface Readiness {
  state: 'ready' | 'upgrading' | 'failed' | 'suspended' | 'deleting';
  /** In Flux's words. */
  reason: string;
}

/** The reasons of a Ready=False that says nothing of the spec: Flux has not come to try it, or was cut off. */
const PASSING_REASONS = new Set([
  'ArtifactFailed',
  'DependencyNotReady',
  'FactoryError',
  'HealthCheckCanceled',
  'PendingRelease',
  'ResourceManagerError',
  'RESTClientError',
  'SourceNotReady',
  'StateError',
  'ValuesError',
]);

/** How far Flux is with the application's present generation. */
export function readinessOf(application: Application): Readiness {
  const ready = findCondition(application, 'Ready');
  const reason = reasonOf(ready);
  if (application.metadata.deletionTimestamp) return { state: 'deleting', reason };
  if (findCondition(application, 'Suspended')?.status === 'True') return { state: 'suspended', reason };
  // The server shows Ready=True, and Stalled, only for the present generation.
  if (ready?.status === 'True') return { state: 'ready', reason };
  const failure = failureOf(application);
  return failure ? { state: 'failed', reason: reasonOf(failure) } : { state: 'upgrading', reason };
}

/** The condition that tells why the present generation has failed, if it has. */
export function failureOf(application: Application): Condition | undefined {
  const { metadata, status = {} } = application;
  const [ready, released, stalled] = ['Ready', 'Released', 'Stalled'].map((type) => findCondition(application, type));
  if (stalled?.status === 'True') return ready?.status === 'False' ? ready : stalled;
  // The counters are of the present generation. They outlast Ready=False, which turns Unknown during each retry.
  if ((status.upgradeFailures || status.installFailures) && released?.status === 'False') return released;
  if (ready?.status !== 'False' || PASSING_REASONS.has(ready.reason ?? '')) return undefined;
  // An older upgrade that fails after an edit stamps its condition with the edit's generation, so both numbers count.
  const observed = Math.min(status.observedGeneration ?? 0, ready.observedGeneration ?? Infinity);
  return observed >= (metadata.generation ?? 1) ? ready : undefined;
}

export function reasonOf(condition: Condition | undefined): string {
  return [condition?.reason, condition?.message].filter(Boolean).join(': ') || 'Flux has reported nothing';
}

/** Why an application in this state is not to be refreshed, if it is not. */
export function whyNotNow({ state, reason }: Readiness, includeNotReady: boolean): string | undefined {
  if (state === 'deleting') return 'it is being deleted';
  if (state === 'suspended') return 'it is suspended';
  return state === 'ready' || includeNotReady ? undefined : `it is not Ready (${reason})`;
}
