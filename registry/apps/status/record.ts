import type { HelmRelease } from '../../../apis/helm/types.js';
import { isObject, type Json } from '../../../apis/meta/json.js';
import type { Condition } from '../../../apis/meta/types.js';
import { readRecord, RECORD_PREFIX } from '../../backing/records.js';

/**
 * Status that comes from other objects is copied here, so that an application stays a function of its release alone
 * and each change of it has a resourceVersion that is the same on every replica.
 */
export const STATUS_RECORD = `${RECORD_PREFIX}status`;

export type Workloads = {
  status: string;
  reason: string;
  message: string;
  /** When the newest monitor was created. */
  since?: string;
};

export type Observed = { workloads?: Workloads; externalIPsCount?: number };

/** A restore from a backup copies annotations to a new release, so a record counts only if it holds that one's UID. */
export function readObserved(release: HelmRelease): Observed {
  const record = readRecord(release, STATUS_RECORD);
  if (!isObject(record) || record['uid'] !== release.metadata.uid) return {};
  const count = record['externalIPsCount'];
  return {
    workloads: asWorkloads(record['workloads']),
    externalIPsCount: typeof count === 'number' && Number.isSafeInteger(count) && count > 0 ? count : undefined,
  };
}

function asWorkloads(value: Json | undefined): Workloads | undefined {
  if (!isObject(value)) return undefined;
  const { status, reason, message, since } = value;
  if (typeof status !== 'string' || typeof reason !== 'string' || typeof message !== 'string') return undefined;
  return { status, reason, message, since: typeof since === 'string' && Date.parse(since) ? since : undefined };
}

/** The annotation's value, or `undefined` if there is nothing to record. */
export function encodeObserved(release: HelmRelease, { workloads, externalIPsCount }: Observed): string | undefined {
  return workloads || externalIPsCount
    ? JSON.stringify({ uid: release.metadata.uid, workloads, externalIPsCount })
    : undefined;
}

/** No time of transition is recorded, so it shows the latest time that the release knows, the same on every read. */
export function workloadsCondition({ since, status, reason, message }: Workloads, release: HelmRelease): Condition {
  const transitions = (release.status?.conditions ?? []).map(({ lastTransitionTime }) => lastTransitionTime);
  const times = [since, release.metadata.creationTimestamp, ...transitions].filter((time) => time !== undefined);
  const lastTransitionTime = times.sort((a, b) => Date.parse(a) - Date.parse(b)).at(-1);
  return { type: 'WorkloadsReady', status, lastTransitionTime, reason, message };
}
