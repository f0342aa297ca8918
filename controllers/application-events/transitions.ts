import type { HelmRelease } from '../../apis/helm/types.js';
import { shorten } from '../../apis/meta/shorten.js';
import { findCondition, type Condition } from '../../apis/meta/types.js';
import { fluxStatus } from '../../registry/apps/status/flux.js';
import { readObserved } from '../../registry/apps/status/record.js';
import { digestOf, MAX_MESSAGE_BYTES, type EventReport } from '../events.js';
import { UNHEALTHY_SINCE } from '../workload-status/observations.js';

const SEVERITIES = {
  Installed: 'Normal',
  Upgraded: 'Normal',
  Failed: 'Warning',
  Recovered: 'Normal',
  Stalled: 'Warning',
  Suspended: 'Normal',
  Resumed: 'Normal',
  WorkloadsUnhealthy: 'Warning',
  WorkloadsHealthy: 'Normal',
} as const;

type Reason = keyof typeof SEVERITIES;

/** The condition that a transition is about. A later transition of the same one supersedes an earlier. */
export type Topic = 'Released' | 'Ready' | 'Stalled' | 'Suspended' | 'WorkloadsReady';

export type Transition = Pick<EventReport, 'severity' | 'message'> & { topic: Topic; reason: Reason; identity: string };

interface State {
  /** It is news only if this changes. */
  key: string;
  /** Tells this time in the state from others. It is read from the release, and holds for as long as the state. */
  episode: string;
}

/**
 * Finds what is news in each version of one release. An identity never depends on the version in which a replica
 * first met a state, so replicas agree on it even if they saw different versions.
 */
export class Transitions {
  readonly #states = new Map<Topic, State>();
  /** The last episode of each reason. A release cannot tell two apart within a second, or while Flux is not running. */
  readonly #repeats = new Map<Reason, { episode: string; count: number }>();
  #found: Transition[] = [];

  /** What `known` shows is old news. */
  constructor(known?: HelmRelease) {
    if (!known) return;
    this.next(known);
    // While an edit is pending, `next` passes over the success of the one before.
    const released = findCondition(known, 'Released');
    if (released?.status === 'True') this.#states.set('Released', stateOf(released));
  }

  next(release: HelmRelease): Transition[] {
    const shown = { status: fluxStatus(release) };
    this.#found = [];
    this.#followSuspension(release);
    this.#followOutcome(findCondition(shown, 'Ready'), findCondition(release, 'Released'));
    const stalled = findCondition(shown, 'Stalled');
    if (stalled?.status === 'True') this.#enter('Stalled', 'Stalled', stateOf(stalled), stalled.message);
    else this.#states.delete('Stalled');
    this.#followWorkloads(release);
    return this.#found.splice(0);
  }

  #followSuspension({ spec, status }: HelmRelease): void {
    if (!spec?.suspend) return this.#leave('Suspended', 'Resumed', 'Flux applies changes to the application again');
    // Edits move the generation during a suspension, but Flux attempts none of them.
    const state = { key: '', episode: String(status?.lastAttemptedGeneration) };
    this.#enter('Suspended', 'Suspended', state, 'Flux applies no change until the application is resumed');
  }

  /** Each retry takes Ready through Unknown and leaves Released as it is, so Helm's outcomes are read from Released. */
  #followOutcome(ready: Condition | undefined, released: Condition | undefined): void {
    if (ready?.status === 'True') {
      const success = released?.status === 'True' ? released : ready;
      const reason = isUpgrade(success) ? 'Upgraded' : 'Installed';
      if (this.#enter('Released', reason, stateOf(success), success.message)) this.#states.delete('Ready');
      else this.#leave('Ready', 'Recovered', 'The application is ready again');
      return;
    }
    if (isFailure(released) && this.#enter('Released', 'Failed', stateOf(released), released.message)) {
      this.#states.delete('Ready');
    }
    if (!isFailure(ready)) return;
    // Helm's failure is news again only if another failure has stood in Ready since.
    if (isFailure(released) && released.reason === ready.reason) this.#leave('Ready', 'Failed', ready.message ?? '');
    else this.#enter('Ready', 'Failed', stateOf(ready), ready.message);
  }

  #followWorkloads(release: HelmRelease): void {
    const { workloads } = readObserved(release);
    if (workloads?.status === 'True') this.#leave('WorkloadsReady', 'WorkloadsHealthy', workloads.message);
    if (workloads?.status !== 'False') return;
    const since = release.metadata.annotations?.[UNHEALTHY_SINCE];
    const episode = digestOf(since, workloads.message);
    const state = { key: episode, episode };
    // An outage without the annotation was found at a replica's start. Only its end is news.
    if (since === undefined) this.#states.set('WorkloadsReady', state);
    else this.#enter('WorkloadsReady', 'WorkloadsUnhealthy', state, workloads.message);
  }

  /** Returns whether the state is news. */
  #enter(topic: Topic, reason: Reason, state: State, message = ''): boolean {
    if (this.#states.get(topic)?.key === state.key) return false;
    this.#states.set(topic, state);
    this.#report(topic, reason, state, message);
    return true;
  }

  #leave(topic: Topic, reason: Reason, message: string): void {
    const ended = this.#states.get(topic);
    this.#states.delete(topic);
    if (ended) this.#report(topic, reason, ended, message);
  }

  #report(topic: Topic, reason: Reason, { episode }: State, message: string): void {
    const last = this.#repeats.get(reason);
    const count = last?.episode === episode ? last.count + 1 : 1;
    this.#repeats.set(reason, { episode, count });
    const identity = `${episode} ${count}`;
    this.#found.push({
      topic,
      reason,
      severity: SEVERITIES[reason],
      message: shorten(message, MAX_MESSAGE_BYTES),
      identity,
    });
  }
}

function stateOf({ observedGeneration, reason, message, lastTransitionTime }: Condition): State {
  const key = digestOf(observedGeneration, reason, message);
  return { key, episode: `${key} ${lastTransitionTime}` };
}

/** Where the reason names neither action, the generation decides. */
function isUpgrade({ reason, observedGeneration = 1 }: Condition): boolean {
  return reason === 'UpgradeSucceeded' || (reason !== 'InstallSucceeded' && observedGeneration > 1);
}

/** A condition is also False after a rollback or an uninstall that went well, and while Flux waits for a dependency. */
function isFailure(condition: Condition | undefined): condition is Condition & { status: 'False' } {
  const { status, reason = '' } = condition ?? {};
  return status === 'False' && !reason.endsWith('Succeeded') && reason !== 'DependencyNotReady';
}
