import { createHash } from 'node:crypto';
import type { Logger } from 'pino';
import { EVENTS } from '../apis/meta/builtin-types.js';
import { messageOf } from '../apis/meta/status.js';
import { apiVersionOf, timestamp, type ObjectMeta, type ResourceType } from '../apis/meta/types.js';
import type { HostClient } from '../client/client.js';
import { hostAnswered, HostError } from '../client/errors.js';
import { HostResource } from '../client/resource.js';

export interface EventReport {
  type: ResourceType;
  about: Pick<ObjectMeta, 'name' | 'namespace' | 'uid' | 'resourceVersion'>;
  severity: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

const COMPONENT = 'cozy-apiserver';
const MAX_MESSAGE = 1024;
const TIMEOUT_MS = 10_000;

export type EventRecorder = (report: EventReport) => void;

/** Posts Events in the background. They are optional: without the permission, the server carries on. */
export function eventRecorder(host: HostClient, log: Logger): EventRecorder {
  const events = new HostResource(host, EVENTS);
  let loggedDenial = false;

  function onFailure(error: unknown): void {
    if (hostAnswered(error, 409)) return;
    if (!(error instanceof HostError && error.isAccessDenied)) {
      log.warn(`cannot post an Event: ${messageOf(error)}`);
    } else if (!loggedDenial) {
      loggedDenial = true;
      log.warn('may not create Events, so problems show only in the log and the metrics');
    }
  }

  return ({ type, about, severity, reason, message }) => {
    const { name = '', namespace, uid, resourceVersion } = about;
    // Replicas that report the same thing choose the same name, so all but the first get a 409.
    const digest = createHash('sha256').update([uid, resourceVersion, reason, message].join('\n')).digest('hex');
    const now = timestamp();
    const event = {
      metadata: { name: `${COMPONENT}.${digest.slice(0, 20)}`, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion: apiVersionOf(type), kind: type.kind, name, namespace, uid },
      type: severity,
      reason,
      message: message.slice(0, MAX_MESSAGE),
      source: { component: COMPONENT },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    events.create(event, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(onFailure);
  };
}
