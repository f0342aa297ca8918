import { describeFieldError } from '../../apis/meta/field-errors.js';
import { jsonEqual } from '../../apis/meta/json.js';
import { messageOf } from '../../apis/meta/status.js';
import { findCondition, timestamp, type Condition } from '../../apis/meta/types.js';
import {
  CRITICAL_RESOURCES,
  inForce,
  type CriticalResource,
  type CriticalStatus,
} from '../../apis/protection/types.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { hostAnswered } from '../../client/errors.js';
import { HostResource } from '../../client/resource.js';
import { WorkQueue } from '../../client/work-queue.js';
import { LIVE_READ_TIMEOUT_MS, LiveReader } from '../../registry/protection/critical/live-reader.js';
import {
  readClusterState,
  validateCritical,
  type ClusterState,
} from '../../registry/protection/critical/validation.js';
import { formatNames } from '../../registry/protection/format-names.js';
import type { CriticalControllerParts, WebhookConfigurationController } from './configuration-controller.js';

const DEBOUNCE_MS = 100;
/** Blockers can be of any type, and a watch on each type would cost more than polling. */
const POLL_MS = 5000;

/**
 * Writes what blocks each CriticalResource to its status. That is only for people: the guard never reads it.
 * The returned function syncs every status soon, and from then on polls for as long as any CriticalResource exists.
 */
export function statusController(
  parts: CriticalControllerParts,
  configuration: WebhookConfigurationController,
): () => void {
  const { host, telemetry, signal } = parts;
  const queue = new WorkQueue({
    debounceMs: DEBOUNCE_MS,
    workers: 1,
    handle: syncAll,
    onError: (_, error) => telemetry.log.warn(`cannot write the status of a CriticalResource: ${messageOf(error)}`),
    signal,
  });
  const enqueue = (): void => queue.add('all');
  let poll: NodeJS.Timeout | undefined;

  async function syncAll(): Promise<void> {
    clearTimeout(poll);
    const cluster = await withTimeout(signal, LIVE_READ_TIMEOUT_MS, (limit) => readClusterState(parts, limit));
    if (cluster.criticals.length) poll = setTimeout(enqueue, POLL_MS).unref();
    const failures: unknown[] = [];
    for (const critical of cluster.criticals) {
      // Each gets its own timeout, so that a blocker whose read hangs does not spoil the others' status.
      const status = await withTimeout(signal, LIVE_READ_TIMEOUT_MS, (limit) =>
        statusOf(critical, { ...cluster, reader: new LiveReader(parts, limit) }),
      );
      if (!jsonEqual(status, critical.status))
        await updateStatus({ ...critical, status }).catch((error: unknown) => failures.push(error));
    }
    if (failures.length) throw failures[0];
  }

  async function updateStatus(body: CriticalResource): Promise<void> {
    const path = `${new HostResource(host, CRITICAL_RESOURCES).path('', body.metadata.name)}/status`;
    try {
      await withTimeout(signal, LIVE_READ_TIMEOUT_MS, (signal) => host.request({ method: 'PUT', path, body, signal }));
    } catch (error) {
      // Another replica wrote first, or the object was changed or deleted. The next poll corrects what is left.
      if (!hostAnswered(error, 409) && !hostAnswered(error, 404)) throw error;
    }
  }

  async function statusOf(critical: CriticalResource, cluster: ClusterState): Promise<CriticalStatus> {
    const observedGeneration = critical.metadata.generation;
    if (!inForce(critical)) return { observedGeneration, state: 'Released' };
    const found = await cluster.reader.find(critical.spec.resource);
    const blockers = found ? await cluster.reader.blockers(critical, found.uid) : [];
    const { errors } = await validateCritical(critical, cluster);
    const ready = readyCondition(errors.map(describeFieldError), configuration.problem);
    const before = findCondition({ status: critical.status }, ready.type);
    const unchangedSince = before?.status === ready.status ? before.lastTransitionTime : undefined;
    const conditions = [{ ...ready, observedGeneration, lastTransitionTime: unchangedSince ?? timestamp() }];
    if (blockers.length === 0) return { observedGeneration, conditions, state: found ? 'Deletable' : 'Absent' };
    return { observedGeneration, conditions, state: 'Blocked', blockers, blockedBy: formatNames(blockers, 1) };
  }

  return enqueue;
}

function readyCondition(errors: string[], webhookProblem: string | undefined): Condition {
  const type = 'Ready';
  if (errors.length) return { type, status: 'False', reason: 'Invalid', message: errors.join('; ') };
  if (webhookProblem) return { type, status: 'False', reason: 'WebhookNotConfigured', message: webhookProblem };
  return { type, status: 'True', reason: 'Enforced', message: 'deletes of the resource are checked' };
}
