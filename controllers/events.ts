import { createHash } from 'node:crypto';
import type { Logger } from 'pino';
import { EVENTS } from '../apis/meta/builtin-types.js';
import { shorten } from '../apis/meta/shorten.js';
import { messageOf } from '../apis/meta/status.js';
import { apiVersionOf, timestamp, type ObjectMeta, type ResourceType } from '../apis/meta/types.js';
import type { HostClient } from '../client/client.js';
import { HostError } from '../client/errors.js';
import { HostResource } from '../client/resource.js';

export interface EventReport {
  type: Pick<ResourceType, 'group' | 'version' | 'kind'>;
  about: Pick<ObjectMeta, 'name' | 'namespace' | 'uid' | 'resourceVersion'>;
  severity: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Reports with the same one make a single Event. By default, the object's version, the reason and the message. */
  identity?: string;
  /** When it happened, if that is earlier than the post. */
  time?: string;
}

/** `denied` is by RBAC, and `refused` by anything else in the host. Only `unavailable` is worth another try. */
export type PostResult = 'posted' | 'duplicate' | 'namespace_gone' | 'denied' | 'refused' | 'unavailable';

export type EventRecorder = (report: EventReport) => void;

export const MAX_MESSAGE_BYTES = 1024;
const COMPONENT = 'cozy-apiserver';
const TIMEOUT_MS = 10_000;

/** Posts Events. They are optional: without the permission, the server carries on. */
export class EventSink {
  readonly #events: HostResource;
  readonly #log: Logger;
  #loggedDenial = false;

  constructor(host: HostClient, log: Logger) {
    this.#events = new HostResource(host, EVENTS);
    this.#log = log;
  }

  /** Posts in the background. */
  readonly record: EventRecorder = (report) =>
    void this.post({ ...report, message: shorten(report.message, MAX_MESSAGE_BYTES) });

  /** Never rejects. It logs what is a fault. The caller has cut the message to `MAX_MESSAGE_BYTES`. */
  async post({
    type,
    about,
    severity,
    reason,
    message,
    identity,
    time = timestamp(),
  }: EventReport): Promise<PostResult> {
    const { name = '', namespace, uid, resourceVersion } = about;
    // Replicas that report the same thing choose the same name, so all but the first get a 409.
    const digest = digestOf(uid, identity ?? resourceVersion, reason, identity ? '' : message);
    const event = {
      metadata: { name: `${COMPONENT}.${digest}`, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion: apiVersionOf(type), kind: type.kind, name, namespace, uid },
      type: severity,
      reason,
      message,
      source: { component: COMPONENT },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    try {
      await this.#events.create(event, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      return 'posted';
    } catch (error) {
      const result = resultOf(error);
      if (result === 'refused' || result === 'unavailable') this.#log.warn(`cannot post an Event: ${messageOf(error)}`);
      if (result === 'denied' && !this.#loggedDenial) {
        this.#loggedDenial = true;
        this.#log.warn('may not create Events, so what they would say shows only in statuses, the log and the metrics');
      }
      return result;
    }
  }
}

function resultOf(error: unknown): PostResult {
  if (!(error instanceof HostError) || error.code === 429 || error.code >= 500) return 'unavailable';
  if (error.code === 409) return 'duplicate';
  if (error.isAccessDenied) return 'denied';
  const terminating = error.status.details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating');
  return terminating || error.isMissingObject ? 'namespace_gone' : 'refused';
}

export function digestOf(...parts: (string | number | undefined)[]): string {
  return createHash('sha256').update(parts.join('\n')).digest('hex').slice(0, 20);
}
