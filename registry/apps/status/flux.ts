import type { HelmRelease } from '../../../apis/helm/types.js';
import { findCondition, type Condition } from '../../../apis/meta/types.js';

// A condition's own observedGeneration does not tell which spec it is about: Flux stamps it with the generation that
// the release has when the condition is written, also at the end of an older upgrade. Nor does
// status.observedGeneration: Flux moves it for a suspended release, where it applies nothing.

export type FluxStatus = {
  observedGeneration: number;
  version?: string;
  conditions: Condition[];
  lastAttemptedReleaseAction?: string;
  lastHandledReconcileAt?: string;
  installFailures?: number;
  upgradeFailures?: number;
};

/** The default in Flux's CRD. Without any number, kstatus would call a release that Flux has never seen current. */
const NEVER_OBSERVED = -1;
const NOT_APPLIED = 'Flux has not applied generation';

/**
 * What Flux reports of a release, without anything that could make the outcome of an older spec pass for that of the
 * present one. With `requireReady`, there is a Ready condition even before Flux has seen the release.
 */
export function fluxStatus(release: HelmRelease, { requireReady = false } = {}): FluxStatus {
  const { status = {} } = release;
  // Flux resets the counters only when it attempts the next generation.
  const countsApply = attemptedGeneration(release) >= generationOf(release);
  return {
    observedGeneration: observedGeneration(release),
    version: status.lastAttemptedRevision || undefined,
    conditions: conditionsOf(release, requireReady),
    lastAttemptedReleaseAction: status.lastAttemptedReleaseAction || undefined,
    lastHandledReconcileAt: status.lastHandledReconcileAt || undefined,
    installFailures: countsApply ? status.installFailures : undefined,
    upgradeFailures: countsApply ? status.upgradeFailures : undefined,
  };
}

function conditionsOf(release: HelmRelease, requireReady: boolean): Condition[] {
  const conditions = (release.status?.conditions ?? []).flatMap((condition) => shownAs(condition, release) ?? []);
  // To kstatus, an observed generation with no Ready condition is done. A release suspended before its install has that.
  const needsReady = requireReady || release.spec?.suspend || observedGeneration(release) >= generationOf(release);
  if (needsReady && !conditions.some(({ type }) => type === 'Ready')) conditions.push(notApplied(release));
  if (release.spec?.suspend) conditions.push(suspended(release));
  return conditions;
}

function shownAs(condition: Condition, release: HelmRelease): Condition | undefined {
  switch (condition.type) {
    case 'Ready':
      // A failure shows at once: while a chart or a Secret is missing, Flux never gets to observe the generation.
      return condition.status !== 'True' || isApplied(condition, release) ? condition : notApplied(release);
    case 'Released':
      return condition.status === 'True' ? withFinishedGeneration(condition, release) : condition;
    case 'Stalled':
      return isCurrent(condition, release) ? condition : undefined;
    default:
      return undefined;
  }
}

/** Whether Flux has worked on the present generation to its end, and the condition is the outcome. */
function isCurrent(condition: Condition, release: HelmRelease): boolean {
  const generation = generationOf(release);
  return (
    !release.spec?.suspend &&
    observedGeneration(release) >= generation &&
    (condition.observedGeneration ?? generation) >= generation
  );
}

function isApplied(ready: Condition, release: HelmRelease): boolean {
  return isCurrent(ready, release) && attemptedGeneration(release) >= generationOf(release);
}

/** Lowers the condition's generation to the last one that Flux has both attempted and finished. */
function withFinishedGeneration(condition: Condition, release: HelmRelease): Condition {
  const finished = Math.max(0, Math.min(observedGeneration(release), attemptedGeneration(release)));
  return { ...condition, observedGeneration: Math.min(condition.observedGeneration ?? finished, finished) };
}

/** Unknown rather than True for an older generation, since tables and some clients read the status alone. */
function notApplied(release: HelmRelease): Condition {
  const generation = generationOf(release);
  const message = `${NOT_APPLIED} ${generation}`;
  const why = release.spec?.suspend
    ? { reason: 'Suspended', message: `${message}: the release is suspended` }
    : { reason: 'Progressing', message: `${message} yet` };
  return {
    type: 'Ready',
    status: 'Unknown',
    observedGeneration: generation,
    lastTransitionTime: since(release),
    ...why,
  };
}

/** Whether a Ready condition is the one that stands in for Flux's own, until Flux gets to the present spec. */
export function awaitsFlux({ status, message = '' }: Condition): boolean {
  return status === 'Unknown' && message.startsWith(NOT_APPLIED);
}

function suspended(release: HelmRelease): Condition {
  return {
    type: 'Suspended',
    status: 'True',
    observedGeneration: generationOf(release),
    lastTransitionTime: since(release),
    reason: 'ReleaseSuspended',
    message: 'Flux applies no change until the release is resumed',
  };
}

/** A release does not record when it was edited or suspended. This stand-in is the same on every read and replica. */
function since({ metadata, status }: HelmRelease): string | undefined {
  return findCondition({ status }, 'Ready')?.lastTransitionTime ?? metadata.creationTimestamp;
}

function generationOf({ metadata }: HelmRelease): number {
  return metadata.generation ?? 1;
}

function observedGeneration({ status }: HelmRelease): number {
  return status?.observedGeneration ?? NEVER_OBSERVED;
}

function attemptedGeneration(release: HelmRelease): number {
  return release.status?.lastAttemptedGeneration ?? observedGeneration(release);
}
