import { isObject, type Json } from '../../apis/meta/json.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { CRITICAL_RESOURCES, type CriticalResource, type ObjectRef } from '../../apis/protection/types.js';

/**
 * A resource that the webhook covers ahead of time, for a CriticalResource that is being admitted. It is recorded on
 * the configuration, or a replica that does not see that CriticalResource yet would take the cover away again.
 */
export type Reservation = { uid?: string; generation: number; resource: ObjectRef; expires: number };

export const RESERVATIONS = `${CRITICAL_RESOURCES.group}/reservations`;

/** For a write that something else refuses after we have admitted it. */
export const RESERVATION_MS = 10_000;

export function reservationFor({ metadata: { uid, generation = 1 }, spec }: CriticalResource): Reservation {
  return { uid, generation, resource: spec.resource, expires: Date.now() + RESERVATION_MS };
}

export function isPending({ uid, generation, expires }: Reservation, stored: readonly KubeObject[]): boolean {
  return (
    expires > Date.now() &&
    !stored.some(({ metadata }) => metadata.uid === uid && (metadata.generation ?? 1) >= generation)
  );
}

/** A damaged record counts as none. */
export function reservationsOn(configuration: KubeObject | undefined): Reservation[] {
  try {
    return (JSON.parse(configuration?.metadata.annotations?.[RESERVATIONS] ?? '[]') as Json[]).filter(isReservation);
  } catch {
    return [];
  }
}

function isReservation(value: Json): value is Reservation {
  const resource = isObject(value) ? value['resource'] : undefined;
  return isObject(resource) && typeof resource['resource'] === 'string' && typeof resource['name'] === 'string';
}
