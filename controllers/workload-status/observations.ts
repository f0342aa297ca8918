import type { HelmRelease } from '../../apis/helm/types.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { readObserved, type Workloads } from '../../registry/apps/status/record.js';
import { RECORD_PREFIX } from '../../registry/backing/records.js';

export type WorkloadMonitor = KubeObject & { status?: { operational?: boolean; reason?: string; message?: string } };

export type Service = KubeObject & { status?: { loadBalancer?: { ingress?: { ip?: string }[] } } };

/**
 * Set while the workloads are unhealthy, to the resourceVersion that the release had before. The status record is the
 * same for every outage, so this is how replicas agree on which one an Event is about. An outage that a replica
 * finds at its start is recorded without it, which tells all replicas to post none.
 */
export const UNHEALTHY_SINCE = `${RECORD_PREFIX}unhealthy-since`;

/** The value of `UNHEALTHY_SINCE` that is to be written together with `workloads`. */
export function unhealthySince(
  release: HelmRelease,
  workloads: Workloads | undefined,
  foundAtStart: boolean,
): string | undefined {
  if (workloads?.status !== 'False') return undefined;
  const { annotations, resourceVersion } = release.metadata;
  const since = annotations?.[UNHEALTHY_SINCE];
  const recorded = readObserved(release).workloads;
  if (isSameOutage(workloads, recorded)) return since;
  if (foundAtStart) return undefined;
  // Version 0.1.0 records the end of an outage without removing the annotation, which then names the earlier outage.
  const hasEnded = recorded !== undefined && recorded.status !== 'False';
  return hasEnded ? resourceVersion : (since ?? resourceVersion);
}

export function isSameOutage(a: Workloads | undefined, b: Workloads | undefined): boolean {
  return a?.status === 'False' && b?.status === 'False' && a.message === b.message;
}

/** The message is stored in an annotation, and all of a release's annotations share 256 KiB. */
const MAX_MESSAGE = 512;

export const UNREADABLE_MONITORS: Workloads = {
  status: 'Unknown',
  reason: 'Error',
  message: 'Cannot read the WorkloadMonitors: the cluster denies them to cozy-apiserver',
};

export function summarizeMonitors(monitors: readonly WorkloadMonitor[]): Workloads | undefined {
  if (monitors.length === 0) return undefined;
  const since = sortedNonEmpty(monitors.map(({ metadata }) => metadata.creationTimestamp)).at(-1);
  const failing = monitors.filter(({ status }) => status?.operational === false);
  if (failing.length) {
    const [reason = 'WorkloadMonitorCheck'] = sortedNonEmpty(failing.map(({ status }) => status?.reason));
    const messages = sortedNonEmpty(failing.map(({ status }) => status?.message)).join('; ');
    const message = [...messages].slice(0, MAX_MESSAGE).join('') || 'One or more workloads are not operational';
    return { status: 'False', reason, message, since };
  }
  if (monitors.some(({ status }) => status?.operational !== true)) {
    const message = 'One or more workloads have not been reconciled yet';
    return { status: 'Unknown', reason: 'Pending', message, since };
  }
  return { status: 'True', reason: 'WorkloadMonitorCheck', message: 'All workloads are operational', since };
}

function sortedNonEmpty(texts: (string | undefined)[]): string[] {
  return texts.filter((text): text is string => Boolean(text)).sort();
}

/** Counts the Services that have an ingress IP, as only a LoadBalancer can. A host name does not count. */
export function countExternalIPs(services: readonly Service[]): number | undefined {
  return services.filter(({ status }) => status?.loadBalancer?.ingress?.some(({ ip }) => ip)).length || undefined;
}
