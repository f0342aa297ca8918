import { describeFieldError } from '../../apis/meta/field-errors.js';
import { jsonEqual } from '../../apis/meta/json.js';
import { messageOf } from '../../apis/meta/status.js';
import { timestamp, type Condition } from '../../apis/meta/types.js';
import {
  CRITICAL_RESOURCES,
  inForce,
  type CriticalResource,
  type CriticalStatus,
} from '../../apis/protection/types.js';
import { withTimeout } from '../../client/concurrency/deadline.js';
import { hostAnswered } from '../../client/errors.js';
import { HostResource } from '../../client/resource.js';
import type { Telemetry } from '../../client/telemetry.js';
import { WorkQueue } from '../../client/work-queue.js';
import { LiveReader, LIVE_READ_TIMEOUT_MS } from '../../registry/protection/critical/live-reader.js';
import {
  readClusterState,
  validateCritical,
  type ClusterState,
  type ValidationParts,
} from '../../registry/protection/critical/validation.js';
import { formatNames } from '../../registry/protection/format-names.js';

export interface StatusParts extends ValidationParts {
  configuration: { readonly problem: string | undefined };
  telemetry: Telemetry;
  signal: AbortSignal;
}

const DEBOUNCE_MS = 100;
/** Blockers are of any type, and a watch on each would cost more than a look every few seconds. */
const POLL_MS = 5000;
const PASS = 'all';

/** Shows in each CriticalResource's status what blocks now. No decision rests on it. */
export class CriticalStatusController {
  readonly #parts: StatusParts;
  readonly #source: HostResource<CriticalResource>;
  readonly #queue: WorkQueue;
  #poll?: NodeJS.Timeout;

  constructor(parts: StatusParts) {
    const { host, telemetry, signal } = parts;
    this.#parts = parts;
    this.#source = new HostResource(host, CRITICAL_RESOURCES);
    this.#queue = new WorkQueue({
      debounceMs: DEBOUNCE_MS,
      workers: 1,
      handle: () => this.#syncAll(),
      onError: (_, error) => telemetry.log.warn(`cannot write the status of a CriticalResource: ${messageOf(error)}`),
      signal,
    });
  }

  /** It then goes on by itself, for as long as there are CriticalResources. */
  enqueue(): void {
    this.#queue.add(PASS);
  }

  async #syncAll(): Promise<void> {
    const { signal } = this.#parts;
    clearTimeout(this.#poll);
    const surroundings = await withTimeout(signal, LIVE_READ_TIMEOUT_MS, (limit) =>
      readClusterState(this.#parts, limit),
    );
    if (surroundings.criticals.length) this.#poll = setTimeout(() => this.enqueue(), POLL_MS).unref();
    const failures: unknown[] = [];
    for (const critical of surroundings.criticals) {
      // Each has its own time, so that a blocker that hangs spoils no other's status.
      const status = await withTimeout(signal, LIVE_READ_TIMEOUT_MS, (limit) =>
        this.#statusOf(critical, { ...surroundings, reader: new LiveReader(this.#parts, limit) }),
      );
      if (!jsonEqual(status, critical.status))
        await this.#updateStatus({ ...critical, status }).catch((error: unknown) => failures.push(error));
    }
    if (failures.length) throw failures[0];
  }

  async #updateStatus(body: CriticalResource): Promise<void> {
    const path = `${this.#source.path('', body.metadata.name)}/status`;
    try {
      await withTimeout(this.#parts.signal, LIVE_READ_TIMEOUT_MS, (signal) =>
        this.#parts.host.request({ method: 'PUT', path, body, signal }),
      );
    } catch (error) {
      // Another replica was first, or the object has changed or gone.
      if (!hostAnswered(error, 409) && !hostAnswered(error, 404)) throw error;
    }
  }

  async #statusOf(critical: CriticalResource, surroundings: ClusterState): Promise<CriticalStatus> {
    const observedGeneration = critical.metadata.generation;
    if (!inForce(critical)) return { observedGeneration, state: 'Released' };
    const { reader: survey } = surroundings;
    const found = await survey.find(critical.spec.resource);
    const blockers = found ? await survey.blockers(critical, found.uid) : [];
    const { errors } = await validateCritical(critical, surroundings);
    const ready = readyCondition(errors.map(describeFieldError), this.#parts.configuration.problem);
    const before = critical.status?.conditions?.find(
      ({ type, status }) => type === ready.type && status === ready.status,
    );
    const conditions = [
      { ...ready, observedGeneration, lastTransitionTime: before?.lastTransitionTime ?? timestamp() },
    ];
    if (blockers.length === 0) return { observedGeneration, conditions, state: found ? 'Deletable' : 'Absent' };
    return { observedGeneration, conditions, state: 'Blocked', blockers, blockedBy: formatNames(blockers, 1) };
  }
}

function readyCondition(errors: string[], webhookProblem: string | undefined): Condition {
  const type = 'Ready';
  if (errors.length) return { type, status: 'False', reason: 'Invalid', message: errors.join('; ') };
  if (webhookProblem) return { type, status: 'False', reason: 'WebhookNotConfigured', message: webhookProblem };
  return { type, status: 'True', reason: 'Enforced', message: 'deletes of the resource are checked' };
}
