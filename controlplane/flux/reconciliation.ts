// Decides what helm-controller would write to a release's status. test/flux/recording.txt has the real sequences.
import { createHash } from 'node:crypto';
import { RECONCILE_ANNOTATIONS, type HelmRelease } from '../../apis/helm/types.js';
import { canonicalJson } from '../../apis/meta/json.js';
import { findCondition, timestamp, type Condition } from '../../apis/meta/types.js';
import { wantedOutcome, type Outcome } from './outcome.js';

export type ReleaseStatus = NonNullable<HelmRelease['status']> & { lastAttemptedConfigDigest?: string };

export interface Reconciliation {
  /** The status while Helm works. Absent if Helm has nothing to do. */
  during?: ReleaseStatus;
  /** The status at the end, which takes the time at which it is asked for. */
  after: () => ReleaseStatus;
}

type NewCondition = Required<Pick<Condition, 'type' | 'status' | 'reason' | 'message'>>;
type ReconcileRequest = { token: string; force: boolean; reset: boolean };

const CHART_VERSION = '0.0.0-simulated';
const NO_FAILURES = { installFailures: undefined, upgradeFailures: undefined };
/** Flux lists these first, and in this order. */
const CONDITION_ORDER = ['Stalled', 'Reconciling', 'Ready', 'Released'];

/** Undefined if the status is up to date. Everything is read from the release, so a restart loses nothing. */
export function planReconciliation(release: HelmRelease): Reconciliation | undefined {
  const { generation = 1 } = release.metadata;
  const status: ReleaseStatus = release.status ?? {};
  const isObserved = status.observedGeneration === generation;
  if (release.spec?.suspend) {
    return isObserved ? undefined : { after: () => ({ ...status, observedGeneration: generation }) };
  }

  const outcome = wantedOutcome(release);
  const request = pendingRequest(release);
  const hasOutcome = findCondition(release, 'Ready')?.message === outcome.message;
  if (isObserved && hasOutcome && !request) return undefined;

  const digest = configDigest(release);
  const keepsFailures = status.lastAttemptedGeneration === generation && !request?.reset;
  const attempted: ReleaseStatus = {
    ...status,
    ...(!keepsFailures && NO_FAILURES),
    lastAttemptedGeneration: generation,
    lastAttemptedRevision: CHART_VERSION,
    lastAttemptedConfigDigest: digest,
  };
  const handled = {
    observedGeneration: generation,
    lastHandledReconcileAt: request?.token ?? status.lastHandledReconcileAt,
  };

  const isInstalled = hasOutcome && outcome.result === 'ready' && status.lastAttemptedConfigDigest === digest;
  if (isInstalled && !request?.force) {
    return { after: () => ({ ...withConditions(attempted, generation, [ready(outcome)]), ...handled }) };
  }
  const during = started(attempted, generation);
  return { during, after: () => ({ ...finished(during, generation, outcome), ...handled }) };
}

/** The request to reconcile now, unless it has been handled. */
function pendingRequest({ metadata: { annotations = {} }, status }: HelmRelease): ReconcileRequest | undefined {
  const { request, force, reset } = RECONCILE_ANNOTATIONS;
  const token = annotations[request];
  if (!token || token === status?.lastHandledReconcileAt) return undefined;
  return { token, force: annotations[force] === token, reset: annotations[reset] === token };
}

/** Covers what Helm would be given, so that a suspension alone leads to no upgrade. */
function configDigest({ spec: { chart = null, chartRef = null, values = null } = {} }: HelmRelease): string {
  const config = canonicalJson({ chart, chartRef, values });
  return `sha256:${createHash('sha256').update(config).digest('hex')}`;
}

/** Flux retries even a failed install as an upgrade. */
function nextAction(status: ReleaseStatus): 'install' | 'upgrade' {
  return status.lastAttemptedReleaseAction ? 'upgrade' : 'install';
}

function started(status: ReleaseStatus, generation: number): ReleaseStatus {
  const progress = { reason: 'Progressing', message: `Running a simulated ${nextAction(status)}` };
  return withConditions(status, generation, [
    { type: 'Reconciling', status: 'True', ...progress },
    { type: 'Ready', status: 'Unknown', ...progress },
  ]);
}

function finished(before: ReleaseStatus, generation: number, outcome: Outcome): ReleaseStatus {
  const action = nextAction(before);
  const status = { ...before, lastAttemptedReleaseAction: action };
  if (outcome.result === 'ready') {
    // The server tells an install from an upgrade by this reason, for its Events.
    const reason = action === 'install' ? 'InstallSucceeded' : 'UpgradeSucceeded';
    const released = { ...ready(outcome), type: 'Released', reason };
    return withConditions({ ...status, ...NO_FAILURES }, generation, [ready(outcome), released]);
  }

  const counter = `${action}Failures` as const;
  const failure = { status: 'False', reason: 'SimulatedFailure', message: outcome.message };
  return withConditions({ ...status, [counter]: (status[counter] ?? 0) + 1 }, generation, [
    outcome.result === 'stall'
      ? { type: 'Stalled', status: 'True', reason: 'SimulatedStall', message: `Gave up on the simulated ${action}` }
      : { type: 'Reconciling', status: 'True', reason: 'ProgressingWithRetry', message: outcome.message },
    { type: 'Ready', ...failure },
    { type: 'Released', ...failure },
  ]);
}

function ready({ message }: Outcome): NewCondition {
  return { type: 'Ready', status: 'True', reason: 'Simulated', message };
}

/** Replaces the conditions, except that Released stays until Helm has a new result. */
function withConditions(status: ReleaseStatus, generation: number, wanted: NewCondition[]): ReleaseStatus {
  const conditions = CONDITION_ORDER.flatMap((type): Condition | [] => {
    const old = findCondition({ status }, type);
    const next = wanted.find((condition) => condition.type === type);
    if (!next) return (type === 'Released' && old) || [];
    const isSame = old?.status === next.status && old.reason === next.reason;
    return {
      ...next,
      observedGeneration: generation,
      lastTransitionTime: isSame ? old.lastTransitionTime : timestamp(),
    };
  });
  return { ...status, conditions };
}
