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

/** Which object cannot go before which other one, as far as the CriticalResources alone tell. */
export class WaitGraph {
  readonly #waitsFor = new Map<string, string[]>();
  readonly #storedAs: (ref: ObjectRef) => ObjectRef;

  /** `storedAs` gives one name to an object that has several. */
  constructor(criticals: readonly CriticalResource[], storedAs: (ref: ObjectRef) => ObjectRef) {
    this.#storedAs = storedAs;
    for (const critical of criticals) {
      const { resource, deletionBlockers = [] } = critical.spec;
      for (const waiter of waitersFor(critical)) this.#add(waiter, resource);
      for (const blocker of deletionBlockers) {
        if (blocker.type === 'SpecificResource') this.#add(resource, blocker.specificResource);
      }
    }
  }

  /** The objects that wait for each other if `waiter` waits for `awaited`, from `waiter` round to itself. */
  cycle(waiter: ObjectRef, awaited: ObjectRef): string[] | undefined {
    const [start, next] = [this.#key(waiter), this.#key(awaited)];
    const back = start === next ? undefined : pathBetween(next, start, (key) => this.#waitsFor.get(key) ?? []);
    return back && [start, ...back];
  }

  #add(waiter: ObjectRef, awaited: ObjectRef): void {
    append(this.#waitsFor, this.#key(waiter), this.#key(awaited));
  }

  #key(ref: ObjectRef): string {
    return objectName(this.#storedAs(ref));
  }
}

/** What cannot go before a protected resource, whatever its blockers are. */
export function waitersFor(critical: CriticalResource): ObjectRef[] {
  const namespace = namespaceOf(critical.spec.resource);
  return [refTo(CRITICAL_RESOURCES, critical), OWN_CRD, ...(namespace ? [namespace] : [])];
}
