import {
  CRITICAL_RESOURCES,
  namespaceOf,
  objectName,
  OWN_CRD,
  refTo,
  type CriticalResource,
  type ObjectRef,
} from '../../../apis/protection/types.js';
import { append, pathBetween } from '../graph.js';

/** Which objects cannot be deleted before which others. Finalizer blockers name no object, so they are left out. */
export class WaitGraph {
  readonly #waitsFor = new Map<string, string[]>();
  readonly #backingRef: (ref: ObjectRef) => ObjectRef;

  /** `backingRef` maps an object that we serve to the one that stores it, so that the two are one node. */
  constructor(criticals: readonly CriticalResource[], backingRef: (ref: ObjectRef) => ObjectRef) {
    this.#backingRef = backingRef;
    for (const critical of criticals) {
      const { resource, deletionBlockers = [] } = critical.spec;
      for (const waiter of waitersFor(critical)) this.#add(waiter, resource);
      for (const blocker of deletionBlockers) {
        if (blocker.type === 'SpecificResource') this.#add(resource, blocker.specificResource);
      }
    }
  }

  /** The cycle that is closed if `waiter` waits for `awaited`, if any. It starts and ends with `waiter`. */
  cycle(waiter: ObjectRef, awaited: ObjectRef): string[] | undefined {
    const [start, next] = [this.#key(waiter), this.#key(awaited)];
    const back = start === next ? undefined : pathBetween(next, start, (key) => this.#waitsFor.get(key) ?? []);
    return back && [start, ...back];
  }

  #add(waiter: ObjectRef, awaited: ObjectRef): void {
    append(this.#waitsFor, this.#key(waiter), this.#key(awaited));
  }

  #key(ref: ObjectRef): string {
    return objectName(this.#backingRef(ref));
  }
}

/** What cannot be deleted before a protected resource: its CriticalResource, their CRD and its namespace. */
export function waitersFor(critical: CriticalResource): ObjectRef[] {
  const namespace = namespaceOf(critical.spec.resource);
  return [refTo(CRITICAL_RESOURCES, critical), OWN_CRD, ...(namespace ? [namespace] : [])];
}
