import {
  CRITICAL_RESOURCES,
  groupResourceName,
  objectName,
  sameObject,
  type Blocker,
  type CriticalResource,
  type FinalizerRef,
  type ObjectRef,
  type TypeRef,
} from '../../../apis/protection/types.js';
import type { HostClient } from '../../../client/client.js';
import { explain, HostError, readFailure } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import { findType, type LookupParts, type ServedType } from './served-types.js';

/** An object that exists, or that counts as existing because it cannot be read. `unreadable` then says why. */
export type FoundObject = { uid?: string; unreadable?: string };
type IsItself = (ref: ObjectRef, found: FoundObject) => boolean;

/** For all the reads of one decision. It is below the webhook's timeout, so that the refusal can still say why. */
export const LIVE_READ_TIMEOUT_MS = 7000;
const MAX_HOLDERS = 10;

/** Reads objects of any type from the cluster. It caches discovery, so make a new one for each decision. */
export class LiveReader {
  readonly #parts: LookupParts;
  readonly #signal: AbortSignal;
  readonly #types = new Map<string, Promise<ServedType | undefined>>();

  constructor(parts: LookupParts, signal: AbortSignal) {
    this.#parts = parts;
    this.#signal = signal;
  }

  type(ref: TypeRef): Promise<ServedType | undefined> {
    const type = this.#types.get(groupResourceName(ref)) ?? findType(this.#parts, ref, this.#signal);
    this.#types.set(groupResourceName(ref), type);
    return type;
  }

  async find(ref: ObjectRef): Promise<FoundObject | undefined> {
    try {
      const type = await this.type(ref);
      const problem = type && scopeProblem(type, ref);
      if (problem) return { unreadable: problem };
      const metadata = await type?.get(ref.namespace ?? '', ref.name);
      return metadata && { uid: metadata.uid };
    } catch (error) {
      return { unreadable: whyUnreadable(error) };
    }
  }

  /**
   * Describes the blockers that still exist. The protected resource never blocks itself: `uid` is its UID, which
   * identifies it even where a blocker names its backing object.
   */
  async blockers({ spec }: CriticalResource, uid: string | undefined): Promise<string[]> {
    const isItself: IsItself = (ref, found) => sameObject(ref, spec.resource) || (Boolean(uid) && found.uid === uid);
    const check = (blocker: Blocker): Promise<string[]> =>
      blocker.type === 'Finalizer'
        ? this.#finalizerBlockers(blocker.finalizer, isItself)
        : this.#specificBlocker(blocker.specificResource, isItself);
    return [...new Set((await Promise.all((spec.deletionBlockers ?? []).map(check))).flat())];
  }

  async #specificBlocker(ref: ObjectRef, isItself: IsItself): Promise<string[]> {
    const found = await this.find(ref);
    if (!found || isItself(ref, found)) return [];
    return [found.unreadable ? `${objectName(ref)} (cannot be read: ${found.unreadable})` : objectName(ref)];
  }

  async #finalizerBlockers(finalizer: FinalizerRef, isItself: IsItself): Promise<string[]> {
    const { group, resource, finalizerName } = finalizer;
    const [typeName, held] = [groupResourceName(finalizer), `finalizer ${finalizerName}`];
    const holders: string[] = [];
    try {
      for await (const { metadata } of (await this.type(finalizer))?.list() ?? []) {
        const ref = { group, resource, namespace: metadata.namespace, name: metadata.name ?? '' };
        if (!metadata.finalizers?.includes(finalizerName) || isItself(ref, metadata)) continue;
        if (holders.length === MAX_HOLDERS) return [...holders, `more ${typeName} (${held})`];
        holders.push(`${objectName(ref)} (${held})`);
      }
    } catch (error) {
      holders.push(`${typeName} (${held}; cannot be read: ${whyUnreadable(error)})`);
    }
    return holders;
  }
}

export function scopeProblem({ namespaced }: ServedType, ref: ObjectRef): string | undefined {
  if (namespaced === Boolean(ref.namespace)) return undefined;
  return `${groupResourceName(ref)} is ${namespaced ? 'namespaced, and no namespace is given' : 'cluster-scoped, and a namespace is given'}`;
}

function whyUnreadable(error: unknown): string {
  // Discovery has just listed the type, so a 404 may mean only that this version is gone, and not the objects.
  if (error instanceof HostError && error.isMissingType) return 'its type has just changed';
  return explain(error);
}

/** Every CriticalResource, read live. There are none while the CRD is not installed; any other failure is a 503. */
export async function readCriticalResources(host: HostClient, signal: AbortSignal): Promise<CriticalResource[]> {
  try {
    return (await new HostResource<CriticalResource>(host, CRITICAL_RESOURCES).list('', { signal })).items;
  } catch (error) {
    if (error instanceof HostError && error.isMissingType) return [];
    throw readFailure('the CriticalResources', error);
  }
}
