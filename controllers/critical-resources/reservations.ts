import { isObject, type Json } from '../../apis/meta/json.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { CRITICAL_RESOURCES, type CriticalResource, type ObjectRef } from '../../apis/protection/types.js';

/**
 * Keeps a resource in the webhook while its CriticalResource is admitted but not yet stored. It is recorded in an
 * annotation of the configuration, or a replica that cannot see the CriticalResource yet would remove the resource.
 */
export type Reservation = { uid?: string; generation: number; resource: ObjectRef; expires: number };

export const RESERVATIONS = `${CRITICAL_RESOURCES.group}/reservations`;

/** A reservation expires, since another webhook or a policy may still refuse the CriticalResource. */
export const RESERVATION_MS = 10_000;

export function reservationFor({ metadata: { uid, generation = 1 }, spec }: CriticalResource): Reservation {
  return { uid, generation, resource: spec.resource, expires: Date.now() + RESERVATION_MS };
}

/** A reservation ends when it expires, or when its generation of the CriticalResource is stored. */
export function isPending({ uid, generation, expires }: Reservation, stored: readonly KubeObject[]): boolean {
  return (
    expires > Date.now() &&
    !stored.some(({ metadata }) => metadata.uid === uid && (metadata.generation ?? 1) >= generation)
  );
}

/** An annotation that cannot be parsed counts as empty. */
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
